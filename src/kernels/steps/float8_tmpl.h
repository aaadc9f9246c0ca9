/* Casts between the 8-bit floats and float32, as loops for the compiler to vectorise. */
#pragma once

#include "base/numbers/float8.h"
#include "kernels/steps/loops_tmpl.h"

static void cast_F8_F32(uint8_t *restrict dst, const uint8_t *restrict src, const uint8_t *constant,
                        ptrdiff_t count) {
    const Float8Format format = *(const Float8Format *)constant;
    for (ptrdiff_t i = 0; i < (format.fraction_bits ? count : 0); i++)
        ((F32 *)dst)[i] = float8_to_float(src[i], format);
    for (ptrdiff_t i = 0; i < (format.fraction_bits ? 0 : count); i++)
        ((F32 *)dst)[i] = power_to_float(src[i]);
}

static void cast_F32_F8(uint8_t *restrict dst, const uint8_t *restrict src, const uint8_t *constant,
                        ptrdiff_t count) {
    const Float8Format format = *(const Float8Format *)constant;
    for (ptrdiff_t i = 0; i < (format.fraction_bits ? count : 0); i++)
        dst[i] = float8_from_float(((const F32 *)src)[i], format);
    for (ptrdiff_t i = 0; i < (format.fraction_bits ? 0 : count); i++)
        dst[i] = power_from_float(((const F32 *)src)[i]);
}

static void install_float8(Kernels *kernels) {
    kernels->cast[NUMBER_F8][NUMBER_F32] = cast_F8_F32;
    kernels->cast[NUMBER_F32][NUMBER_F8] = cast_F32_F8;
}
