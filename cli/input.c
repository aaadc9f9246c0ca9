#include "input.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define DIGITS "0123456789"
#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_" DIGITS

/* Extents with commas between them; none for rank 0. */
static Exit parse_shape(Npy *npy, const char *text, const char *operand) {
    for (char *end; *text; text = end + (*end == ',')) {
        errno = 0;
        int64_t extent = strtoll(text, &end, 10);
        if (end == text || extent < 0 || (*end && *end != ','))
            return report(EXIT_WRONG_CALL, "%s: a shape is written like 8,224,224,3", operand);
        if (errno)
            return report(EXIT_WRONG_CALL, "%s: an extent overflows the limit of 2^63 - 1",
                          operand);
        if (npy->rank == RST_MAX_RANK)
            return report(EXIT_WRONG_CALL, "%s: more axes than the limit of %d", operand,
                          RST_MAX_RANK);
        npy->shape[npy->rank++] = extent;
    }
    return EXIT_OK;
}

static Exit parse_source(Input *input, const char *text, const char *operand) {
    char type[16] = "";
    size_t length = strspn(text, NAME_CHARACTERS);
    if (text[length] == ':' && length < sizeof type)
        memcpy(type, text, length);
    if ((input->npy.dtype = rst_dtype_from_name(type)))
        return parse_shape(&input->npy, text + length + 1, operand);

    const char *rest = text + length + 1;
    if (*type && !rest[strspn(rest, DIGITS ",")] && access(text, F_OK) != 0)
        return report(EXIT_WRONG_CALL,
                      "%s: unknown type '%s'; there are: bool, int8 to int64, uint8 to uint64, "
                      "float16, bfloat16, float32, float64, complex64, complex128",
                      operand, type);
    input->path = text;
    return *text ? EXIT_OK : report(EXIT_WRONG_CALL, "'%s' names no file", operand);
}

Exit input_parse(Input *input, const char *operand) {
    size_t length = strspn(operand, DIGITS) ? 0 : strspn(operand, NAME_CHARACTERS);
    bool named = length && operand[length] == '=';
    if (!(input->name = named ? strndup(operand, length) : strdup("x")))
        return report_no_memory();
    return parse_source(input, named ? operand + length + 1 : operand, operand);
}

Exit input_load(Input *input) {
    rst_error error;
    Npy *npy = &input->npy;
    if (!contents_open(&input->contents, input->path, PTRDIFF_MAX, &error) ||
        !npy_read(npy, &input->contents, input->path, &error))
        return report_error(&error, NULL);
    int64_t stride = rst_dtype_size(npy->dtype);
    for (int i = 0; i < npy->rank; stride *= npy->shape[i++])
        input->strides[i] = stride;
    return EXIT_OK;
}

rst_tensor input_tensor(const Input *input) {
    const Npy *npy = &input->npy;
    return (rst_tensor){.data = (void *)npy->data,
                        .dtype = npy->dtype,
                        .rank = npy->rank,
                        .shape = npy->shape,
                        .strides = npy->fortran_order ? input->strides : NULL};
}

void input_close(Input *input) {
    free(input->name);
    contents_close(&input->contents);
}
