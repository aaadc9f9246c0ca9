#include "cpu/sys/machine.h"

#include <stdlib.h>

#include "base/arith.h"
#include "os/system.h"
#include "os/threads.h"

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
    machine.thread_cap = min64(system_quota(), cap ? cap : RST_MAX_THREADS);

    int64_t threads = ours ? leading_count(ours, '\0') : 0;
    if (ours && (threads < 1 || threads > RST_MAX_THREADS))
        error_set(&failure, RST_ERROR_SYSTEM,
                  "RESTRIDE_THREADS is '%.40s' but must be a number from 1 to %d", ours,
                  RST_MAX_THREADS);
    else
        machine.threads = (int)threads;
}

static void find_caches(void) {
    Caches caches = system_caches();
    machine.near_cache = caches.second ? caches.second : USUAL_NEAR_CACHE;
    machine.last_cache = caches.third    ? caches.third
                         : caches.second ? caches.second
                                         : USUAL_LAST_CACHE;
    machine.far_traffic = 2 * machine.near_cache;
}

void machine_tune(Machine *host, const Tuning *tuning) {
    host->tuning = *tuning;
    /* The percentages leave room for other cores, of which a small cache has few. */
    int64_t usable = min64(host->last_cache, USABLE_LAST_CACHE);
    usable = max64(usable, min64(usable, USUAL_LAST_CACHE) * 3 / 2);
    host->stream_traffic = usable * tuning->stream_percent / 100;
    host->doubtful_traffic = usable * tuning->transpose_percent / 100;
}

static void find_machine(void) {
    const char *cap = variable("RESTRIDE_ISA");
    if ((machine.isa = isa_select(cap)) < 0) {
        error_set(&failure, RST_ERROR_SYSTEM, "RESTRIDE_ISA is '%.40s' but must be %s", cap,
                  isa_cap_names);
        return;
    }
    kernels_init(&machine.kernels, machine.isa);
    machine.forced.body = machine.forced.store = machine.forced.prefetch = UNFORCED;
    machine.in_place_bytes = 1 << 20;
    Tuning tuning;
    machine.family = tuning_for_this_cpu(&tuning);
    const char *changes = variable("RESTRIDE_TUNING");
    if (changes && !tuning_parse(&tuning, changes, &failure))
        return;
    find_caches();
    machine_tune(&machine, &tuning);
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
