#include "base/numbers/dtype.h"

#include <string.h>

/* In the order of Number, and the 8-bit floats in that of their tags. */
static const struct {
    rst_dtype dtype;
    const char *name;
} numbers[] = {
    {RST_BOOL, "bool"},
    {RST_INT8, "int8"},
    {RST_INT16, "int16"},
    {RST_INT32, "int32"},
    {RST_INT64, "int64"},
    {RST_UINT8, "uint8"},
    {RST_UINT16, "uint16"},
    {RST_UINT32, "uint32"},
    {RST_UINT64, "uint64"},
    {RST_FLOAT16, "float16"},
    {RST_FLOAT32, "float32"},
    {RST_FLOAT64, "float64"},
    {RST_BFLOAT16, "bfloat16"},
    {RST_COMPLEX64, "complex64"},
    {RST_COMPLEX128, "complex128"},
    {RST_FLOAT8_E4M3FN, "float8_e4m3fn"},
    {RST_FLOAT8_E5M2, "float8_e5m2"},
    {RST_FLOAT8_E4M3FNUZ, "float8_e4m3fnuz"},
    {RST_FLOAT8_E5M2FNUZ, "float8_e5m2fnuz"},
    {RST_FLOAT8_E8M0FNU, "float8_e8m0fnu"},
    {RST_FLOAT8_E4M3B11FNUZ, "float8_e4m3b11fnuz"},
    {RST_FLOAT8_E4M3, "float8_e4m3"},
    {RST_FLOAT8_E3M4, "float8_e3m4"},
};

static const Float8Format formats[] = {
    {3, 7, 0x7E, 0x7F, 0x7F},  {2, 15, 0x7B, 0x7C, 0x7E},  {3, 8, 0x7F, 0x80, 0x80},
    {2, 16, 0x7F, 0x80, 0x80}, {0, 127, 0xFE, 0xFF, 0xFF}, {3, 11, 0x7F, 0x80, 0x80},
    {3, 7, 0x77, 0x78, 0x7C},  {4, 3, 0x6F, 0x70, 0x78},
};

static unsigned dtype_tag(rst_dtype dtype) {
    return (uint16_t)(dtype >> 16);
}

static bool is_opaque(rst_dtype dtype) {
    return dtype_size(dtype) > 0 && dtype == RST_OPAQUE(dtype_size(dtype), dtype_tag(dtype));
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
    int row = 0;
    while (row < COUNT_OF(numbers) && numbers[row].dtype != dtype_native(dtype))
        row++;
    return row == COUNT_OF(numbers) ? NUMBER_KINDS : row < NUMBER_F8 ? (Number)row : NUMBER_F8;
}

const Float8Format *dtype_float8_format(rst_dtype dtype) {
    return &formats[dtype_tag(dtype)];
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
                      plural(dtype_size(dtype)), dtype_tag(dtype));
    return phrase("%s%s", dtype == dtype_native(dtype) ? "" : "byte-swapped ", name);
}
