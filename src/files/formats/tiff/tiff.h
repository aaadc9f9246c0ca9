/* libtiff, on our own files and with our own errors. */
#pragma once

#include <tiffio.h>

#include "files/formats/format.h"

/* It has a source or an output. */
typedef struct {
    Source *source;
    AtomicFile *output;
    Files *files;
    const char *path;
    int64_t position;
    TIFF *tiff;
    bool is_listing, is_decoding; /* so that libtiff's warnings count: about tags, about pixels */
} Tiff;

/* Opens it, calls `work`, and closes it. An error of libtiff's meanwhile is a failure, unless it
 * is about a tag that does not matter. */
bool tiff_use(Tiff *file, const char *mode, bool (*work)(Tiff *file, void *context), void *context);

typedef struct {
    rst_dtype dtype;
    uint16_t format, bits;
} TiffType;

extern const TiffType tiff_types[]; /* ends with a type of 0 */
