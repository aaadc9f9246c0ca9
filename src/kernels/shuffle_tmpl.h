/* The byte shuffle whose masks a plan computes. Each lane runs one round. */
#pragma once

#include "kernels/network_tmpl.h"

INLINE void shuffle_picks(uint8_t *dst, ptrdiff_t step, const Pick *given, int count,
                          ptrdiff_t rounds) {
    Pick picks[MAX_PICKS];
    Bytes masks[MAX_PICKS];
    UNROLL
    for (int p = 0; p < count; p++) {
        picks[p] = given[p];
        masks[p] = (Bytes)load_lanes(given[p].mask, given[p].mask);
    }
    ptrdiff_t i = 0;
    for (; i + 1 < rounds; i += 2) {
        Vector v = {0};
        UNROLL
        for (int p = 0; p < count; p++) {
            const uint8_t *from = picks[p].from + i * picks[p].step;
            v |= shuffle_bytes(load_lanes(from, from + picks[p].step), masks[p]);
        }
        store_lane(dst + i * step, v, false);
        store_lane(dst + (i + 1) * step, v, true);
    }
    if (i < rounds) {
        Vector v = {0};
        UNROLL
        for (int p = 0; p < count; p++)
            v |= shuffle_bytes(load_lane(picks[p].from + i * picks[p].step), masks[p]);
        store_lane(dst + i * step, v, false);
    }
}

static void shuffle(uint8_t *dst, ptrdiff_t step, const Pick *picks, int count, ptrdiff_t rounds) {
    if (count == 1)
        shuffle_picks(dst, step, picks, 1, rounds);
    else if (count == 2)
        shuffle_picks(dst, step, picks, 2, rounds);
    else if (count == 3)
        shuffle_picks(dst, step, picks, 3, rounds);
    else
        shuffle_picks(dst, step, picks, MAX_PICKS, rounds);
}

static void install_shuffle(Kernels *kernels) {
    kernels->shuffle = shuffle;
    kernels->fast_shuffle = true;
}
