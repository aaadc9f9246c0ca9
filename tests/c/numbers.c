#include "numbers.h"

#include "base/element.h"

const rst_dtype numbers[NUMBER_KINDS] = {RST_BOOL,     RST_INT8,      RST_INT16,     RST_INT32,
                                         RST_INT64,    RST_UINT8,     RST_UINT16,    RST_UINT32,
                                         RST_UINT64,   RST_FLOAT16,   RST_FLOAT32,   RST_FLOAT64,
                                         RST_BFLOAT16, RST_COMPLEX64, RST_COMPLEX128};

Guarded awkward_elements(rst_dtype dtype, int64_t count) {
    Guarded elements = guarded_new(count * dtype_size(dtype));
    for (int64_t i = 0; i < count; i += random_in(1, 2)) {
        double value = (double)PICK(1, -1) *
                       ((double)(UINT64_C(1) << random_in(0, 63)) * (double)PICK(0, 1, 2) +
                        (double)random_in(-3, 3) / 2);
        uint8_t element[LARGEST_NUMBER];
        memcpy(element, &value, sizeof value);
        element_cast(element, RST_FLOAT64, dtype);
        memcpy(elements.data + i * dtype_size(dtype), element, dtype_size(dtype));
    }
    return elements;
}
