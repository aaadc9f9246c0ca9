/* The steps of a region, run over some elements that lie together in the cache. */
#pragma once

#include "base/text.h"
#include "cpu/nest.h"

enum { CHUNK_BYTES = 4 << 10 };

typedef enum {
    SAME,     /* a step's constant is one value along a row */
    IN_ORDER, /* its values follow each other in its table */
    SPREAD,   /* they must be laid out for the row, which is at most one chunk */
} Variation;

typedef struct {
    const Node *node;
    StepKernel *kernel;
    int form;
    Variation variation;
} Step;

typedef struct {
    const Kernels *kernels;
    const Step *items;
    int count;
    int64_t size[2]; /* of an element at each end */
    int64_t chunk;   /* the most elements at a time */
    bool varies;     /* some constant does, along a row */

    bool is_chain;  /* one kernel does them all */
    Chain chain;    /* without its links; it also says whether single steps prefetch */
    int first_link; /* among the steps */
} Steps;

/* The most elements of a route at a time. */
int64_t steps_chunk(const Route *route);

/* `variations` has one for each step. NULL stands for SAME. */
bool steps_init(Steps *steps, const Route *route, const Variation *variations,
                const Kernels *kernels, Arena *arena);

void steps_explain(const Steps *steps, Text *text);

/* What a run needs. It must set the standard floating-point mode. */
typedef struct {
    _Alignas(CACHE_LINE) uint8_t chunks[2][CHUNK_BYTES];
    const Steps *steps;
    Link links[MAX_STEPS]; /* one for each step, whether or not they make a chain */
    Chain chain;
} Stepper;

/* Each constant starts as the first of its table. */
void stepper_init(Stepper *stepper, const Steps *steps);

/* For up to a chunk. */
void stepper_run(Stepper *stepper, uint8_t *dst, int64_t dst_step, const uint8_t *src,
                 int64_t count);

/* For any count, past the cache. No constant may vary. */
void stepper_stream(Stepper *stepper, uint8_t *dst, const uint8_t *src, int64_t count,
                    Lookahead *ahead);
