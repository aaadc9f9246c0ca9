/* Pages that follow each other and look alike are one tensor, as in tifffile. */
#include <stdlib.h>
#include <string.h>

#include "files/tiff.h"

#define READ_MODE "rmc" /* with no mapping, and with strips as the file has them */

enum {
    COMPRESSION_LIMIT = 1 << 16, /* a ratio above any that its codecs reach */
    LARGEST_STRIP = 4 << 20,     /* a larger one is decoded row by row */
};

typedef struct {
    uint32_t width, height;
    uint16_t samples, bits, format, planes;
} Look;

typedef struct {
    Look look;
    rst_dtype dtype;
    int64_t bytes, stored; /* as a tensor; in the file */
    int64_t offset;        /* of the tensor's bytes if the file has them as they are; otherwise 0 */
} Page;

static uint16_t short_field(TIFF *tiff, uint32_t tag) {
    uint16_t value = 0;
    TIFFGetFieldDefaulted(tiff, tag, &value);
    return value;
}

static uint32_t long_field(TIFF *tiff, uint32_t tag) {
    uint32_t value = 0;
    TIFFGetFieldDefaulted(tiff, tag, &value);
    return value;
}

#define tiff_fail(file, ...) file_fail((file)->files, (file)->path, __VA_ARGS__)

/* Also asks for RGB in place of a JPEG's own colours. */
static bool read_look(Tiff *file, Page *page) {
    TIFF *tiff = file->tiff;
    Look *look = &page->look;
    *look =
        (Look){long_field(tiff, TIFFTAG_IMAGEWIDTH),       long_field(tiff, TIFFTAG_IMAGELENGTH),
               short_field(tiff, TIFFTAG_SAMPLESPERPIXEL), short_field(tiff, TIFFTAG_BITSPERSAMPLE),
               short_field(tiff, TIFFTAG_SAMPLEFORMAT),    1};
    look->format = look->format == SAMPLEFORMAT_VOID ? SAMPLEFORMAT_UINT : look->format;
    look->planes =
        short_field(tiff, TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE ? look->samples : 1;
    const TiffType *type = tiff_types;
    while (type->dtype && (type->format != look->format || type->bits != look->bits))
        type++;
    if (!(page->dtype = type->dtype))
        return tiff_fail(file, "has samples of %d bits in format %d, which are not supported",
                         look->bits, look->format);
    if (long_field(tiff, TIFFTAG_IMAGEDEPTH) > 1)
        return tiff_fail(file, "has pages with a depth, which are not supported");
    page->bytes = rst_dtype_size(page->dtype);
    if (!measure(RST_DIMS(look->height, look->width, look->samples), &page->bytes) || !page->bytes)
        return tiff_fail(file, "is damaged: it has a page of %u x %u x %d", look->height,
                         look->width, look->samples);

    uint16_t across = 1, down = 1;
    if (short_field(tiff, TIFFTAG_PHOTOMETRIC) != PHOTOMETRIC_YCBCR)
        return true;
    if (short_field(tiff, TIFFTAG_COMPRESSION) == COMPRESSION_JPEG && look->planes == 1)
        return TIFFSetField(tiff, TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
    TIFFGetFieldDefaulted(tiff, TIFFTAG_YCBCRSUBSAMPLING, &across, &down);
    return (across == 1 && down == 1) ||
           tiff_fail(file, "has subsampled YCbCr, which is not supported");
}

static bool read_place(Tiff *file, Page *page) {
    TIFF *tiff = file->tiff;
    bool is_tiled = TIFFIsTiled(tiff),
         is_plain = short_field(tiff, TIFFTAG_COMPRESSION) == COMPRESSION_NONE;
    uint32_t count = is_tiled ? TIFFNumberOfTiles(tiff) : TIFFNumberOfStrips(tiff);
    uint64_t first = TIFFGetStrileOffset(tiff, 0), size = (uint64_t)file->source->size;
    bool is_run = is_plain && !is_tiled && page->look.bits >= 8 &&
                  short_field(tiff, TIFFTAG_FILLORDER) == FILLORDER_MSB2LSB;
    page->stored = 0;
    for (uint32_t i = 0; i < count; i++) {
        uint64_t offset = TIFFGetStrileOffset(tiff, i), bytes = TIFFGetStrileByteCount(tiff, i);
        if (!bytes)
            return tiff_fail(file,
                             "has a strip or a tile with no data; sparse files are not supported");
        if (offset > size || bytes > size - offset || bytes > size - (uint64_t)page->stored)
            return tiff_fail(file,
                             "is truncated or damaged: it has %" PRIu64
                             " bytes, but claims %" PRIu64 " at offset %" PRIu64,
                             size, bytes, offset);
        is_run &= offset == first + (uint64_t)page->stored;
        page->stored += (int64_t)bytes;
    }
    page->offset = is_run && page->stored == page->bytes ? (int64_t)first : 0;
    uint64_t claimed = (uint64_t)page->bytes / (page->look.bits < 8 ? 8 : 1),
             tile = is_tiled ? TIFFTileSize64(tiff) : 0;
    claimed = tile > claimed ? tile : claimed;
    return claimed / (is_plain ? 1 : COMPRESSION_LIMIT) <= (uint64_t)page->stored ||
           tiff_fail(file,
                     "is damaged: a page claims %" PRIu64 " bytes, which its %" PRId64
                     " cannot hold",
                     claimed, page->stored);
}

typedef struct {
    int64_t values[RST_MAX_RANK];
    int count;
} Shape;

/* The pages that will be one entry. */
typedef struct {
    Page first;
    int64_t index, count;
    int64_t *offsets;   /* NULL unless all lie as they are */
    Shape told;         /* by the description of the first; its count is -1 if that tells none */
    bool told_of_pages; /* rather than of elements */
} Series;

static void tell(Series *series, const char *text, const char *key, int64_t divisor) {
    const char *at = strstr(text, key);
    int64_t extent = at ? strtoll(at + strlen(key), NULL, 10) / divisor : 1;
    if (extent > 1)
        series->told.values[series->told.count++] = extent;
}

/* ImageJ and OME give the axes outside a page, the latter in an order of its choice. */
static void read_hyperstack(Series *series, const char *text) {
    const char *order = strstr(text, "<OME") ? strstr(text, "DimensionOrder=\"XY") : NULL;
    bool is_imagej = !strncmp(text, "ImageJ=", strlen("ImageJ="));
    if (!is_imagej && !(order && strspn(order += strlen("DimensionOrder=\"XY"), "ZCT") == 3))
        return;
    static const char *const axes[] = {"\nchannels=", "\nslices=", "\nframes="};
    series->told_of_pages = true;
    series->told.count = 0;
    for (int i = COUNT_OF(axes); i--;)
        tell(series, text, is_imagej ? axes[i] : phrase(" Size%c=\"", order[i]).text,
             !is_imagej && order[i] == 'C' ? series->first.look.samples : 1);
}

/* tifffile writes {"shape": [2, 3, 4]}. */
static void read_description(TIFF *tiff, Series *series) {
    char *text = NULL, *at;
    Shape *told = &series->told;
    told->count = -1;
    if (!TIFFGetField(tiff, TIFFTAG_IMAGEDESCRIPTION, &text) || !text)
        return;
    if (*text != '{' || !(at = strstr(text, "\"shape\":")) || !(at = strchr(at, '['))) {
        read_hyperstack(series, text);
        return;
    }
    for (told->count = 0, at++; *at != ']'; at += *at == ',') {
        if (told->count == RST_MAX_RANK ||
            (told->values[told->count++] = strtoll(at, &at, 10)) < 1) {
            told->count = -1;
            return;
        }
    }
}

static void prepend(Shape *shape, int64_t extent) {
    memmove(shape->values + 1, shape->values, (size_t)shape->count++ * sizeof extent);
    shape->values[0] = extent;
}

static Shape page_shape(const Look *look) {
    if (look->planes > 1)
        return (Shape){{look->planes, look->height, look->width}, 3};
    return (Shape){{look->height, look->width, look->samples}, look->samples > 1 ? 3 : 2};
}

/* The shape that the description gives to some pages, and how many; or else that of one. */
static int64_t told_shape(const Series *series, Shape *shape) {
    const Page *page = &series->first;
    Shape told = series->told_of_pages ? page_shape(&page->look) : series->told;
    for (int i = series->told_of_pages ? series->told.count : 0; i--;)
        prepend(&told, series->told.values[i]);
    int64_t bytes = rst_dtype_size(page->dtype);
    bool fits = told.count >= 0 && measure((rst_dims){told.values, told.count}, &bytes) &&
                bytes % page->bytes == 0;
    *shape = fits ? told : page_shape(&page->look);
    return fits ? bytes / page->bytes : 1;
}

static bool add_series(Archive *archive, Tiff *file, const Series *series) {
    const Page *page = &series->first;
    Shape shape;
    int64_t told = told_shape(series, &shape), count = series->count;
    /* A large stack may have tags for its first page only, which the others follow. A lone page may
     * have the description of the stack that it was taken from. */
    bool runs_on = count == 1 && told > 1 && series->offsets &&
                   archive->source->size - page->offset >= 2 * page->bytes;
    if (runs_on &&
        !source_has(archive->source, (uint64_t)page->offset + (uint64_t)(told * page->bytes),
                    "its stack"))
        return false;
    if (!runs_on && (count % told || (count > told && shape.count == RST_MAX_RANK)))
        shape = page_shape(&page->look), told = 1;
    if (count > told)
        prepend(&shape, count / told);

    bool is_swapped = TIFFIsByteSwapped(file->tiff);
    if (is_swapped && !series->offsets && page->look.format == SAMPLEFORMAT_COMPLEXIEEEFP)
        return tiff_fail(file, "has complex numbers in the other byte order, compressed or in "
                               "tiles, which is not supported");
    Entry *entry = archive_add(archive, phrase("%" PRId64, archive->count).text);
    if (!entry)
        return false;
    entry->packing = series->offsets ? ENTRY_PLAIN : ENTRY_PACKED;
    entry->offset = page->offset;
    entry->page_offsets = runs_on ? NULL : series->offsets;
    entry->page_bytes = page->bytes;
    entry->index = series->index;
    entry->count = count;
    entry->turns_native = true;
    return entry_describe(entry,
                          series->offsets ? type_in_order(page->dtype, TIFFIsBigEndian(file->tiff))
                                          : page->dtype,
                          (rst_dims){shape.values, shape.count}, false);
}

/* Frames that were written one by one stay together, though each has a description. */
static bool goes_on(const Series *series, const Series *next) {
    Shape unused;
    bool has_shape = next->told.count >= 0 && !next->told_of_pages;
    return series->count && !memcmp(&series->first.look, &next->first.look, sizeof(Look)) &&
           (!has_shape || (told_shape(series, &unused) == 1 && told_shape(next, &unused) == 1));
}

static bool append(Files *files, int64_t **list, int64_t count, int64_t value) {
    if ((*list = arena_grow(&files->arena, *list, count, sizeof value)))
        (*list)[count] = value;
    return *list != NULL;
}

/* The archive's state is the offset of each page's tags. Later thumbnails and masks are left out.
 */
static bool list_pages(Tiff *file, void *context) {
    Archive *archive = context;
    TIFF *tiff = file->tiff;
    Files *files = archive->files;
    Series series = {0};
    int64_t *directories = NULL, stored = 0;
    do {
        Page page;
        if (series.count &&
            long_field(tiff, TIFFTAG_SUBFILETYPE) & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK))
            continue;
        if (!read_look(file, &page) || !read_place(file, &page))
            return false;
        if ((stored += page.stored) > archive->source->size)
            return tiff_fail(file, "is damaged: its pages overlap");
        Series next = {.first = page, .index = series.index + series.count};
        read_description(tiff, &next);
        if (!goes_on(&series, &next)) {
            if (series.count && !add_series(archive, file, &series))
                return false;
            series = next;
        }
        if (!page.offset)
            series.offsets = NULL;
        else if ((series.offsets || !series.count) &&
                 !append(files, &series.offsets, series.count, page.offset))
            return false;
        if (!append(files, &directories, series.index + series.count++,
                    (int64_t)TIFFCurrentDirOffset(tiff)))
            return false;
    } while (!TIFFLastDirectory(tiff) &&
             (TIFFReadDirectory(tiff) || tiff_fail(file, "is damaged: a page cannot be read")));
    archive->state = directories;
    archive->variant = TIFFIsBigTIFF(tiff) ? "BigTIFF" : "TIFF";
    if (series.count && !add_series(archive, file, &series))
        return false;
    if (archive->count == 1)
        archive->entries[0]->name = NULL;
    return true;
}

bool tiff_list(Archive *archive) {
    return tiff_use(&(Tiff){.source = archive->source}, READ_MODE, list_pages, archive);
}

/* A page is decoded in bands: a row of tiles, a strip, or one row of a large strip. */
typedef struct {
    TIFF *tiff;
    Look look;
    bool is_tiled, by_rows;
    uint32_t width, height; /* of a block */
    int64_t pixel_bytes, block_row_bytes;
    uint8_t *block, *band;
} Decoder;

static void copy_row(const Decoder *decoder, uint8_t *dst, const uint8_t *src, int64_t bytes) {
    int bits = decoder->look.bits;
    if (bits >= 8)
        memcpy(dst, src, (size_t)bytes);
    for (int64_t i = 0; bits < 8 && i < bytes; i++)
        dst[i] = (uint8_t)(src[i * bits / 8] >> (8 - bits - i * bits % 8) & ((1 << bits) - 1));
}

static bool decode_band(const Decoder *decoder, uint16_t plane, uint32_t top, int64_t rows) {
    TIFF *tiff = decoder->tiff;
    int64_t width = decoder->look.width;
    for (int64_t left = 0; left < width; left += decoder->width) {
        tmsize_t count =
            decoder->is_tiled  ? TIFFReadTile(tiff, decoder->block, (uint32_t)left, top, 0, plane)
            : decoder->by_rows ? TIFFReadScanline(tiff, decoder->block, top, plane)
                               : TIFFReadEncodedStrip(tiff, TIFFComputeStrip(tiff, top, plane),
                                                      decoder->block, -1);
        if (count < (decoder->by_rows ? 0 : rows * decoder->block_row_bytes))
            return false;
        for (int64_t row = 0; row < rows; row++)
            copy_row(decoder, decoder->band + (row * width + left) * decoder->pixel_bytes,
                     decoder->block + row * decoder->block_row_bytes,
                     min64(decoder->width, width - left) * decoder->pixel_bytes);
    }
    return true;
}

static bool decode_page(Tiff *file, const Entry *entry, Store *store, int64_t offset) {
    TIFF *tiff = file->tiff;
    Page page;
    if (!read_look(file, &page) || page.bytes != entry->page_bytes)
        return false;
    Look look = page.look;
    Decoder decoder = {tiff, look, TIFFIsTiled(tiff), .width = look.width,
                       .pixel_bytes = look.samples / look.planes * rst_dtype_size(page.dtype)};
    decoder.by_rows = !decoder.is_tiled && TIFFStripSize64(tiff) > LARGEST_STRIP;
    decoder.width = decoder.is_tiled ? long_field(tiff, TIFFTAG_TILEWIDTH) : look.width;
    decoder.height = decoder.by_rows ? 1
                                     : long_field(tiff, decoder.is_tiled ? TIFFTAG_TILELENGTH
                                                                         : TIFFTAG_ROWSPERSTRIP);
    decoder.block_row_bytes = decoder.is_tiled ? TIFFTileRowSize(tiff) : TIFFScanlineSize(tiff);
    int64_t row_bytes = look.width * decoder.pixel_bytes,
            band_rows = min64(decoder.height, look.height);
    tmsize_t block_bytes = decoder.is_tiled  ? TIFFTileSize(tiff)
                           : decoder.by_rows ? TIFFScanlineSize(tiff)
                                             : TIFFStripSize(tiff);
    if (block_bytes < 1 || !decoder.width || !band_rows)
        return false;
    decoder.block = calloc((size_t)block_bytes, 1);
    decoder.band = malloc((size_t)(band_rows * row_bytes));
    bool ok = decoder.block && decoder.band;
    if (!ok)
        files_out_of_memory(file->files);
    for (uint16_t plane = 0; plane < look.planes; plane++) {
        for (int64_t top = 0, rows; ok && top < look.height;
             top += rows, offset += rows * row_bytes) {
            rows = min64(band_rows, look.height - top);
            ok = decode_band(&decoder, plane, (uint32_t)top, rows) &&
                 store_write(file->files, store, offset, decoder.band, rows * row_bytes);
        }
    }
    free(decoder.block);
    free(decoder.band);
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
    return tiff_use(&(Tiff){.source = entry->archive->source}, READ_MODE, decode_pages,
                    &(Unpacking){entry, store});
}
