/* The vector operations of vector_tmpl.h, for WebAssembly: one lane of 16 bytes. There are no
 * streaming stores. */
#pragma once

#include <wasm_simd128.h>

#include "base/macros.h"
#include "kernels/kernels.h"

#define LANE 16
#define LANES 1

typedef uint64_t Vector __attribute__((vector_size(16)));
typedef uint8_t Bytes __attribute__((vector_size(16)));

INLINE Vector load(const uint8_t *at) {
    return (Vector)wasm_v128_load(at);
}

INLINE void store(uint8_t *at, Vector v) {
    wasm_v128_store(at, (v128_t)v);
}

INLINE Vector shuffle_bytes(Vector v, Bytes mask) {
    return (Vector)wasm_i8x16_swizzle((v128_t)v, (v128_t)mask);
}

/* Engines know these patterns, and compile each to one instruction. */
#define PAIR(i, count) (i), (i) + (count)
#define PAIRS_2(i, count) PAIR(i, count), PAIR((i) + 1, count)
#define PAIRS_4(i, count) PAIRS_2(i, count), PAIRS_2((i) + 2, count)
#define PAIRS_8(i, count) PAIRS_4(i, count), PAIRS_4((i) + 4, count)
#define ZIP(bits, count, PAIRS)                                                                    \
    ZIP_AS(uint##bits##_t __attribute__((vector_size(16))), count, PAIRS)
#define ZIP_AS(Type, count, PAIRS)                                                                 \
    (Vector)(upper ? __builtin_shufflevector((Type)a, (Type)b, PAIRS((count) / 2, count))          \
                   : __builtin_shufflevector((Type)a, (Type)b, PAIRS(0, count)))

INLINE Vector zip(Vector a, Vector b, bool upper, ptrdiff_t size) {
    return size == 1   ? ZIP(8, 16, PAIRS_8)
           : size == 2 ? ZIP(16, 8, PAIRS_4)
           : size == 4 ? ZIP(32, 4, PAIRS_2)
                       : ZIP(64, 2, PAIR);
}
