/* The fuzzer makes the choices of the random tests: the graph, its layouts, the machine and the
 * windows. Whole runs, windows and streams must all give the reference's bytes. */
#include "fuzz.h"
#include "support/graphs.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    follow_choices(data, size);
    trials_use_streams(one_in(2));
    try_chain(random_in(0, 12));
    return 0;
}
