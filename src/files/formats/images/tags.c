#include "files/formats/images/tags.h"

#include "files/formats/bytes.h"

enum { HEADER_BYTES = 8, ORIENTATION = 274 };

uint64_t tag_count(TagStyle style, const uint8_t *directory) {
    return integer_at(directory, tag_count_bytes(style), style.is_big_endian);
}

Tag tag_parse(TagStyle style, const uint8_t *bytes) {
    static const uint8_t sizes[] = {1, 1, 1, 2, 4, 8, 1, 1, 2, 4, 8, 4, 8, 4, 1, 1, 8, 8, 8};
    bool is_big = style.is_big_endian;
    int64_t word = tag_value_bytes(style);
    uint64_t type = integer_at(bytes + 2, 2, is_big), count = integer_at(bytes + 4, word, is_big);
    const uint8_t *value = bytes + 4 + word;
    bool is_inline = count <= (uint64_t)word / sizes[type < sizeof sizes ? type : 0];
    return (Tag){(int)integer_at(bytes, 2, is_big), count,
                 is_inline ? 0 : integer_at(value, word, is_big),
                 (uint16_t)integer_at(value, 2, is_big)};
}

int exif_orientation(const uint8_t *bytes, int64_t size) {
    if (size < HEADER_BYTES)
        return 0;
    TagStyle style = {.is_big_endian = *bytes == 'M'};
    int64_t at = (int64_t)integer_at(bytes + 4, 4, style.is_big_endian) + tag_count_bytes(style);
    uint64_t left = at <= size ? tag_count(style, bytes + at - tag_count_bytes(style)) : 0;
    for (; left && at + tag_bytes(style) <= size; left--, at += tag_bytes(style)) {
        Tag tag = tag_parse(style, bytes + at);
        if (tag.number == ORIENTATION && !tag.offset)
            return tag.first_short;
    }
    return 0;
}
