/* A directory of tags in a TIFF file or a block of EXIF, for what libraries do not tell. */
#pragma once

#include "files/files.h"

typedef struct {
    bool is_big_endian, is_bigtiff;
} TagStyle;

typedef struct {
    int number;
    uint64_t count;
    uint64_t offset;      /* of its values; 0 if they are so few that the tag holds them */
    uint16_t first_short; /* in that case */
} Tag;

/* A directory starts with the number of its tags, which follow. */
static inline int64_t tag_count_bytes(TagStyle style) {
    return style.is_bigtiff ? 8 : 2;
}

/* A tag ends with a count and a value of this size each. */
static inline int64_t tag_value_bytes(TagStyle style) {
    return style.is_bigtiff ? 8 : 4;
}

static inline int64_t tag_bytes(TagStyle style) {
    return 4 + 2 * tag_value_bytes(style);
}

uint64_t tag_count(TagStyle style, const uint8_t *directory);
Tag tag_parse(TagStyle style, const uint8_t *bytes);

/* From a block that starts as a TIFF file does; 0 if it has none. */
int exif_orientation(const uint8_t *bytes, int64_t size);
