/* NumPy's .npy format, versions 1 to 3: a magic string, a Python dict, and the elements. */
#pragma once

#include "files/formats/format.h"

#define NPY_MAGIC "\x93NUMPY"
enum { NPY_MAGIC_BYTES = 6 };

/* A file, or a member of an archive. */
typedef struct {
    bool (*read)(void *context, void *bytes, int64_t size); /* goes on from the last */
    void *context;
    int64_t size;

    /* These are set. */
    int version;
    int64_t header_size;
} NpyFile;

/* Describes the entry, or says why it is foreign. */
bool npy_read(Entry *entry, NpyFile *file);

/* The header for a tensor in C order. */
const char *npy_header(Files *files, const rst_tensor *tensor, int64_t *size);

/* The kinds of number that both formats have, as in '<f4'. */
typedef struct {
    char kind;
    rst_dtype dtype;
} NpyNumber;

extern const NpyNumber npy_numbers[]; /* ends with a kind of 0 */
