/* Jansson and libtiff carry on after a failed allocation, with wrong results or a crash. So the
 * command ends there. */
#include <stdlib.h>

#include "cli.h"

static const Files *watched;

static void abandon(void) {
    outputs_discard(watched);
    report_no_memory();
    process_end();
    exit(EXIT_FAILED);
}

#ifdef WITH_JSON
#include <jansson.h>

static void *allocate(size_t size) {
    void *memory = malloc(size);
    if (!memory)
        abandon();
    return memory;
}
#endif

void memory_watch(Files *files) {
    watched = files;
    files->abandon = abandon;
#ifdef WITH_JSON
    json_set_alloc_funcs(allocate, free);
#endif
}
