/* Looking bytes up in a table that is held in registers, a lane at a time. */
#pragma once

#include "base/arith.h"
#include "kernels/vector_tmpl.h"

enum { HALF_TABLE = 128, LOOKED_UP = 2 }; /* the second is the vectors in flight */

/* Lane k of each half of the table is shuffled by the index less 16 k, and the results are XORed.
 * On x86 that picks a byte from all lanes up to the index's own, so each holds its difference from
 * the one before. Elsewhere an index past a lane gives 0. */
INLINE void look_up_halves(uint8_t *dst, const uint8_t *indices, ptrdiff_t count,
                           const Vector *lanes, ptrdiff_t lane_count, bool has_upper) {
    FOR_BLOCKS (at, count, (ptrdiff_t)LOOKED_UP * VECTOR) {
        Bytes index[LOOKED_UP];
        Vector lower[LOOKED_UP] = {0}, upper[LOOKED_UP] = {0};
        UNROLL
        for (ptrdiff_t i = 0; i < LOOKED_UP; i++)
            index[i] = (Bytes)load(indices + at + i * VECTOR) & (HALF_TABLE - 1);
        for (ptrdiff_t k = 0; k < lane_count; k++) {
            UNROLL
            for (ptrdiff_t i = 0; i < LOOKED_UP; i++) {
                lower[i] ^= shuffle_bytes(lanes[k], index[i]);
                if (has_upper)
                    upper[i] ^= shuffle_bytes(lanes[k + HALF_TABLE / LANE], index[i]);
                index[i] -= LANE;
            }
        }
        UNROLL
        for (ptrdiff_t i = 0; i < LOOKED_UP; i++) {
#if LANES > 1
            if (has_upper)
                lower[i] = select_bytes(load(indices + at + i * VECTOR), upper[i], lower[i]);
#endif
            store(dst + at + i * VECTOR, lower[i]);
        }
    }
}

static void look_up(uint8_t *dst, const uint8_t *indices, ptrdiff_t count, const uint8_t *table,
                    ptrdiff_t extent) {
    Vector lanes[MAX_BYTE_TABLE / LANE];
    ptrdiff_t lane_count = extent > HALF_TABLE ? MAX_BYTE_TABLE / LANE : ceil_div(extent, LANE);
    for (ptrdiff_t k = 0; k < lane_count; k++) {
        lanes[k] = load_spaced(table + k * LANE, 0);
#ifdef __x86_64__
        if (k * LANE % HALF_TABLE)
            lanes[k] ^= load_spaced(table + (k - 1) * LANE, 0);
#endif
    }
    if (LANES > 1 && extent > HALF_TABLE)
        look_up_halves(dst, indices, count, lanes, HALF_TABLE / LANE, true);
    else
        look_up_halves(dst, indices, count, lanes, lane_count, false);
}

/* Past this many bytes, the shuffles take longer than a load for each element. */
static void install_look_up(Kernels *kernels) {
    kernels->look_up = look_up;
    kernels->register_table = LANES > 1 ? 128 * LANES : 64;
}
