/* What all the files of one command share. The library's functions return false or NULL on failure,
 * with the error here. What they make lasts until files_close. */
#pragma once

#include "base/arena.h"
#include "base/arith.h"
#include "base/text.h"
#include "files/io/os.h"

/* A job may have more inputs than a process may open. */
enum { MAX_OPEN_SOURCES = 4 };

enum { MAX_WARNING_KINDS = 32 };

typedef struct Files {
    Arena arena;
    rst_error error;

    int64_t memory;     /* for all buffers together */
    const char *tmpdir; /* NULL means beside the first output */

    bool keeps_indices; /* of a palette, where the colours would be looked up */

    /* Is called when memory runs out in a library that cannot go on safely. It does not return.
     * May be NULL. */
    void (*abandon)(void);

    void (*warn)(const char *message); /* or NULL */
    struct {
        const char *format;
        int64_t count;
    } warnings[MAX_WARNING_KINDS];

    /* Each of these belongs to the file of its name. */
    struct Archive *archives;
    struct AtomicFile *outputs;
    struct Source *sources, *open_sources[MAX_OPEN_SOURCES];
    int next_to_close;
    struct Opaque *opaques;
    int opaque_count;
    struct Disk *disks;
    int disk_count;
    const char *nameable_folder; /* the last in which an unnamed output proved to get its name */
    struct ReadQueue *queue;     /* of direct.c, as is the next */
    bool needs_cache;
    struct {
        int64_t held; /* by stores in memory */
        int file;     /* that stores of a known size share */
        int64_t end, users;
    } spool;
} Files;

/* A `memory` of 0 means the default. */
void files_open(Files *files, int64_t memory, const char *tmpdir);

/* Removes the outputs that were not published. */
void files_close(Files *files);

/* Both put the path before the message. The first blames the file, and the second the call. */
bool file_fail(Files *files, const char *path, const char *format, ...) PRINTF_LIKE(3, 4);
bool file_refuse(Files *files, const char *path, const char *format, ...) PRINTF_LIKE(3, 4);

/* For a result that may not be what the user meant. A job may have thousands of files or tensors
 * with one fault, so only the first few warnings with each format are passed on. */
void file_warn(Files *files, const char *path, const char *format, ...) PRINTF_LIKE(3, 4);

/* "PATH: cannot ACTION: " and what os_failure says. */
bool file_fail_os(Files *files, const char *path, const char *action);

bool files_out_of_memory(Files *files);

/* Text that lasts. */
char *files_print(Files *files, const char *format, ...) PRINTF_LIKE(2, 3);

/* `name`, as seen from the folder that holds `path`. */
char *path_beside(Files *files, const char *path, const char *name);
