#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "files/npy.h"

enum {
    ALIGNMENT = 64,
    LONGEST_PREFIX = 12,
    /* Room for everything but the type: the keys, the shape and the padding. */
    FIXED_BYTES = 256 + RST_MAX_RANK * sizeof "9223372036854775807, ",
};

/* The format has no code for bfloat16: like NumPy, we write it as two plain bytes. */
static size_t write_code(char *text, rst_dtype dtype) {
    const NpyNumber *number = npy_numbers;
    while (number->kind && dtype != number->dtype && dtype != RST_SWAPPED(number->dtype))
        number++;
    int size = (int)rst_dtype_size(dtype);
    bool little = (npy_native_order() == '<') == (dtype != RST_SWAPPED(dtype));
    return (size_t)sprintf(text, "'%c%c%d'",
                           size == 1 ? '|'
                           : little  ? '<'
                                     : '>',
                           number->kind ? number->kind : 'V', size);
}

static size_t write_dict(char *text, const rst_tensor *tensor, const NpyDescr *descr) {
    char *at = text + sprintf(text, "{'descr': ");
    if (descr)
        at = (char *)memcpy(at, descr->text, descr->length) + descr->length;
    else
        at += write_code(at, tensor->dtype);
    at += sprintf(at, ", 'fortran_order': False, 'shape': (");
    for (int i = 0; i < tensor->rank; i++)
        at += sprintf(at, "%s%" PRId64, i ? ", " : "", tensor->shape[i]);
    at += sprintf(at, "%s), }", tensor->rank == 1 ? "," : "");
    return (size_t)(at - text);
}

uint8_t *npy_header(const rst_tensor *tensor, const NpyDescr *descr, size_t *size) {
    uint8_t *header = malloc(FIXED_BYTES + (descr ? descr->length : 0));
    if (!header)
        return NULL;
    size_t length = write_dict((char *)header + LONGEST_PREFIX, tensor, descr);

    /* The lowest version that can hold it. */
    uint8_t version = descr && descr->utf8 ? 3 : length + ALIGNMENT > UINT16_MAX ? 2 : 1;
    size_t prefix = version == 1 ? 10 : LONGEST_PREFIX;
    *size = (prefix + length + ALIGNMENT) / ALIGNMENT * ALIGNMENT;
    memmove(header + prefix, header + LONGEST_PREFIX, length);
    memset(header + prefix + length, ' ', *size - prefix - length);
    header[*size - 1] = '\n';

    for (size_t i = 0; i < NPY_MAGIC_BYTES; i++)
        header[i] = (uint8_t)NPY_MAGIC[i];
    header[6] = version;
    header[7] = 0;
    for (size_t i = 8; i < prefix; i++)
        header[i] = (uint8_t)((*size - prefix) >> 8 * (i - 8));
    return header;
}
