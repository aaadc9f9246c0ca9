/* Four float16 numbers at a time, for instruction sets that cannot convert them. Each is in the low
 * half of a word. */
#pragma once

#include "kernels/steps/floats_tmpl.h"

typedef float Floats __attribute__((vector_size(16)));
typedef uint32_t Words __attribute__((vector_size(16)));
typedef int32_t Integers __attribute__((vector_size(16)));

INLINE Words select_words(Integers condition, Words a, Words b) {
    return ((Words)condition & a) | (~(Words)condition & b);
}

/* As half_to_float. */
INLINE Floats from_halves(Words half) {
    Integers rest = (Integers)half & 0x7FFF;
    Words normal = ((Words)rest << 13) + ((127U - 15) << 23);
    Floats tiny = __builtin_convertvector(rest, Floats) * 0x1p-24F;
    Words special = (Words)(((rest > 0x7BFF) & 0x7F800000) | ((rest > 0x7C00) & 0x400000));
    return (Floats)(select_words(rest < 0x400, (Words)tiny, normal) | special |
                    (half ^ (Words)rest) << 16);
}

/* As half_from_double. Adding 0.5 rounds a value that is too small to be normal. */
INLINE Words to_halves(Floats v) {
    Words bits = (Words)v, rest = bits & 0x7FFFFFFF;
    Words tiny = (Words)((Floats)rest + 0.5F) - 0x3F000000;
    Words normal = (rest - ((127U - 15) << 23) + 0xFFF + (rest >> 13 & 1)) >> 13;
    Words finite = select_words((Integers)rest < (127 - 14) << 23, tiny, normal);
    Words nan = (Words)((Integers)rest > 0x7F800000) & (0x200 | (rest >> 13 & 0x3FF));
    return select_words((Integers)finite > 0x7C00, (Words){0} + 0x7C00, finite) | nan |
           (bits ^ rest) >> 16;
}
