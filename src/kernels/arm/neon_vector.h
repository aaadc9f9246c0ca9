/* The vector operations of vector_tmpl.h, for NEON: one lane of 16 bytes. There are no streaming
 * stores: Arm's cores notice by themselves when whole lines are written one after another. */
#pragma once

#include <arm_neon.h>

#include "base/macros.h"
#include "kernels/kernels.h"

#define LANE 16
#define LANES 1

typedef uint64x2_t Vector;
typedef uint8_t Bytes __attribute__((vector_size(16)));

INLINE Vector load(const uint8_t *at) {
    return (Vector)vld1q_u8(at);
}

INLINE void store(uint8_t *at, Vector v) {
    vst1q_u8(at, (uint8x16_t)v);
}

INLINE Vector shuffle_bytes(Vector v, Bytes mask) {
    return (Vector)vqtbl1q_u8((uint8x16_t)v, (uint8x16_t)mask);
}

#define ZIP(Type, suffix)                                                                          \
    (Vector)(upper ? vzip2q_##suffix((Type)a, (Type)b) : vzip1q_##suffix((Type)a, (Type)b))

INLINE Vector zip(Vector a, Vector b, bool upper, ptrdiff_t size) {
    return size == 1   ? ZIP(uint8x16_t, u8)
           : size == 2 ? ZIP(uint16x8_t, u16)
           : size == 4 ? ZIP(uint32x4_t, u32)
                       : ZIP(uint64x2_t, u64);
}
