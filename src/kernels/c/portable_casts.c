/* The casts, for any CPU. Vector kernels leave them only the shortest rows. */
#include "kernels/steps/loops_tmpl.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types */

/* Where a float holds the greatest value, clamping is enough. Otherwise the bound rounds up to a
 * power of two, which must not be converted. */
#define SATURATE(Float, x, Integer, least, greatest)                                               \
    (sizeof(Integer) <= sizeof(Float) / 2                                                          \
         ? (Integer)clamp_##Float(x, (Float)(least), (Float)(greatest))                            \
     : (x) >= (Float)(greatest)                                                                    \
         ? (Integer)(greatest)                                                                     \
         : (Integer)at_least_##Float((x) >= (Float)(greatest) ? 0 : (x), (Float)(least)))

#define DEFINE_CLAMPS(Float)                                                                       \
    INLINE Float at_least_##Float(Float x, Float least) {                                          \
        x = x == x ? x : 0;                                                                        \
        return x > least ? x : least;                                                              \
    }                                                                                              \
    INLINE Float clamp_##Float(Float x, Float least, Float greatest) {                             \
        x = at_least_##Float(x, least);                                                            \
        return x < greatest ? x : greatest;                                                        \
    }
DEFINE_CLAMPS(F32)
DEFINE_CLAMPS(F64)

#define VALUE(From, x) (NUMBER_##From == NUMBER_BOOL ? (x) != 0 : (x))
#define DEFINE_PLAIN_CAST(From, To, ...) DEFINE_UNARY(cast_##From##_##To, From, To, VALUE(From, x))
#define DEFINE_SATURATING_CAST(From, To, least, greatest)                                          \
    DEFINE_UNARY(cast_##From##_##To, From, To, SATURATE(From, x, To, least, greatest))
#define DEFINE_COMMON_CASTS(From)                                                                  \
    DEFINE_UNARY(cast_##From##_BOOL, From, BOOL, x != 0)                                           \
    DEFINE_PLAIN_CAST(From, F32, )                                                                 \
    DEFINE_PLAIN_CAST(From, F64, )
#define DEFINE_CASTS_OF_WHOLE(From) DEFINE_COMMON_CASTS(From) WIDTHS(DEFINE_PLAIN_CAST, From)
#define DEFINE_CASTS_OF_FLOAT(From) DEFINE_COMMON_CASTS(From) INTEGERS(DEFINE_SATURATING_CAST, From)
WHOLE_NUMBERS(DEFINE_CASTS_OF_WHOLE)
REALS(DEFINE_CASTS_OF_FLOAT)

DEFINE_UNARY(cast_F16_F32, U16, F32, half_to_float(x))
DEFINE_UNARY(cast_F32_F16, F32, U16, half_from_double(x))
DEFINE_UNARY(cast_F64_F16, F64, U16, half_from_double(x))
DEFINE_UNARY(cast_BF16_F32, U16, F32, bfloat_to_float(x))
DEFINE_UNARY(cast_F32_BF16, F32, U16, bfloat_from_float(x))

/* A real number and a zero, as one store. */
#if GNU_C
#define PAIR_OF(Bits) Bits __attribute__((vector_size(2 * sizeof(Bits))))
#else
#define PAIR_OF(Bits)                                                                              \
    struct {                                                                                       \
        Bits real, imaginary;                                                                      \
    }
#endif
#define DEFINE_COMPLEX_CAST(From, To, Bits)                                                        \
    static void cast_##From##_##To(uint8_t *restrict dst, const uint8_t *restrict src,             \
                                   const uint8_t *constant, ptrdiff_t count) {                     \
        typedef PAIR_OF(Bits) Aligned;                                                             \
        UNALIGNED_TYPEDEF(Aligned) Pair;                                                           \
        (void)constant;                                                                            \
        UNROLL_BY(4)                                                                               \
        for (ptrdiff_t i = 0; i < count; i++)                                                      \
            ((Pair *)dst)[i] = (Pair){((const Bits *)src)[i], 0};                                  \
    }
DEFINE_COMPLEX_CAST(F32, C64, U32)
DEFINE_COMPLEX_CAST(F64, C128, U64)
DEFINE_PAIRWISE(cast_C64_C128, cast_F32_F64)
DEFINE_PAIRWISE(cast_C128_C64, cast_F64_F32)

/* NOLINTEND(bugprone-macro-parentheses) */

void kernels_install_c_casts(Kernels *kernels) {
#define INSTALL_CAST(From, To, ...) kernels->cast[NUMBER_##From][NUMBER_##To] = cast_##From##_##To;
#define INSTALL_BOTH_SIGNS(From, To, Signed)                                                       \
    INSTALL_CAST(From, To, ) kernels->cast[NUMBER_##From][NUMBER_##Signed] = cast_##From##_##To;
#define INSTALL_COMMON_CASTS(From)                                                                 \
    INSTALL_CAST(From, BOOL, ) INSTALL_CAST(From, F32, ) INSTALL_CAST(From, F64, )
#define INSTALL_CASTS_OF_WHOLE(From) INSTALL_COMMON_CASTS(From) WIDTHS(INSTALL_BOTH_SIGNS, From)
#define INSTALL_CASTS_OF_FLOAT(From) INSTALL_COMMON_CASTS(From) INTEGERS(INSTALL_CAST, From)
    /* clang-format off */
    WHOLE_NUMBERS(INSTALL_CASTS_OF_WHOLE)
    REALS(INSTALL_CASTS_OF_FLOAT)
    INSTALL_CAST(F16, F32, )  INSTALL_CAST(F32, F16, )  INSTALL_CAST(F64, F16, )
    INSTALL_CAST(BF16, F32, ) INSTALL_CAST(F32, BF16, )
    INSTALL_CAST(F32, C64, )  INSTALL_CAST(F64, C128, ) INSTALL_CAST(C64, C128, )
    INSTALL_CAST(C128, C64, )
    /* clang-format on */
}
