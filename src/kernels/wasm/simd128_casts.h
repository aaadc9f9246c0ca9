/* The operations of cast_tmpl.h, for WebAssembly. */
#pragma once

#include "kernels/wasm/simd128_floats.h"
#include "kernels/wasm/simd128_vector.h"

#define EMULATES_LONGS 1
#define SATURATES 1

typedef double Doubles __attribute__((vector_size(16)));

#define EXTEND(to, from, v)                                                                        \
    (is_signed ? wasm_i##to##_extend_low_i##from(v) : wasm_u##to##_extend_low_u##from(v))

INLINE Vector load_widened(const uint8_t *src, ptrdiff_t from, ptrdiff_t to, bool is_signed) {
    v128_t v = to == 2 * from   ? wasm_v128_load64_zero(src)
               : to == 4 * from ? wasm_v128_load32_zero(src)
                                : wasm_v128_load16_splat(src);
    v = from == 1 ? EXTEND(16x8, 8x16, v) : v;
    v = from <= 2 && to > 2 ? EXTEND(32x4, 16x8, v) : v;
    return (Vector)(to > 4 ? EXTEND(64x2, 32x4, v) : v);
}

INLINE Doubles load_floats_widened(const uint8_t *src) {
    return (Doubles)wasm_f64x2_promote_low_f32x4(wasm_v128_load64_zero(src));
}

INLINE Floats pack_doubles(Doubles a, Doubles b) {
    return (Floats)zip((Vector)wasm_f32x4_demote_f64x2_zero((v128_t)a),
                       (Vector)wasm_f32x4_demote_f64x2_zero((v128_t)b), false, 8);
}

INLINE Vector low_words(Vector a, Vector b) {
    return (Vector)wasm_i32x4_shuffle((v128_t)a, (v128_t)b, 0, 2, 4, 6);
}

#define PACK(to, from)                                                                             \
    (Vector)(is_signed ? wasm_i##to##_narrow_i##from((v128_t)a, (v128_t)b)                         \
                       : wasm_u##to##_narrow_i##from((v128_t)a, (v128_t)b))

INLINE Vector pack(Vector a, Vector b, ptrdiff_t size, bool is_signed) {
    return size == 4 ? PACK(16x8, 32x4) : PACK(8x16, 16x8);
}

INLINE Vector truncate_floats(Floats x) {
    return (Vector)wasm_i32x4_trunc_sat_f32x4((v128_t)x);
}

INLINE Vector truncate_doubles(Doubles a, Doubles b) {
    return zip((Vector)wasm_i32x4_trunc_sat_f64x2_zero((v128_t)a),
               (Vector)wasm_i32x4_trunc_sat_f64x2_zero((v128_t)b), false, 8);
}

INLINE bool any_negative(Vector v) {
    return wasm_i32x4_bitmask((v128_t)v);
}

INLINE Doubles clamp_doubles(Doubles x, double least, double greatest) {
    return (Doubles)wasm_f64x2_pmin(wasm_f64x2_pmax((v128_t)x, wasm_f64x2_splat(least)),
                                    wasm_f64x2_splat(greatest));
}

INLINE Doubles round_to_zero(Doubles x) {
    return (Doubles)wasm_f64x2_trunc((v128_t)x);
}
