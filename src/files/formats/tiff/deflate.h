/* libtiff stops inflating a strip or a tile when it has enough bytes, so it may never reach the
 * checksum, and damage goes unnoticed. This tests that checksum. */
#pragma once

#include "files/formats/tiff/page.h"

typedef struct {
    Tiff *file;
    uint16_t predictor;
    int64_t size, samples; /* of a sample; of a pixel in a block */
    int64_t row_bytes;
    uint8_t *row; /* room for two, which the caller provides and frees */
    unsigned long checksum;
} DeflateCheck;

/* For the current page. */
DeflateCheck deflate_check_new(Tiff *file, const PageLayout *layout, int64_t row_bytes);

/* Takes the next rows of a block, as libtiff gave them. */
void deflate_check_add(DeflateCheck *check, const uint8_t *rows, int64_t count);

typedef enum {
    DEFLATE_RIGHT,
    DEFLATE_SOUND, /* the stream is whole, but holds other bytes than those rows; most likely more
                    */
    DEFLATE_FAILED,
} DeflateVerdict;

/* At the end of the strip or tile with this number. Starts afresh for the next. */
DeflateVerdict deflate_check_end(DeflateCheck *check, uint32_t block);
