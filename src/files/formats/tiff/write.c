/* A tensor as a stack of pages, with its shape in the description as tifffile has it, or with OME's
 * XML there if its axes have names. */
#include <stdlib.h>
#include <string.h>

#include "files/formats/tiff/ome_write.h"
#include "files/formats/tiff/tiff.h"
#include "files/names.h"

enum {
    STRIP_BYTES = 256 << 10,
    LONGEST_ROW = 1 << 28,
    MAX_PAGES = 1 << 20,
    TAG_BYTES = 512,
    TINY_STACK = 4096,
    DEFLATE_LEVEL = 3
};

typedef struct {
    const TiffType *type;
    Colours colours;
    int64_t pages, planes, height, width;
    int64_t row_bytes, strip_rows;
} Stack;

/* Without names for the axes or colours to record, a last axis of 3 or 4 is RGB or RGBA. */
static int plain_samples(const OutputTensor *item) {
    const rst_tensor *tensor = &item->tensor;
    int64_t last = tensor->rank >= 3 ? tensor->shape[tensor->rank - 1] : 1;
    return item->output_file->axes                                 ? (int)ome_extent(item, 'S')
           : tensor->dtype != RST_BOOL && (last == 3 || last == 4) ? (int)last
                                                                   : 1;
}

static Colours plain_colours(const OutputTensor *item) {
    int samples = plain_samples(item);
    bool is_rgb = samples == 3 || samples == 4;
    Colours colours = colours_plain(NULL, item->tensor.dtype, is_rgb ? samples : 1);
    colours.extras = (uint16_t)(colours.extras + samples - colours.samples);
    colours.samples = (uint16_t)samples;
    return colours;
}

static bool is_planar(const Colours *colours, const OutputTensor *item) {
    return item->output_file->axes
               ? strstr(item->output_file->axes, "SY") != NULL
               : colours->is_planar &&
                     item->tensor.shape[item->tensor.rank - 3] == colours->samples;
}

/* The result must still have an axis for the samples. Some models depend on the type too, and a
 * cast of three or four bands is most likely meant for a viewer. */
static bool can_record(const Colours *colours, const OutputTensor *item) {
    const rst_tensor *tensor = &item->tensor;
    bool keeps_type = colours->dtype == tensor->dtype;
    bool is_bands = colours->model == COLOURS_GREY && colours->samples > 2;
    if (colours->is_recomputed || (!keeps_type && (colours->is_guess || is_bands)))
        return false;
    if (colours->model > COLOURS_RGB && colours->model != COLOURS_CMYK &&
        !(keeps_type && (colours->palette || colours->model == COLOURS_LAB)))
        return false;
    if (colours->samples < 2 || item->output_file->axes)
        return colours->samples == plain_samples(item);
    return tensor->dtype != RST_BOOL && tensor->rank >= 3 &&
           (is_planar(colours, item) || tensor->shape[tensor->rank - 1] == colours->samples);
}

static Stack stack_of(const OutputTensor *item) {
    const rst_tensor *tensor = &item->tensor;
    Stack stack = {tiff_types, item->support.records_model ? *item->colours : plain_colours(item),
                   .pages = 1};
    while (stack.type->dtype && stack.type->dtype != tensor->dtype)
        stack.type++;
    int64_t samples = stack.colours.samples;
    stack.planes = is_planar(&stack.colours, item) ? max64(samples, 1) : 1;
    const char *axes = item->output_file->axes;
    int axis = axes ? (int)strcspn(axes, "X") : tensor->rank - 1 - (samples > stack.planes);
    stack.width = axis >= 0 ? tensor->shape[axis--] : 1;
    stack.height = axis >= 0 ? tensor->shape[axis--] : 1;
    for (axis -= stack.planes > 1; axis >= 0; axis--)
        stack.pages *= tensor->shape[axis];
    stack.row_bytes = stack.width * (samples / stack.planes) * rst_dtype_size(tensor->dtype);
    stack.strip_rows = clamp64(STRIP_BYTES / max64(stack.row_bytes, 1), 1, stack.height);
    return stack;
}

bool tiff_admit(OutputTensor *item) {
    item->tensor.dtype = type_native(item->tensor.dtype);
    const char *path = item->output_file->output->path;
    if (item->output_file->axes && !ome_admit(item))
        return false;
    if (!item->output_file->axes && strstr(path_name(path), ".ome."))
        file_warn(item->output_file->files, path,
                  "gets no OME metadata unless --axes names its axes");
    item->support = (ColourSupport){true, item->colours && can_record(item->colours, item),
                                    plain_samples(item) == 4 ? 3 : 0};
    Stack stack = stack_of(item);
    /* tifffile takes plain pages to have no tags between them, if those are longer than the rest.
     */
    item->is_compressed |= stack.pages > 1 && item->bytes < TINY_STACK;
    if (!stack.type->dtype)
        return item_refuse(item, "bool, integers, float16 to float64, and complex numbers");
    return (item->bytes && stack.pages <= MAX_PAGES && stack.height <= UINT32_MAX &&
            stack.row_bytes <= LONGEST_ROW) ||
           item_refuse(item, "1 to 2^20 pages, of 1 to 2^32 - 1 rows, of 1 to 2^28 bytes");
}

static void write_description(Text *text, const void *subject) {
    const rst_tensor *tensor = &((const OutputTensor *)subject)->tensor;
    text_add(text, "{\"shape\": [");
    for (int i = 0; i < tensor->rank; i++)
        text_add(text, "%s%" PRId64, i ? ", " : "", tensor->shape[i]);
    text_add(text, "]}");
}

/* A palette for fewer bits than the samples now have is filled up with black. */
static bool set_palette(Tiff *file, const Stack *stack) {
    size_t length = (size_t)1 << stack->type->bits, given = (size_t)1 << stack->colours.bits;
    uint16_t *parts = calloc(3 * length, sizeof *parts);
    if (!parts)
        return files_out_of_memory(file->files);
    for (size_t i = 0; i < 3; i++)
        memcpy(parts + i * length, stack->colours.palette + i * given, given * sizeof *parts);
    bool done =
        TIFFSetField(file->tiff, TIFFTAG_COLORMAP, parts, parts + length, parts + 2 * length);
    free(parts);
    return done;
}

static bool set_extras(Tiff *file, const Colours *colours) {
    uint16_t *kinds = calloc(colours->extras, sizeof *kinds);
    if (!kinds)
        return files_out_of_memory(file->files);
    kinds[colours->alpha_at] = colours->alpha;
    bool done = TIFFSetField(file->tiff, TIFFTAG_EXTRASAMPLES, colours->extras, kinds);
    free(kinds);
    return done;
}

static bool set_tags(Tiff *file, const Stack *stack, bool is_compressed) {
    TIFF *tiff = file->tiff;
    const uint32_t tags[][2] = {
        {TIFFTAG_IMAGEWIDTH, (uint32_t)stack->width},
        {TIFFTAG_IMAGELENGTH, (uint32_t)stack->height},
        {TIFFTAG_SAMPLESPERPIXEL, stack->colours.samples},
        {TIFFTAG_BITSPERSAMPLE, stack->type->bits},
        {TIFFTAG_SAMPLEFORMAT, stack->type->format},
        {TIFFTAG_PLANARCONFIG, stack->planes > 1 ? PLANARCONFIG_SEPARATE : PLANARCONFIG_CONTIG},
        {TIFFTAG_PHOTOMETRIC, stack->colours.model},
        {TIFFTAG_ROWSPERSTRIP, (uint32_t)stack->strip_rows},
        {TIFFTAG_COMPRESSION, is_compressed ? COMPRESSION_ADOBE_DEFLATE : COMPRESSION_NONE},
    };
    for (int i = 0; i < COUNT_OF(tags); i++)
        if (!TIFFSetField(tiff, tags[i][0], tags[i][1]))
            return false;
    return (!is_compressed || TIFFSetField(tiff, TIFFTAG_ZIPQUALITY, DEFLATE_LEVEL)) &&
           (!stack->colours.extras || set_extras(file, &stack->colours)) &&
           (!stack->colours.palette || set_palette(file, stack));
}

/* In place, with each row filled up to a byte. Returns their size. */
static int64_t pack_bits(uint8_t *bytes, int64_t rows, int64_t width) {
    uint8_t *packed = bytes;
    for (const uint8_t *row = bytes; row < bytes + rows * width; row += width) {
        for (int64_t i = 0; i < width; i += 8) {
            int bits = 0;
            for (int bit = 0; bit < min64(8, width - i); bit++)
                bits |= row[i + bit] ? 0x80 >> bit : 0;
            *packed++ = (uint8_t)bits;
        }
    }
    return packed - bytes;
}

static bool write_page(TIFF *tiff, const Stack *stack, Feed *feed, uint8_t *strip) {
    int64_t strips = ceil_div(stack->height, stack->strip_rows);
    for (int64_t i = 0; i < stack->planes * strips; i++) {
        int64_t rows = min64(stack->strip_rows, stack->height - i % strips * stack->strip_rows),
                size = rows * stack->row_bytes;
        if (!feed_read(feed, strip, size))
            return false;
        size = stack->type->bits == 1 ? pack_bits(strip, rows, stack->width) : size;
        if (TIFFWriteEncodedStrip(tiff, (uint32_t)i, strip, (tmsize_t)size) < 0)
            return false;
    }
    return TIFFWriteDirectory(tiff);
}

typedef struct {
    const OutputTensor *item;
    Feed *feed;
    uint8_t *strip;
} StackWriter;

static bool write_pages(Tiff *file, void *context) {
    const StackWriter *writing = context;
    const OutputTensor *item = writing->item;
    Stack stack = stack_of(item);
    const char *description = files_compose(
        file->files, item->output_file->axes ? ome_write : write_description, item, NULL);
    bool ok = description && TIFFSetField(file->tiff, TIFFTAG_IMAGEDESCRIPTION, description);
    for (int64_t page = 0; ok && page < stack.pages; page++)
        ok = set_tags(file, &stack, item->is_compressed) &&
             write_page(file->tiff, &stack, writing->feed, writing->strip);
    return ok;
}

bool tiff_encode(OutputFile *output_file, Feed *feed) {
    const OutputTensor *item = output_file->items;
    Stack stack = stack_of(item);
    StackWriter writing = {item, feed, malloc((size_t)(stack.strip_rows * stack.row_bytes))};
    /* Deflate may make data a little larger. */
    int64_t tag_bytes = TAG_BYTES + 16 * stack.colours.samples +
                        (stack.colours.palette ? (int64_t)6 << stack.type->bits : 0);
    bool is_big = item->bytes + item->bytes / 64 + stack.pages * tag_bytes > UINT32_MAX;
    bool done = writing.strip ? tiff_use(&(Tiff){.output = output_file->output},
                                         is_big ? "w8" : "w", write_pages, &writing)
                              : files_out_of_memory(output_file->files);
    free(writing.strip);
    return done;
}
