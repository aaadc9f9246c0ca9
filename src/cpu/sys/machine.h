/* The CPU that we run on and the environment's wishes, found once. */
#pragma once

#include "cpu/sys/tuning.h"
#include "kernels/kernels.h"

enum { UNFORCED = -1 };

typedef struct {
    Kernels kernels;
    int isa;                        /* in `isas` */
    int64_t near_cache, last_cache; /* the sizes of a core's own cache and of the last level */

    Tuning tuning;
    const char *family; /* whose row of the table that began as */

    /* Thresholds on the traffic of a pass: the bytes that it reads and writes. */
    int64_t far_traffic;      /* above this, data comes from beyond the core's own cache */
    int64_t doubtful_traffic; /* above this, perhaps from memory */
    int64_t stream_traffic;   /* above this, from memory */

    int64_t in_place_bytes; /* a smaller tensor is not worth moving in place */

    /* A task's choices, which tests may make for the planner wherever they are possible. */
    struct {
        int body, store, prefetch;
    } forced;

    int threads;        /* RESTRIDE_THREADS, or 0 */
    int64_t thread_cap; /* the cgroup's quota and OMP_NUM_THREADS */
} Machine;

/* NULL if the environment makes no sense. Only tests and `restride tune` change the result: with
 * lower thresholds, small tensors take the paths of large ones. */
Machine *machine_get(rst_error *error);

/* The machine starts with only the kernels that a copy needs. This adds those for graphs, and must
 * be called before one is planned. A program that never does so is linked without them. */
void machine_add_steps(void);

/* Sets the tuning, and the thresholds that follow from it. */
void machine_tune(Machine *machine, const Tuning *tuning);

/* What a thread count of 0 means for the calling thread. */
int machine_threads(const Machine *machine);
