/* The steps on complex numbers, as loops for the compiler to vectorise. */
#pragma once

#include "kernels/steps/loops_tmpl.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types */

/* The results are expressions in x + yi and c + di. The second advances by `step` parts. */
#define DEFINE_COMPLEX_STEP(name, Part, step, real, imaginary)                                     \
    static void name(uint8_t *restrict dst, const uint8_t *restrict src,                           \
                     const uint8_t *restrict constant, ptrdiff_t count) {                          \
        for (ptrdiff_t i = 0; i < count; i++) {                                                    \
            Part x = ((const Part *)src)[2 * i], y = ((const Part *)src)[2 * i + 1];               \
            Part c = ((const Part *)constant)[step * i];                                           \
            Part d MAYBE_UNUSED = ((const Part *)constant)[step * i + 1];                          \
            ((Part *)dst)[2 * i] = real;                                                           \
            ((Part *)dst)[2 * i + 1] = imaginary;                                                  \
        }                                                                                          \
    }
#define DEFINE_COMPLEX(name, Part, real, imaginary)                                                \
    DEFINE_COMPLEX_STEP(name##_each, Part, 2, real, imaginary)                                     \
    UNLESS_COMPACT(DEFINE_COMPLEX_STEP(name##_same, Part, 0, real, imaginary))

#define DEFINE_PART(name, Bits, which)                                                             \
    static void name(uint8_t *restrict dst, const uint8_t *restrict src, const uint8_t *constant,  \
                     ptrdiff_t count) {                                                            \
        (void)constant;                                                                            \
        for (ptrdiff_t i = 0; i < count; i++)                                                      \
            ((Bits *)dst)[i] = ((const Bits *)src)[2 * i + which];                                 \
    }

/* A quotient follows NumPy's steps, as base/element.c says. */
#define RATIO(Part, c) (0 / ((c) == 0 ? (Part)1 : (c)))
#define DEFINE_COMPLEX_STEPS(Type, Part, Bits)                                                     \
    DEFINE_COMPLEX(ADD_##Type, Part, x + c, y + d)                                                 \
    DEFINE_COMPLEX(SUBTRACT_##Type, Part, x - c, y - d)                                            \
    DEFINE_COMPLEX(SUBTRACT_FROM_##Type, Part, c - x, d - y)                                       \
    DEFINE_COMPLEX(MULTIPLY_##Type, Part, (x * c) - (y * d), (y * c) + (x * d))                    \
    DEFINE_COMPLEX(DIVIDE_##Type, Part, (c == 0 ? x : x + y * RATIO(Part, c)) * (1 / (c + 0)),     \
                   (c == 0 ? y : y - x * RATIO(Part, c)) * (1 / (c + 0)))                          \
    DEFINE_PART(real_##Type, Bits, 0)                                                              \
    DEFINE_PART(imaginary_##Type, Bits, 1)
DEFINE_COMPLEX_STEPS(C64, F32, U32)
DEFINE_COMPLEX_STEPS(C128, F64, U64)

/* NOLINTEND(bugprone-macro-parentheses) */

static void install_complex(Kernels *kernels) {
#define INSTALL_COMPLEX(Type)                                                                      \
    INSTALL_BOTH(ADD, NUMBER_##Type, ADD_##Type)                                                   \
    INSTALL_BOTH(SUBTRACT, NUMBER_##Type, SUBTRACT_##Type)                                         \
    INSTALL_BOTH(SUBTRACT_FROM, NUMBER_##Type, SUBTRACT_FROM_##Type)                               \
    INSTALL_BOTH(MULTIPLY, NUMBER_##Type, MULTIPLY_##Type)                                         \
    INSTALL_BOTH(DIVIDE, NUMBER_##Type, DIVIDE_##Type)                                             \
    kernels->step[STEP_REAL][NUMBER_##Type][0] = real_##Type;                                      \
    kernels->step[STEP_IMAGINARY][NUMBER_##Type][0] = imaginary_##Type
    INSTALL_COMPLEX(C64);
    INSTALL_COMPLEX(C128);
}
