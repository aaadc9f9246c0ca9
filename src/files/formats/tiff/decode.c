/* Unpacking the pages that do not lie in the file as they are. */
#include <stdlib.h>
#include <string.h>

#include "files/formats/tiff/deflate.h"

enum { LARGEST_STRIP = 4 << 20 }; /* a larger one is decoded row by row */

/* A page is decoded in bands: a row of tiles, a strip, or one row of a large strip. */
typedef struct {
    TIFF *tiff;
    PageLayout layout;
    bool is_tiled, by_rows, is_deflated;
    uint32_t width, height; /* of a block */
    int64_t pixel_bytes, block_row_bytes;
    uint8_t *block, *band;
    DeflateCheck check;
} Decoder;

static void copy_row(const Decoder *decoder, uint8_t *dst, const uint8_t *src, int64_t bytes) {
    int bits = decoder->layout.bits;
    if (bits >= 8)
        memcpy(dst, src, (size_t)bytes);
    for (int64_t i = 0; bits < 8 && i < bytes; i++)
        dst[i] = (uint8_t)(src[i * bits / 8] >> (8 - bits - i * bits % 8) & ((1 << bits) - 1));
}

/* Returns the rows that it read, or -1. */
static int64_t read_block(const Decoder *decoder, uint32_t number, uint32_t top, uint16_t plane) {
    if (decoder->by_rows)
        return TIFFReadScanline(decoder->tiff, decoder->block, top, plane);
    tmsize_t bytes = (decoder->is_tiled ? TIFFReadEncodedTile : TIFFReadEncodedStrip)(
        decoder->tiff, number, decoder->block, -1);
    return bytes < 0 ? -1 : bytes / decoder->block_row_bytes;
}

static bool decode_block(Decoder *decoder, uint32_t left, uint32_t top, uint16_t plane,
                         int64_t rows) {
    TIFF *tiff = decoder->tiff;
    uint32_t number = decoder->is_tiled ? TIFFComputeTile(tiff, left, top, 0, plane)
                                        : TIFFComputeStrip(tiff, top, plane);
    int64_t count = read_block(decoder, number, top, plane);
    if (count < rows || !decoder->is_deflated)
        return count >= rows;
    deflate_check_add(&decoder->check, decoder->block, count);
    if (decoder->by_rows && top + 1 < decoder->layout.height &&
        TIFFComputeStrip(tiff, top + 1, plane) == number)
        return true;
    DeflateVerdict verdict = deflate_check_end(&decoder->check, number);
#ifdef TIFFTAG_DEFLATE_SUBCODEC
    /* Of a stream that is too long, libdeflate may leave out the last bytes that are wanted. */
    if (verdict == DEFLATE_SOUND && !decoder->by_rows)
        return TIFFSetField(tiff, TIFFTAG_DEFLATE_SUBCODEC, DEFLATE_SUBCODEC_ZLIB) &&
               read_block(decoder, number, top, plane) >= rows;
#endif
    return verdict != DEFLATE_FAILED;
}

static bool decode_band(Decoder *decoder, uint16_t plane, uint32_t top, int64_t rows) {
    int64_t width = decoder->layout.width;
    for (int64_t left = 0; left < width; left += decoder->width) {
        if (!decode_block(decoder, (uint32_t)left, top, plane, rows))
            return false;
        for (int64_t row = 0; row < rows; row++)
            copy_row(decoder, decoder->band + (row * width + left) * decoder->pixel_bytes,
                     decoder->block + row * decoder->block_row_bytes,
                     min64(decoder->width, width - left) * decoder->pixel_bytes);
    }
    return true;
}

/* The caller frees its buffers, even if it fails. */
static bool decoder_init(Decoder *decoder, Tiff *file, PageLayout layout) {
    TIFF *tiff = file->tiff;
    uint16_t compression = short_field(tiff, TIFFTAG_COMPRESSION);
    bool is_tiled = TIFFIsTiled(tiff), by_rows = !is_tiled && TIFFStripSize64(tiff) > LARGEST_STRIP;
    *decoder = (Decoder){
        tiff,
        layout,
        is_tiled,
        by_rows,
        compression == COMPRESSION_ADOBE_DEFLATE || compression == COMPRESSION_DEFLATE,
        is_tiled ? long_field(tiff, TIFFTAG_TILEWIDTH) : layout.width,
        by_rows ? 1 : long_field(tiff, is_tiled ? TIFFTAG_TILELENGTH : TIFFTAG_ROWSPERSTRIP),
        layout.samples / layout.planes * rst_dtype_size(layout.dtype),
        .block_row_bytes = is_tiled ? TIFFTileRowSize(tiff) : TIFFScanlineSize(tiff),
    };
    tmsize_t block_bytes = is_tiled  ? TIFFTileSize(tiff)
                           : by_rows ? TIFFScanlineSize(tiff)
                                     : TIFFStripSize(tiff);
    if (block_bytes < 1 || decoder->block_row_bytes < 1 || !decoder->width || !decoder->height)
        return false;
    decoder->block = calloc((size_t)block_bytes, 1);
    decoder->band = malloc(
        (size_t)(min64(decoder->height, layout.height) * layout.width * decoder->pixel_bytes));
    if (decoder->is_deflated) {
        decoder->check = deflate_check_new(file, &layout, decoder->block_row_bytes);
        decoder->check.row = calloc(2, (size_t)decoder->block_row_bytes);
    }
    return (decoder->block && decoder->band && (!decoder->is_deflated || decoder->check.row)) ||
           files_out_of_memory(file->files);
}

static bool decode_page(Tiff *file, const Entry *entry, Store *store, int64_t offset) {
    PageLayout layout;
    if (!page_layout_read(file, &layout) || layout.bytes != entry->page_bytes)
        return false;
    Decoder decoder;
    bool ok = decoder_init(&decoder, file, layout);
    int64_t row_bytes = layout.width * decoder.pixel_bytes;
    file->is_decoding = true;
    for (uint16_t plane = 0; plane < layout.planes; plane++) {
        for (int64_t top = 0, rows; ok && top < layout.height;
             top += rows, offset += rows * row_bytes) {
            rows = min64(decoder.height, layout.height - top);
            ok = decode_band(&decoder, plane, (uint32_t)top, rows) && !file->files->error.status &&
                 store_write(file->files, store, offset, decoder.band, rows * row_bytes);
        }
    }
    file->is_decoding = false;
    free(decoder.block);
    free(decoder.band);
    free(decoder.check.row);
    return ok;
}

typedef struct {
    const Entry *entry;
    Store *store;
} Unpacking;

static bool decode_pages(Tiff *file, void *context) {
    const Unpacking *unpacking = context;
    const Entry *entry = unpacking->entry;
    const int64_t *directories = entry->archive->state;
    for (int64_t i = 0; i < entry->count; i++)
        if (!TIFFSetSubDirectory(file->tiff, (uint64_t)directories[entry->index + i]) ||
            !decode_page(file, entry, unpacking->store, i * entry->page_bytes))
            return false;
    return true;
}

bool tiff_unpack(Entry *entry, Store *store) {
    return tiff_use(&(Tiff){.source = entry->archive->source}, TIFF_READ_MODE, decode_pages,
                    &(Unpacking){entry, store});
}
