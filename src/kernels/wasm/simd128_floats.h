/* The operations of chain_tmpl.h, for WebAssembly, which has no instructions for float16. */
#pragma once

#include <wasm_simd128.h>

#include "kernels/steps/halves_tmpl.h"

enum { FLOATS = 4, VECTORS = 4 };

INLINE Floats load_halves(const uint8_t *src) {
    return from_halves((Words)wasm_u32x4_load16x4(src));
}

INLINE v128_t pack_halves(const Floats *v) {
    return wasm_u16x8_narrow_i32x4((v128_t)to_halves(v[0]), (v128_t)to_halves(v[1]));
}

INLINE void load_floats(Floats *v, const uint8_t *src, Number from) {
    if (from == NUMBER_F32) {
        FOR_VECTORS (i)
            v[i] = (Floats)wasm_v128_load(src + 16 * i);
    } else if (from == NUMBER_F16) {
        FOR_VECTORS (i)
            v[i] = load_halves(src + 8 * i);
    } else if (from == NUMBER_I16) {
        FOR_VECTORS (i)
            v[i] = (Floats)wasm_f32x4_convert_i32x4(wasm_i32x4_load16x4(src + 8 * i));
    } else {
        FOR_VECTORS (i)
            v[i] = (Floats)wasm_f32x4_convert_i32x4(wasm_u32x4_extend_low_u16x8(
                wasm_u16x8_extend_low_u8x16(wasm_v128_load32_zero(src + 4 * i))));
    }
}

/* Conversion saturates and gives 0 for a NaN, as our casts do. */
INLINE v128_t to_shorts(const Floats *v) {
    return wasm_i16x8_narrow_i32x4(wasm_i32x4_trunc_sat_f32x4((v128_t)v[0]),
                                   wasm_i32x4_trunc_sat_f32x4((v128_t)v[1]));
}

INLINE void store_floats(uint8_t *dst, const Floats *v, Number to, bool streams) {
    (void)streams;
    if (to == NUMBER_F32) {
        FOR_VECTORS (i)
            wasm_v128_store(dst + 16 * i, (v128_t)v[i]);
    } else if (to == NUMBER_F16) {
        wasm_v128_store(dst, pack_halves(v));
        wasm_v128_store(dst + 16, pack_halves(v + 2));
    } else {
        v128_t low = to_shorts(v), high = to_shorts(v + 2);
        wasm_v128_store(dst, to == NUMBER_I8 ? wasm_i8x16_narrow_i16x8(low, high)
                                             : wasm_u8x16_narrow_i16x8(low, high));
    }
}

/* The rounding selects, since its instruction may change a NaN. */
INLINE Floats apply(StepKind kind, Floats x, Floats c) {
    return kind == STEP_ADD        ? x + c
           : kind == STEP_SUBTRACT ? x - c
           : kind == STEP_MULTIPLY ? x * c
           : kind == STEP_DIVIDE   ? x / c
           : kind == STEP_AT_LEAST ? (Floats)wasm_f32x4_pmax((v128_t)x, (v128_t)c)
           : kind == STEP_AT_MOST
               ? (Floats)wasm_f32x4_pmin((v128_t)x, (v128_t)c)
               : (Floats)select_words((Integers)wasm_f32x4_eq((v128_t)x, (v128_t)x),
                                      (Words)wasm_f32x4_nearest((v128_t)x), (Words)x);
}
