#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "files/formats/numpy/npy.h"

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
    bool little = !type_is_big_endian(dtype);
    return (size_t)sprintf(text, "'%c%c%d'",
                           size == 1 ? '|'
                           : little  ? '<'
                                     : '>',
                           number->kind ? number->kind : 'V', size);
}

static size_t write_dict(char *text, const rst_tensor *tensor, const Opaque *opaque) {
    char *at = text + sprintf(text, "{'descr': ");
    if (opaque)
        at += sprintf(at, "%s", opaque->descr);
    else
        at += write_code(at, tensor->dtype);
    at += sprintf(at, ", 'fortran_order': False, 'shape': (");
    for (int i = 0; i < tensor->rank; i++)
        at += sprintf(at, "%s%" PRId64, i ? ", " : "", tensor->shape[i]);
    at += sprintf(at, "%s), }", tensor->rank == 1 ? "," : "");
    return (size_t)(at - text);
}

const char *npy_header(Files *files, const rst_tensor *tensor, int64_t *size) {
    const Opaque *opaque = type_opaque(files, tensor->dtype);
    char *header = malloc(FIXED_BYTES + (opaque ? strlen(opaque->descr) : 0));
    if (!header)
        return files_out_of_memory(files), NULL;
    size_t length = write_dict(header + LONGEST_PREFIX, tensor, opaque);

    /* The lowest version that can hold it. */
    int version = opaque && opaque->is_utf8 ? 3 : length + ALIGNMENT > UINT16_MAX ? 2 : 1;
    size_t prefix = version == 1 ? 10 : LONGEST_PREFIX;
    size_t total = (prefix + length + ALIGNMENT) / ALIGNMENT * ALIGNMENT;
    memmove(header + prefix, header + LONGEST_PREFIX, length);
    memset(header + prefix + length, ' ', total - prefix - length);
    header[total - 1] = '\n';

    sprintf(header, "%s%c", NPY_MAGIC, version); /* whose end is the minor version */
    for (size_t i = 8; i < prefix; i++)
        header[i] = (char)((total - prefix) >> 8 * (i - 8));
    const char *kept = arena_copy(&files->arena, header, *size = (int64_t)total, 1);
    free(header);
    return kept;
}

bool npy_lay_out(OutputFile *output_file) {
    output_file->header =
        npy_header(output_file->files, &output_file->items->tensor, &output_file->header_size);
    return output_file->header != NULL;
}
