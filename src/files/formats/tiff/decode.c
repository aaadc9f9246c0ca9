/* Unpacking the pages that do not lie in the file as they are. */
#include <stdlib.h>
#include <string.h>

#include "files/formats/tiff/deflate.h"

enum {
    LARGEST_STRIP = 4 << 20, /* a larger one is decoded row by row */
    LARGEST_BAND = 16 << 20,
    OVERREAD = 2, /* by unpack_row */
};

/* A page is decoded in bands: some tiles side by side, a strip, or one row of a large strip. */
typedef struct {
    Tiff *file;
    PageLayout layout;
    bool is_tiled, by_rows, is_deflated;
    uint32_t width, height; /* of a block */
    int64_t pixel_bytes, block_row_bytes;
    int64_t band_width;
    uint8_t *block, *band;
    DeflateCheck check;
    bool knows_no_data;
    uint8_t no_data[LARGEST_SAMPLE];
} Decoder;

/* Samples that are not whole bytes start with their highest bit, in either byte order. */
static void unpack_row(const PageLayout *layout, uint8_t *dst, const uint8_t *src, int64_t bytes) {
    int bits = layout->bits;
    if (bits % 8 == 0) {
        memcpy(dst, src, (size_t)bytes);
        return;
    }
    for (int64_t done = 0, bit = 0; done < bytes; done += 1 + (bits > 8), bit += bits) {
        const uint8_t *at = src + (bit >> 3);
        uint32_t window = (uint32_t)at[0] << 24 | (uint32_t)at[1] << 16 | (uint32_t)at[2] << 8;
        uint16_t sample = (uint16_t)(window << (bit & 7) >> (32 - bits));
        if (bits > 8)
            memcpy(dst + done, &sample, sizeof sample);
        else
            dst[done] = (uint8_t)sample;
    }
}

static bool fill_row(Decoder *decoder, uint8_t *dst, int64_t bytes) {
    if (!decoder->knows_no_data &&
        !sparse_read_sample(decoder->file, decoder->layout.dtype, decoder->no_data))
        return false;
    decoder->knows_no_data = true;
    int64_t size = rst_dtype_size(decoder->layout.dtype);
    memcpy(dst, decoder->no_data, (size_t)size);
    for (int64_t done = size; done < bytes; done *= 2)
        memcpy(dst + done, dst, (size_t)min64(done, bytes - done));
    return true;
}

/* Returns the rows that it read, or -1. */
static int64_t read_block(const Decoder *decoder, uint32_t number, uint32_t top, uint16_t plane) {
    if (decoder->by_rows)
        return TIFFReadScanline(decoder->file->tiff, decoder->block, top, plane);
    tmsize_t bytes = (decoder->is_tiled ? TIFFReadEncodedTile : TIFFReadEncodedStrip)(
        decoder->file->tiff, number, decoder->block, -1);
    return bytes < 0 ? -1 : bytes / decoder->block_row_bytes;
}

static bool decode_block(Decoder *decoder, uint32_t number, uint32_t top, uint16_t plane,
                         int64_t rows) {
    TIFF *tiff = decoder->file->tiff;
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

typedef struct {
    uint16_t plane;
    int64_t top, left, rows, columns;
} TiffBand;

static bool decode_band(Decoder *decoder, TiffBand band) {
    TIFF *tiff = decoder->file->tiff;
    uint32_t top = (uint32_t)band.top;
    for (int64_t left = 0; left < band.columns; left += decoder->width) {
        uint32_t number = decoder->is_tiled ? TIFFComputeTile(tiff, (uint32_t)(band.left + left),
                                                              top, 0, band.plane)
                                            : TIFFComputeStrip(tiff, top, band.plane);
        bool is_left_out = !TIFFGetStrileByteCount(tiff, number);
        if (!is_left_out && !decode_block(decoder, number, top, band.plane, band.rows))
            return false;
        int64_t bytes = min64(decoder->width, band.columns - left) * decoder->pixel_bytes;
        for (int64_t row = 0; row < band.rows; row++) {
            uint8_t *dst = decoder->band + (row * band.columns + left) * decoder->pixel_bytes;
            if (!is_left_out)
                unpack_row(&decoder->layout, dst, decoder->block + row * decoder->block_row_bytes,
                           bytes);
            else if (!fill_row(decoder, dst, bytes))
                return false;
        }
    }
    return !decoder->file->files->error.status;
}

/* `offset` is that of the page. */
static bool store_band(const Decoder *decoder, TiffBand band, TemporaryStore *store,
                       int64_t offset) {
    const PageLayout *layout = &decoder->layout;
    int64_t runs = band.columns < layout->width ? band.rows : 1,
            bytes = band.rows / runs * band.columns * decoder->pixel_bytes;
    for (int64_t i = 0; i < runs; i++) {
        int64_t row = (int64_t)band.plane * layout->height + band.top + i;
        if (!store_write(decoder->file->files, store,
                         offset + (row * layout->width + band.left) * decoder->pixel_bytes,
                         decoder->band + i * bytes, bytes))
            return false;
    }
    return true;
}

/* The caller frees its buffers, even if it fails. */
static bool decoder_init(Decoder *decoder, Tiff *file, PageLayout layout) {
    TIFF *tiff = file->tiff;
    uint16_t compression = short_field(tiff, TIFFTAG_COMPRESSION);
    bool is_tiled = TIFFIsTiled(tiff), by_rows = !is_tiled && TIFFStripSize64(tiff) > LARGEST_STRIP;
    *decoder = (Decoder){
        file,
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
    int64_t column_bytes = min64(decoder->height, layout.height) * decoder->pixel_bytes;
    decoder->band_width = min64(
        max64(LARGEST_BAND / column_bytes / decoder->width, 1) * decoder->width, layout.width);
    decoder->block = calloc((size_t)block_bytes + OVERREAD, 1);
    decoder->band = malloc((size_t)(decoder->band_width * column_bytes));
    if (decoder->is_deflated) {
        decoder->check = deflate_check_new(file, &layout, decoder->block_row_bytes);
        decoder->check.row = calloc(2, (size_t)decoder->block_row_bytes);
    }
    return (decoder->block && decoder->band && (!decoder->is_deflated || decoder->check.row)) ||
           files_out_of_memory(file->files);
}

static bool decode_page(Tiff *file, const Entry *entry, TemporaryStore *store, int64_t offset) {
    PageLayout layout;
    if (!page_layout_read(file, &layout) || layout.bytes != entry->page_bytes)
        return false;
    Decoder decoder;
    bool ok = decoder_init(&decoder, file, layout);
    file->is_decoding = true;
    for (TiffBand band = {0}; band.plane < layout.planes; band.plane++) {
        for (band.top = 0; ok && band.top < layout.height; band.top += band.rows) {
            band.rows = min64(decoder.height, layout.height - band.top);
            for (band.left = 0; ok && band.left < layout.width; band.left += band.columns) {
                band.columns = min64(decoder.band_width, layout.width - band.left);
                ok = decode_band(&decoder, band) && store_band(&decoder, band, store, offset);
            }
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
    TemporaryStore *store;
} UnpackTarget;

static bool decode_pages(Tiff *file, void *context) {
    const UnpackTarget *unpacking = context;
    const Entry *entry = unpacking->entry;
    const int64_t *directories = entry->archive->state;
    for (int64_t i = 0; i < entry->count; i++)
        if (!TIFFSetSubDirectory(file->tiff, (uint64_t)directories[entry->index + i]) ||
            !decode_page(file, entry, unpacking->store, i * entry->page_bytes))
            return false;
    return true;
}

bool tiff_unpack(Entry *entry, TemporaryStore *store) {
    return tiff_use(&(Tiff){.source = entry->archive->source}, TIFF_READ_MODE, decode_pages,
                    &(UnpackTarget){entry, store});
}
