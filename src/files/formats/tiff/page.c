#include "files/formats/tiff/page.h"

#include <string.h>

#include "files/formats/images/tags.h"

enum {
    COMPRESSION_LIMIT = 1 << 16, /* a ratio above any that its codecs reach */
    METAMORPH_UIC2 = 33629,      /* a tag with a value for each plane */
    GDAL_NO_DATA = 42113,
};

uint16_t short_field(TIFF *tiff, uint32_t tag) {
    uint16_t value = 0;
    TIFFGetFieldDefaulted(tiff, tag, &value);
    return value;
}

uint32_t long_field(TIFF *tiff, uint32_t tag) {
    uint32_t value = 0;
    TIFFGetFieldDefaulted(tiff, tag, &value);
    return value;
}

static bool decodes_to_rgb(TIFF *tiff, const PageLayout *layout) {
    return short_field(tiff, TIFFTAG_PHOTOMETRIC) == PHOTOMETRIC_YCBCR &&
           short_field(tiff, TIFFTAG_COMPRESSION) == COMPRESSION_JPEG && layout->planes == 1;
}

bool page_layout_read(Tiff *file, PageLayout *layout) {
    TIFF *tiff = file->tiff;
    *layout = (PageLayout){.width = long_field(tiff, TIFFTAG_IMAGEWIDTH),
                           .height = long_field(tiff, TIFFTAG_IMAGELENGTH),
                           .samples = short_field(tiff, TIFFTAG_SAMPLESPERPIXEL),
                           .bits = short_field(tiff, TIFFTAG_BITSPERSAMPLE),
                           .format = short_field(tiff, TIFFTAG_SAMPLEFORMAT)};
    layout->format = layout->format == SAMPLEFORMAT_VOID ? SAMPLEFORMAT_UINT : layout->format;
    layout->planes =
        short_field(tiff, TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE ? layout->samples : 1;
    bool is_packed = layout->format == SAMPLEFORMAT_UINT && layout->bits > 1 && layout->bits < 16;
    int bits = is_packed ? 8 * (int)ceil_div(layout->bits, 8) : layout->bits;
    const TiffType *type = tiff_types;
    while (type->dtype && (type->format != layout->format || type->bits != bits))
        type++;
    if (!(layout->dtype = type->dtype))
        return tiff_fail(file, "has samples of %d bits in format %d, which are not supported",
                         layout->bits, layout->format);
    if (long_field(tiff, TIFFTAG_IMAGEDEPTH) > 1)
        return tiff_fail(file, "has pages with a depth, which are not supported");
    layout->bytes = rst_dtype_size(layout->dtype);
    if (!measure(RST_DIMS(layout->height, layout->width, layout->samples), &layout->bytes) ||
        !layout->bytes)
        return tiff_fail(file, "is damaged: it has a page of %u x %u x %d", layout->height,
                         layout->width, layout->samples);

    uint16_t across = 1, down = 1;
    if (decodes_to_rgb(tiff, layout))
        return TIFFSetField(tiff, TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
    if (short_field(tiff, TIFFTAG_PHOTOMETRIC) == PHOTOMETRIC_YCBCR)
        TIFFGetFieldDefaulted(tiff, TIFFTAG_YCBCRSUBSAMPLING, &across, &down);
    return (across == 1 && down == 1) ||
           tiff_fail(file, "has subsampled YCbCr, which is not supported");
}

bool page_layouts_are_equal(const PageLayout *a, const PageLayout *b) {
    return a->dtype == b->dtype && a->width == b->width && a->height == b->height &&
           a->samples == b->samples && a->bits == b->bits && a->planes == b->planes;
}

/* Adds the bytes that it has in the file to `*total`, and one for each block that is left out. */
static bool read_place(Tiff *file, Page *page, int64_t *total) {
    TIFF *tiff = file->tiff;
    const PageLayout *layout = page->layout;
    bool is_tiled = TIFFIsTiled(tiff),
         is_plain = short_field(tiff, TIFFTAG_COMPRESSION) == COMPRESSION_NONE;
    uint32_t count = is_tiled ? TIFFNumberOfTiles(tiff) : TIFFNumberOfStrips(tiff);
    uint64_t first = TIFFGetStrileOffset(tiff, 0), size = (uint64_t)file->source->size, stored = 0;
    bool is_run = is_plain && !is_tiled && layout->bits % 8 == 0 &&
                  short_field(tiff, TIFFTAG_FILLORDER) == FILLORDER_MSB2LSB;
    uint64_t left_out = 0, block = is_tiled ? TIFFTileSize64(tiff) : TIFFStripSize64(tiff);
    page->start = INT64_MAX;
    for (uint32_t i = 0; i < count; i++) {
        uint64_t offset = TIFFGetStrileOffset(tiff, i), bytes = TIFFGetStrileByteCount(tiff, i);
        if (!bytes) {
            if (!left_out++ && !sparse_check(file, page, count, block))
                return false;
            if (offset && i + 1 < count && TIFFGetStrileOffset(tiff, i + 1) > offset)
                tiff_warn(file, "may be damaged: a strip or a tile has a place but no size, and "
                                "is taken as left out");
            continue;
        }
        if (!offset || offset > size || bytes > size - offset || bytes > size - stored)
            return tiff_fail(file,
                             "is truncated or damaged: it has %" PRIu64
                             " bytes, but claims %" PRIu64 " at offset %" PRIu64,
                             size, bytes, offset);
        is_run &= offset == first + stored;
        stored += bytes;
        page->start = min64(page->start, (int64_t)offset);
        page->end = max64(page->end, (int64_t)(offset + bytes));
    }
    page->offset = is_run && !left_out && stored == (uint64_t)layout->bytes ? (int64_t)first : 0;
    uint64_t claimed = (uint64_t)(layout->bits % 8 ? layout->bytes / rst_dtype_size(layout->dtype) /
                                                         8 * layout->bits
                                                   : layout->bytes);
    claimed -= claimed < left_out * block ? claimed : left_out * block;
    claimed = is_tiled && !left_out && block > claimed ? block : claimed;
    if (claimed / (is_plain ? 1 : COMPRESSION_LIMIT) > stored)
        return tiff_fail(
            file, "is damaged: a page claims %" PRIu64 " bytes, which its %" PRIu64 " cannot hold",
            claimed, stored);
    return (*total += (int64_t)(stored + left_out)) <= file->source->size ||
           tiff_fail(file, "is damaged: its pages overlap");
}

/* ---- Colours */

static uint16_t read_model(TIFF *tiff, const PageLayout *layout) {
    uint16_t model, inks = INKSET_CMYK, compression = short_field(tiff, TIFFTAG_COMPRESSION);
    bool is_fax = compression >= COMPRESSION_CCITTRLE && compression <= COMPRESSION_CCITTFAX4;
    if (!TIFFGetField(tiff, TIFFTAG_PHOTOMETRIC, &model))
        model = is_fax ? COLOURS_WHITE_IS_ZERO : COLOURS_RGB;
    if (model == COLOURS_RGB || decodes_to_rgb(tiff, layout))
        return layout->samples < 3 ? COLOURS_GREY : COLOURS_RGB;
    TIFFGetField(tiff, TIFFTAG_INKSET, &inks);
    return (model == COLOURS_CMYK && (inks != INKSET_CMYK || layout->samples < 4)) ||
                   (model == COLOURS_LAB && layout->samples < 3)
               ? COLOURS_OTHER
               : model;
}

/* Without its palette. */
static Colours read_colours(Tiff *file, const PageLayout *layout) {
    Colours colours = {file->path,   layout->dtype,   read_model(file->tiff, layout),
                       layout->bits, layout->samples, .is_planar = layout->planes > 1};
    int own = colours.model == COLOURS_CMYK                                  ? 4
              : colours.model == COLOURS_RGB || colours.model == COLOURS_LAB ? 3
                                                                             : 1;
    colours.extras = (uint16_t)(layout->samples - own);
    uint16_t count = 0, *kinds = NULL;
    if (!TIFFGetField(file->tiff, TIFFTAG_EXTRASAMPLES, &count, &kinds) &&
        colours.model == COLOURS_RGB && colours.extras == 1)
        colours.alpha = EXTRA_ALPHA; /* as viewers take it */
    for (uint16_t i = 0; !colours.alpha && i < min64(count, colours.extras); i++)
        if ((colours.alpha = kinds[i]))
            colours.alpha_at = i;
    return colours;
}

typedef struct {
    const PageLayout *layout; /* of the last page, which the next may share */
    const Colours *colours;
    int64_t stored, palette_bytes;
} PageReader;

/* ImageJ gives one to many a grey image. */
static bool is_grey_ramp(uint16_t *const parts[3]) {
    for (int i = 0; i < 256; i++)
        if (parts[0][i] >> 8 != i || parts[1][i] >> 8 != i || parts[2][i] >> 8 != i)
            return false;
    return true;
}

/* Pages can share their palettes in the file, so no more are kept than it could hold. */
static bool read_palette(Pages *pages, PageReader *reading, Colours *colours) {
    uint16_t *parts[3];
    if (colours->model != COLOURS_PALETTE || colours->bits > 16 ||
        !TIFFGetField(pages->file->tiff, TIFFTAG_COLORMAP, &parts[0], &parts[1], &parts[2]))
        return true;
    if (colours->bits == 8 && is_grey_ramp(parts))
        return colours->model = COLOURS_GREY, true;
    size_t length = (size_t)1 << colours->bits, bytes = length * sizeof **parts;
    const Colours *last = reading->colours;
    colours->palette = last && last->bits == colours->bits ? last->palette : NULL;
    for (size_t i = 0; colours->palette && i < 3; i++)
        colours->palette =
            memcmp(last->palette + i * length, parts[i], bytes) ? NULL : last->palette;
    if (colours->palette ||
        (reading->palette_bytes += 3 * (int64_t)bytes) > pages->file->source->size)
        return true;
    uint16_t *palette = ARENA_NEW(&pages->file->files->arena, uint16_t, 3 * (int64_t)length);
    for (size_t i = 0; palette && i < 3; i++)
        memcpy(palette + i * length, parts[i], bytes);
    return (colours->palette = palette) != NULL;
}

/* ---- All pages */

static bool has_children(TIFF *tiff) {
    uint16_t count = 0;
    uint64_t *offsets;
    return TIFFGetField(tiff, TIFFTAG_SUBIFD, &count, &offsets) && count;
}

static bool read_page(Pages *pages, PageReader *reading, Page *page) {
    Tiff *file = pages->file;
    PageLayout layout;
    if (!page_layout_read(file, &layout))
        return false;
    Colours colours = read_colours(file, &layout);
    if (!read_palette(pages, reading, &colours))
        return false;
    if (!reading->layout || !page_layouts_are_equal(reading->layout, &layout))
        reading->layout = arena_copy(&pages->arena, &layout, 1, sizeof layout);
    if (!reading->colours || !colours_are_equal(reading->colours, &colours))
        reading->colours = arena_copy(&file->files->arena, &colours, 1, sizeof colours);
    page->has_children = has_children(file->tiff);
    page->layout = reading->layout;
    page->colours = reading->colours;
    return page->layout && page->colours && read_place(file, page, &reading->stored) &&
           description_read(pages);
}

/* A camera's raw file starts with a preview, and has the image itself below that. */
static void check_first_page(Tiff *file) {
    if (long_field(file->tiff, TIFFTAG_SUBFILETYPE) & FILETYPE_REDUCEDIMAGE &&
        has_children(file->tiff))
        tiff_warn(file, "its first page is only a preview; the images in its SubIFDs are not read");
    orientation_check(file->files, file->path, short_field(file->tiff, TIFFTAG_ORIENTATION));
}

bool pages_read(Pages *pages) {
    Tiff *file = pages->file;
    TIFF *tiff = file->tiff;
    PageReader reading = {0};
    check_first_page(file);
    do {
        if (!(pages->items = arena_grow(&pages->arena, pages->items, pages->count, sizeof(Page))))
            return false;
        bool is_left_out = pages->count && long_field(tiff, TIFFTAG_SUBFILETYPE) &
                                               (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK);
        Page *page = &pages->items[pages->count++];
        *page = (Page){.directory = (int64_t)TIFFCurrentDirOffset(tiff)};
        if (is_left_out)
            page->start = (int64_t)TIFFGetStrileOffset(tiff, 0);
        else if (!read_page(pages, &reading, page))
            return false;
    } while (!TIFFLastDirectory(tiff) &&
             (TIFFReadDirectory(tiff) || tiff_fail(file, "is damaged: a page cannot be read")));
    return !file->files->error.status;
}

static bool lists_blocks(int tag) {
    return tag == TIFFTAG_STRIPOFFSETS || tag == TIFFTAG_STRIPBYTECOUNTS ||
           tag == TIFFTAG_TILEOFFSETS || tag == TIFFTAG_TILEBYTECOUNTS;
}

bool page_raw_tags(Tiff *file, const Page *page, RawTags *tags) {
    enum { BATCH = 64 };
    TagStyle style = {TIFFIsBigEndian(file->tiff), TIFFIsBigTIFF(file->tiff)};
    uint8_t bytes[BATCH * 20];
    int64_t at = page->directory + tag_count_bytes(style), size = tag_bytes(style);
    *tags = (RawTags){file->source->size, .listed_blocks = UINT64_MAX};
    if (!source_read(file->source, page->directory, bytes, tag_count_bytes(style)))
        return false;
    for (int64_t left = (uint16_t)tag_count(style, bytes); left > 0; left -= BATCH) {
        if (!source_read(file->source, at, bytes, min64(left, BATCH) * size))
            return false;
        for (int64_t i = 0; i < min64(left, BATCH); i++, at += size) {
            Tag tag = tag_parse(style, bytes + i * size);
            if (tag.offset >= (uint64_t)page->end && tag.offset < (uint64_t)tags->next_value)
                tags->next_value = (int64_t)tag.offset;
            if (tag.number == METAMORPH_UIC2 && tag.count <= INT32_MAX)
                tags->stk_planes = (int64_t)tag.count;
            if (lists_blocks(tag.number) && tag.count < tags->listed_blocks)
                tags->listed_blocks = tag.count;
            if (tag.number == GDAL_NO_DATA && (tag.count | tag.offset) <= INT64_MAX) {
                tags->no_data_at =
                    tag.offset ? (int64_t)tag.offset : at + size - tag_value_bytes(style);
                tags->no_data_size = (int64_t)tag.count;
            }
        }
    }
    return true;
}
