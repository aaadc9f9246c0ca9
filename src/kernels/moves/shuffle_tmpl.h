/* The byte shuffle whose masks a plan computes. Each lane runs one round. */
#pragma once

#include "kernels/vector_tmpl.h"

INLINE void shuffle_picks(uint8_t *dst, ptrdiff_t step, const Pick *given, int count,
                          ptrdiff_t rounds, Prefetcher *prefetcher) {
    Pick picks[MAX_PICKS];
    Bytes masks[MAX_PICKS];
    UNROLL
    for (int p = 0; p < count; p++) {
        picks[p] = given[p];
        masks[p] = (Bytes)load_spaced(given[p].mask, 0);
    }
    Prefetcher own = *prefetcher;
    FOR_BLOCKS (i, rounds, LANES) {
        Vector v = {0};
        UNROLL
        for (int p = 0; p < count; p++)
            v |= shuffle_bytes(load_spaced(picks[p].from + i * picks[p].step, picks[p].step),
                               masks[p]);
        UNROLL
        for (ptrdiff_t l = 0; l < LANES; l++)
            store_lane(dst + (i + l) * step, v, l);
        prefetch_more(&own, VECTOR);
    }
    prefetcher_update(prefetcher, &own);
}

static void shuffle(uint8_t *dst, ptrdiff_t step, const Pick *picks, int count, ptrdiff_t rounds,
                    Prefetcher *prefetcher) {
    if (rounds < LANES)
        narrower.shuffle(dst, step, picks, count, rounds, prefetcher);
    else if (count == 1)
        shuffle_picks(dst, step, picks, 1, rounds, prefetcher);
    else if (count == 2)
        shuffle_picks(dst, step, picks, 2, rounds, prefetcher);
    else if (count == 3)
        shuffle_picks(dst, step, picks, 3, rounds, prefetcher);
    else
        shuffle_picks(dst, step, picks, MAX_PICKS, rounds, prefetcher);
}

static void install_shuffle(Kernels *kernels) {
    kernels->shuffle = shuffle;
    kernels->fast_shuffle = true;
}
