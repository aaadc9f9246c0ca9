#include "base/dtype.h"

#include <string.h>

/* In the order of Number. */
static const struct {
    rst_dtype dtype;
    const char *name;
} numbers[] = {
    {RST_BOOL, "bool"},         {RST_INT8, "int8"},           {RST_INT16, "int16"},
    {RST_INT32, "int32"},       {RST_INT64, "int64"},         {RST_UINT8, "uint8"},
    {RST_UINT16, "uint16"},     {RST_UINT32, "uint32"},       {RST_UINT64, "uint64"},
    {RST_FLOAT16, "float16"},   {RST_FLOAT32, "float32"},     {RST_FLOAT64, "float64"},
    {RST_BFLOAT16, "bfloat16"}, {RST_COMPLEX64, "complex64"}, {RST_COMPLEX128, "complex128"},
};

static unsigned opaque_tag(rst_dtype dtype) {
    return (uint16_t)(dtype >> 16);
}

static bool is_opaque(rst_dtype dtype) {
    return dtype_size(dtype) > 0 && dtype == RST_OPAQUE(dtype_size(dtype), opaque_tag(dtype));
}

int64_t rst_dtype_size(rst_dtype dtype) {
    return dtype_size(dtype);
}

const char *rst_dtype_name(rst_dtype dtype) {
    rst_dtype number = dtype_size(dtype) > 1 ? dtype_native(dtype) : dtype;
    for (int i = 0; i < COUNT_OF(numbers); i++)
        if (numbers[i].dtype == number)
            return numbers[i].name;
    return is_opaque(dtype) ? "opaque" : NULL;
}

rst_dtype rst_dtype_from_name(const char *name) {
    for (int i = 0; name && i < COUNT_OF(numbers); i++)
        if (strcmp(numbers[i].name, name) == 0)
            return numbers[i].dtype;
    return 0;
}

Number dtype_number(rst_dtype dtype) {
    Number number = NUMBER_BOOL;
    while (number < NUMBER_KINDS && numbers[number].dtype != dtype_native(dtype))
        number++;
    return number;
}

int64_t dtype_word_size(rst_dtype dtype) {
    return dtype_size(dtype) >> (dtype_family(dtype) == FAMILY_COMPLEX);
}

Phrase dtype_text(rst_dtype dtype) {
    const char *name = rst_dtype_name(dtype);
    if (!name)
        return phrase("0x%" PRIx64, dtype);
    if (is_opaque(dtype))
        return phrase("opaque (%" PRId64 " byte%s, tag %u)", dtype_size(dtype),
                      plural(dtype_size(dtype)), opaque_tag(dtype));
    return phrase("%s%s", dtype == dtype_native(dtype) ? "" : "byte-swapped ", name);
}
