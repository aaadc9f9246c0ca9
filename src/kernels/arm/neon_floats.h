/* The operations of chain_tmpl.h, for NEON. */
#pragma once

#include <arm_neon.h>

#include "kernels/steps/floats_tmpl.h"

typedef float32x4_t Floats;
enum { FLOATS = 4, VECTORS = 8 };

/* Two vectors. */
INLINE void load_pair(Floats *v, const uint8_t *src, ptrdiff_t at, Number from) {
    if (from == NUMBER_F32) {
        v[0] = (Floats)vld1q_u8(src + 4 * at);
        v[1] = (Floats)vld1q_u8(src + 4 * at + 16);
    } else if (from == NUMBER_F16) {
        float16x8_t halves = (float16x8_t)vld1q_u8(src + 2 * at);
        v[0] = vcvt_f32_f16(vget_low_f16(halves));
        v[1] = vcvt_high_f32_f16(halves);
    } else {
        int16x8_t shorts = from == NUMBER_U8 ? (int16x8_t)vmovl_u8(vld1_u8(src + at))
                                             : (int16x8_t)vld1q_u8(src + 2 * at);
        v[0] = vcvtq_f32_s32(vmovl_s16(vget_low_s16(shorts)));
        v[1] = vcvtq_f32_s32(vmovl_high_s16(shorts));
    }
}

INLINE uint8x16_t pack_halves(const Floats *v) {
    return (uint8x16_t)vcvt_high_f16_f32(vcvt_f16_f32(v[0]), v[1]);
}

/* Conversion saturates and gives 0 for a NaN, as our casts do. */
INLINE void store_pair(uint8_t *dst, ptrdiff_t at, const Floats *v, Number to) {
    if (to == NUMBER_F32) {
        vst1q_u8(dst + 4 * at, (uint8x16_t)v[0]);
        vst1q_u8(dst + 4 * at + 16, (uint8x16_t)v[1]);
    } else if (to == NUMBER_F16) {
        vst1q_u8(dst + 2 * at, pack_halves(v));
    } else {
        int16x8_t shorts = vqmovn_high_s32(vqmovn_s32(vcvtq_s32_f32(v[0])), vcvtq_s32_f32(v[1]));
        vst1_u8(dst + at, to == NUMBER_I8 ? (uint8x8_t)vqmovn_s16(shorts) : vqmovun_s16(shorts));
    }
}

#define FOR_PAIRS(i)                                                                               \
    UNROLL                                                                                         \
    for (ptrdiff_t i = 0; (i) < VECTORS; (i) += 2)

INLINE void load_floats(Floats *v, const uint8_t *src, Number from) {
    FOR_PAIRS(i)
    load_pair(v + i, src, i * FLOATS, from);
}

INLINE void store_floats(uint8_t *dst, const Floats *v, Number to, bool streams) {
    (void)streams;
    FOR_PAIRS(i)
    store_pair(dst, i * FLOATS, v + i, to);
}

/* The bounds and the rounding select, since the instructions for them would change a NaN or a zero.
 */
INLINE Floats apply(StepKind kind, Floats x, Floats c) {
    return kind == STEP_ADD        ? x + c
           : kind == STEP_SUBTRACT ? x - c
           : kind == STEP_MULTIPLY ? x * c
           : kind == STEP_DIVIDE   ? x / c
           : kind == STEP_AT_LEAST ? vbslq_f32(vcltq_f32(x, c), c, x)
           : kind == STEP_AT_MOST  ? vbslq_f32(vcgtq_f32(x, c), c, x)
                                   : vbslq_f32(vceqq_f32(x, x), vrndnq_f32(x), x);
}
