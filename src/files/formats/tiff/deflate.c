/* Inflating again would take longer than libtiff does. So the rows are turned back into the bytes
 * that were deflated, and only a block whose checksum is not that of those is inflated again. */
#include "files/formats/tiff/deflate.h"

#include <string.h>
#include <zlib.h>

#include "files/formats/bytes.h"

enum { BLOCK = 16 << 10, CHECKSUM_BYTES = 4, NO_BYTES_YET = 1 };

DeflateCheck deflate_check_new(Tiff *file, const PageLayout *layout, int64_t row_bytes) {
    return (DeflateCheck){file,
                          short_field(file->tiff, TIFFTAG_PREDICTOR),
                          max64(layout->bits / 8, 1),
                          layout->samples / layout->planes,
                          row_bytes,
                          NULL,
                          NO_BYTES_YET};
}

/* Each sample becomes its difference from the one `lag` bytes before it. */
#define DEFINE_DIFFERENCE(name, SafetensorsType)                                                   \
    static void name(uint8_t *restrict dst, const uint8_t *restrict src, int64_t bytes,            \
                     int64_t lag) {                                                                \
        memcpy(dst, src, (size_t)min64(lag, bytes));                                               \
        for (int64_t i = lag; i < bytes; i += (int64_t)sizeof(SafetensorsType)) {                  \
            SafetensorsType value, before;                                                         \
            memcpy(&value, src + i, sizeof value);                                                 \
            memcpy(&before, src + i - lag, sizeof before);                                         \
            value = (SafetensorsType)(value - before);                                             \
            memcpy(dst + i, &value, sizeof value);                                                 \
        }                                                                                          \
    }
DEFINE_DIFFERENCE(difference_8, uint8_t)
DEFINE_DIFFERENCE(difference_16, uint16_t)
DEFINE_DIFFERENCE(difference_32, uint32_t)
DEFINE_DIFFERENCE(difference_64, uint64_t)

/* The predictor for floats has the most significant byte of every sample first, and so on. */
static void restore_floats(const DeflateCheck *check, const uint8_t *row) {
    int64_t size = check->size, count = check->row_bytes / size;
    uint8_t *planes = check->row + check->row_bytes;
    for (int64_t byte = 0; byte < size; byte++) {
        const uint8_t *src =
            row + (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? byte : size - 1 - byte);
        for (int64_t i = 0; i < count; i++)
            planes[byte * count + i] = src[i * size];
    }
    difference_8(check->row, planes, check->row_bytes, check->samples);
}

static const uint8_t *restore_row(const DeflateCheck *check, const uint8_t *row) {
    int64_t size = check->size, bytes = check->row_bytes;
    bool is_swapped = size > 1 && TIFFIsByteSwapped(check->file->tiff);
    if (check->predictor == PREDICTOR_FLOATINGPOINT)
        return restore_floats(check, row), check->row;
    if (check->predictor == PREDICTOR_HORIZONTAL)
        (size == 1   ? difference_8
         : size == 2 ? difference_16
         : size == 4 ? difference_32
                     : difference_64)(check->row, row, bytes, check->samples * size);
    else if (is_swapped)
        memcpy(check->row, row, (size_t)bytes);
    else
        return row;
    if (is_swapped && size == 2)
        TIFFSwabArrayOfShort((void *)check->row, (tmsize_t)(bytes / size));
    if (is_swapped && size == 4)
        TIFFSwabArrayOfLong((void *)check->row, (tmsize_t)(bytes / size));
    if (is_swapped && size == 8)
        TIFFSwabArrayOfLong8((void *)check->row, (tmsize_t)(bytes / size));
    return check->row;
}

void deflate_check_add(DeflateCheck *check, const uint8_t *rows, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        check->checksum =
            adler32_z(check->checksum, restore_row(check, rows + i * check->row_bytes),
                      (size_t)check->row_bytes);
}

static bool read_stored(Tiff *file, int64_t offset, uint8_t *bytes, int64_t size) {
    if (!source_read(file->source, offset, bytes, size))
        return false;
    if (short_field(file->tiff, TIFFTAG_FILLORDER) == FILLORDER_LSB2MSB)
        TIFFReverseBits(bytes, (tmsize_t)size);
    return true;
}

static bool inflates(Tiff *file, int64_t offset, int64_t end) {
    uint8_t input[BLOCK], output[BLOCK];
    z_stream stream = {0};
    int status = inflateInit(&stream);
    while (status == Z_OK) {
        int64_t size = stream.avail_in ? 0 : min64(end - offset, BLOCK);
        if (size && !read_stored(file, offset, stream.next_in = input, size))
            break;
        offset += size;
        stream.avail_in += (uInt)size;
        stream.next_out = output;
        stream.avail_out = BLOCK;
        status = inflate(&stream, Z_NO_FLUSH);
    }
    if (status == Z_MEM_ERROR)
        files_out_of_memory(file->files);
    else if (status != Z_STREAM_END)
        tiff_fail(
            file, "is damaged: the deflated strip or tile that ends at offset %" PRId64 " %s%s",
            end, stream.msg ? "has an error: " : "has no checksum", stream.msg ? stream.msg : "");
    inflateEnd(&stream);
    return status == Z_STREAM_END;
}

DeflateVerdict deflate_check_end(DeflateCheck *check, uint32_t block) {
    TIFF *tiff = check->file->tiff;
    int64_t offset = (int64_t)TIFFGetStrileOffset(tiff, block),
            end = offset + (int64_t)TIFFGetStrileByteCount(tiff, block);
    uint8_t stored[CHECKSUM_BYTES];
    if (!read_stored(check->file, max64(end - CHECKSUM_BYTES, 0), stored, CHECKSUM_BYTES))
        return DEFLATE_FAILED;
    uint64_t wanted = integer_at(stored, CHECKSUM_BYTES, true), found = check->checksum;
    check->checksum = NO_BYTES_YET;
    return found == wanted                      ? DEFLATE_RIGHT
           : inflates(check->file, offset, end) ? DEFLATE_SOUND
                                                : DEFLATE_FAILED;
}
