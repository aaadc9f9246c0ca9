#include "support/numbers.h"

#include "base/numbers/element.h"

const rst_dtype numbers[NUMBER_KINDS] = {
    RST_BOOL,     RST_INT8,      RST_INT16,      RST_INT32,        RST_INT64,   RST_UINT8,
    RST_UINT16,   RST_UINT32,    RST_UINT64,     RST_FLOAT16,      RST_FLOAT32, RST_FLOAT64,
    RST_BFLOAT16, RST_COMPLEX64, RST_COMPLEX128, RST_FLOAT8_E4M3FN};

/* Bits that lie on a tie of some narrower type, or miss it only in their last place. Rounding them
 * twice gives another result than rounding once. */
static uint64_t near_a_tie(rst_dtype dtype) {
    if (dtype == RST_FLOAT64)
        return ((uint64_t)random_in(1023 - 26, 1023 + 16) << 52) +
               ((uint64_t)random_in(0, 7) << random_in(28, 49)) + (uint64_t)random_in(-1, 1);
    uint64_t top = UINT64_C(1) << random_in(25, 63);
    return (top + (top >> PICK(24, 53)) * PICK(1, 3) + random_in(-1, 1)) * PICK(1, -1);
}

Guarded awkward_elements(rst_dtype dtype, int64_t count) {
    Guarded elements = guarded_new(count * dtype_size(dtype));
    /* Kernels have a faster way for blocks in which all are small. */
    int64_t bits = PICK(63, 63, 7, 15, 30, 31, 50), sign = PICK(1, -1);
    for (int64_t i = 0; i < count; i += random_in(1, bits == 63 ? 2 : 1)) {
        double value = (double)PICK(1, sign) *
                       ((double)(UINT64_C(1) << random_in(0, bits)) * (double)PICK(0, 1, 2) +
                        (double)random_in(-3, 3) / 2);
        value =
            one_in(bits == 63 ? 20 : 200) ? value * (double)PICK(0, 1) * __builtin_inf() : value;
        uint8_t element[LARGEST_NUMBER];
        memcpy(element, &value, sizeof value);
        element_cast(element, RST_FLOAT64, dtype);
        if (dtype_size(dtype) == 8 && bits == 63 && one_in(4))
            memcpy(element, &(uint64_t){near_a_tie(dtype)}, 8);
        memcpy(elements.data + i * dtype_size(dtype), element, dtype_size(dtype));
    }
    return elements;
}
