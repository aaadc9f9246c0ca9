/* Running steps. */
#include "cpu/steps.h"

void stepper_init(Stepper *stepper, const Steps *steps) {
    stepper->steps = steps;
    stepper->chain = steps->chain;
    stepper->chain.links = stepper->links + steps->first_link;
    for (int s = 0; s < steps->count; s++) {
        const Step *step = &steps->items[s];
        stepper->links[s] =
            (Link){step->node->step, step->variation != SAME, step->node->table.data};
    }
}

/* Into `dst`, or if that is NULL into a chunk. Returns where. */
static const uint8_t *apply(Stepper *stepper, uint8_t *dst, const uint8_t *src, int64_t count) {
    const Steps *steps = stepper->steps;
    if (steps->is_chain && count >= CHAIN_ELEMENTS) {
        dst = dst ? dst : *stepper->chunks;
        steps->kernels->chain(dst, src, &stepper->chain, count);
        return dst;
    }
    /* The last step would wait for every line that it writes, so each asks for some of the next. */
    int64_t bytes = count * steps->size[DST],
            share = steps->chain.prefetches ? bytes / steps->count : 0;
    for (int s = 0; s < steps->count; s++) {
        uint8_t *to = s + 1 == steps->count && dst ? dst : stepper->chunks[s % 2];
        prefetch_range(dst, bytes + s * share, bytes + (s + 1) * share);
        steps->items[s].kernel(to, src, stepper->links[s].constant, count);
        src = to;
    }
    return src;
}

void stepper_run(Stepper *stepper, uint8_t *dst, int64_t dst_step, const uint8_t *src,
                 int64_t count) {
    int64_t size = stepper->steps->size[DST];
    const uint8_t *done = apply(stepper, dst_step == size ? dst : NULL, src, count);
    if (done != dst)
        stepper->steps->kernels->move(dst, dst_step, done, size, count, size);
}

/* The elements [first, stop) of `count`, by way of a chunk. A chain takes some neighbours along. */
static void stream_some(Stepper *stepper, uint8_t *dst, const uint8_t *src, int64_t count,
                        Span some, Lookahead *ahead) {
    const Steps *steps = stepper->steps;
    int64_t length = some.stop - some.first,
            taken = steps->is_chain ? clamp64(CHAIN_ELEMENTS, length, count) : length;
    int64_t from = min64(some.first, count - taken), size = steps->size[DST];
    const uint8_t *done = apply(stepper, NULL, src + from * steps->size[SRC], taken);
    steps->kernels->stream(dst + some.first * size, done + (some.first - from) * size,
                           length * size, ahead);
}

/* A chain streams straight from its registers, so that it computes while the lines drain. */
void stepper_stream(Stepper *stepper, uint8_t *dst, const uint8_t *src, int64_t count,
                    Lookahead *ahead) {
    enum { TURN = 4 * CHAIN_ELEMENTS };
    const Steps *steps = stepper->steps;
    int64_t size = steps->size[DST], first = 0, stop = 0;
    if (steps->is_chain && steps->kernels->stream_chain &&
        !((uintptr_t)dst & (uintptr_t)(size - 1))) {
        first = min64(to_next_line(dst) >> __builtin_ctzll((uint64_t)size), count);
        stop = count - (count - first) % CHAIN_ELEMENTS;
    }
    for (int64_t at = first, some; at < stop; at += some) {
        some = min64(stop - at, TURN);
        steps->kernels->stream_chain(dst + at * size, src + at * steps->size[SRC], &stepper->chain,
                                     some);
        look_ahead(ahead, some * size);
    }
    if (first)
        stream_some(stepper, dst, src, count, (Span){0, first}, ahead);
    for (int64_t at = stop; at < count; at += steps->chunk)
        stream_some(stepper, dst, src, count, (Span){at, min64(at + steps->chunk, count)}, ahead);
}
