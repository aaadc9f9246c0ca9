#include "cpu/sys/machine.h"

#include <stdlib.h>

#include "base/arith.h"
#include "cpu/sys/pool.h"
#include "cpu/sys/system.h"

enum {
    USUAL_NEAR_CACHE = 512 << 10,
    USUAL_LAST_CACHE = 8 << 20,
    USABLE_LAST_CACHE = 32 << 20, /* a larger one is shared among many cores */
};

static Machine machine;
static rst_error failure;

/* An empty variable counts as unset. */
static const char *variable(const char *name) {
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

/* The positive number that `text` starts with, if `separator` or nothing follows; otherwise 0. */
static int64_t leading_count(const char *text, char separator) {
    char *end;
    int64_t count = strtoll(text, &end, 10);
    while (*end == ' ')
        end++;
    return *end && *end != separator ? 0 : max64(count, 0);
}

static void find_threads(void) {
    /* OpenMP's variable may list nested levels, and is not ours to complain about. */
    const char *ours = variable("RESTRIDE_THREADS"), *openmp = variable("OMP_NUM_THREADS");
    int64_t cap = openmp ? leading_count(openmp, ',') : 0;
    machine.thread_cap = min64(system_quota(""), cap ? cap : RST_MAX_THREADS);

    int64_t threads = ours ? leading_count(ours, '\0') : 0;
    if (ours && (threads < 1 || threads > RST_MAX_THREADS))
        error_set(&failure, RST_ERROR_SYSTEM,
                  "RESTRIDE_THREADS is '%.40s' but must be a number from 1 to %d", ours,
                  RST_MAX_THREADS);
    else
        machine.threads = (int)threads;
}

static void find_caches(void) {
    int64_t second = system_cache_bytes("", 2), third = system_cache_bytes("", 3);
    machine.near_cache = second ? second : USUAL_NEAR_CACHE;
    machine.last_cache = third ? third : second ? second : USUAL_LAST_CACHE;
    machine.far_traffic = 2 * machine.near_cache;
    /* The percentages leave room for other cores, of which a small cache has few. */
    int64_t usable = min64(machine.last_cache, USABLE_LAST_CACHE);
    usable = max64(usable, min64(usable, USUAL_LAST_CACHE) * 3 / 2);
    machine.stream_traffic = usable * machine.tuning.stream_percent / 100;
    machine.doubtful_traffic = usable * machine.tuning.transpose_percent / 100;
}

static void find_machine(void) {
    const char *cap = variable("RESTRIDE_ISA");
    int isa = isa_select(cap);
    if (isa < 0) {
        error_set(&failure, RST_ERROR_SYSTEM, "RESTRIDE_ISA is '%.40s' but must be %s", cap,
                  isa_cap_names);
        return;
    }
    kernels_init(&machine.kernels, isa);
    machine.isa = isas[isa].name;
    machine.forced.body = machine.forced.store = machine.forced.prefetch = UNFORCED;
    machine.in_place_bytes = 1 << 20;
    machine.family = tuning_for_this_cpu(&machine.tuning);
    const char *tuning = variable("RESTRIDE_TUNING");
    if (tuning && !tuning_parse(&machine.tuning, tuning, &failure))
        return;
    find_caches();
    find_threads();
}

Machine *machine_get(rst_error *error) {
    static Once found = ONCE_INIT;
    run_once(&found, find_machine);
    if (failure.status == RST_OK)
        return &machine;
    *error = failure;
    return NULL;
}

int machine_threads(const Machine *host) {
    if (host->threads)
        return host->threads;
    return (int)clamp64(min64(system_cpus(), host->thread_cap), 1, RST_MAX_THREADS);
}
