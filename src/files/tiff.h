/* libtiff, on our own files and with our own errors. */
#pragma once

#include <tiffio.h>

#include "files/format.h"

/* It has a source or an output. */
typedef struct Tiff {
    Source *source;
    Output *output;
    Files *files;
    const char *path;
    int64_t position;
    TIFF *tiff;
    struct Tiff *outer;
} Tiff;

/* Until it is closed, any error of libtiff's is the files'. The last opened is closed first,
 * whether this fails or not. */
bool tiff_open(Tiff *file, const char *mode);

/* Returns whether `ok` holds, and there has been no error. */
bool tiff_close(Tiff *file, bool ok);

typedef struct {
    rst_dtype dtype;
    uint16_t format, bits;
} TiffType;

extern const TiffType tiff_types[]; /* ends with a type of 0 */
