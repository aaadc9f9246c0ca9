/* NumPy's .npy format, versions 1 to 3: a magic string, a Python dict, and the elements. */
#pragma once

#include "files/contents.h"

#define NPY_MAGIC "\x93NUMPY"
enum { NPY_MAGIC_BYTES = 6 };

/* A type as a header spells it: "'<f4'", or a list for records. */
typedef struct {
    const char *text;
    size_t length;
    bool utf8; /* otherwise Latin-1 */
} NpyDescr;

typedef struct {
    int version;
    NpyDescr descr;
    rst_dtype dtype; /* what is no number of ours is opaque, with a tag of 0 */
    bool fortran_order;
    int rank;
    int64_t shape[RST_MAX_RANK];
    const uint8_t *data;
    int64_t data_bytes;
} Npy;

/* The result points into `contents`. */
bool npy_read(Npy *npy, const Contents *contents, const char *path, rst_error *error);

/* The header for a tensor in C order, from malloc; NULL if that fails. `descr` is for opaque types.
 */
uint8_t *npy_header(const rst_tensor *tensor, const NpyDescr *descr, size_t *size);

/* The kinds of number that both formats have, as in '<f4'. */
typedef struct {
    char kind;
    rst_dtype dtype;
} NpyNumber;

extern const NpyNumber npy_numbers[]; /* ends with a kind of 0 */

/* '<' or '>'. */
static inline char npy_native_order(void) {
    return __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? '>' : '<';
}
