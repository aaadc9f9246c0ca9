/* libtiff, on our own files and with our own errors. */
#pragma once

#include <setjmp.h>
#include <tiffio.h>

#include "files/formats/format.h"

/* It has a source or an output. */
typedef struct {
    Source *source;
    Output *output;
    Files *files;
    const char *path;
    int64_t position;
    TIFF *tiff;
    bool is_decoding; /* pixels, so that libtiff's warnings count */
    jmp_buf escape;
} Tiff;

/* Opens it, calls `work`, and closes it. Any error of libtiff's meanwhile is a failure. */
bool tiff_use(Tiff *file, const char *mode, bool (*work)(Tiff *file, void *context), void *context);

typedef struct {
    rst_dtype dtype;
    uint16_t format, bits;
} TiffType;

extern const TiffType tiff_types[]; /* ends with a type of 0 */
