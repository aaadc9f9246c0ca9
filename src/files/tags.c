#include "files/tags.h"

enum { HEADER_BYTES = 8, ORIENTATION = 274 };

static uint64_t integer_at(TagStyle style, const uint8_t *bytes, int64_t size) {
    uint64_t value = 0;
    for (int64_t i = 0; i < size; i++)
        value = value << 8 | bytes[style.is_big_endian ? i : size - 1 - i];
    return value;
}

uint64_t tag_count(TagStyle style, const uint8_t *directory) {
    return integer_at(style, directory, tag_count_bytes(style));
}

Tag tag_parse(TagStyle style, const uint8_t *bytes) {
    static const uint8_t sizes[] = {1, 1, 1, 2, 4, 8, 1, 1, 2, 4, 8, 4, 8, 4, 1, 1, 8, 8, 8};
    int64_t word = style.is_bigtiff ? 8 : 4;
    uint64_t type = integer_at(style, bytes + 2, 2), count = integer_at(style, bytes + 4, word);
    const uint8_t *value = bytes + 4 + word;
    bool is_inline = count <= (uint64_t)word / sizes[type < sizeof sizes ? type : 0];
    return (Tag){(int)integer_at(style, bytes, 2), count,
                 is_inline ? 0 : integer_at(style, value, word),
                 (uint16_t)integer_at(style, value, 2)};
}

int exif_orientation(const uint8_t *bytes, int64_t size) {
    if (size < HEADER_BYTES)
        return 0;
    TagStyle style = {.is_big_endian = *bytes == 'M'};
    int64_t at = (int64_t)integer_at(style, bytes + 4, 4) + tag_count_bytes(style);
    uint64_t left = at <= size ? tag_count(style, bytes + at - tag_count_bytes(style)) : 0;
    for (; left && at + tag_bytes(style) <= size; left--, at += tag_bytes(style)) {
        Tag tag = tag_parse(style, bytes + at);
        if (tag.number == ORIENTATION && !tag.offset)
            return tag.first_short;
    }
    return 0;
}
