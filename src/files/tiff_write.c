/* A tensor as a stack of pages, with its shape in the description as tifffile has it. */
#include <stdlib.h>

#include "files/names.h"
#include "files/tiff.h"

enum {
    STRIP_BYTES = 256 << 10,
    LONGEST_ROW = 1 << 28,
    MOST_PAGES = 1 << 20,
    TAG_BYTES = 512,
    TINY_STACK = 4096,
    DEFLATE_LEVEL = 3
};

typedef struct {
    const TiffType *type;
    int64_t pages, height, width, samples;
    int64_t row_bytes, strip_rows;
} Stack;

/* A last axis of 3 or 4 is RGB or RGBA. */
static Stack stack_of(const Item *item) {
    const rst_tensor *tensor = &item->tensor;
    Stack stack = {tiff_types, 1, 1, 1, 1, 0, 0};
    while (stack.type->dtype && stack.type->dtype != tensor->dtype)
        stack.type++;
    int axis = tensor->rank - 1;
    if (axis >= 2 && tensor->dtype != RST_BOOL &&
        (tensor->shape[axis] == 3 || tensor->shape[axis] == 4))
        stack.samples = tensor->shape[axis--];
    stack.width = axis >= 0 ? tensor->shape[axis--] : 1;
    stack.height = axis >= 0 ? tensor->shape[axis--] : 1;
    while (axis >= 0)
        stack.pages *= tensor->shape[axis--];
    stack.row_bytes = stack.width * stack.samples * rst_dtype_size(tensor->dtype);
    stack.strip_rows = clamp64(STRIP_BYTES / max64(stack.row_bytes, 1), 1, stack.height);
    return stack;
}

bool tiff_admit(Item *item) {
    item->tensor.dtype = type_native(item->tensor.dtype);
    Stack stack = stack_of(item);
    /* tifffile takes plain pages to have no tags between them, if those are longer than the rest.
     */
    item->is_compressed |= stack.pages > 1 && item->bytes < TINY_STACK;
    if (!stack.type->dtype)
        return item_refuse(item, "bool, integers, float16 to float64, and complex numbers");
    return (item->bytes && stack.pages <= MOST_PAGES && stack.height <= UINT32_MAX &&
            stack.row_bytes <= LONGEST_ROW) ||
           item_refuse(item, "1 to 2^20 pages, of 1 to 2^32 - 1 rows, of 1 to 2^28 bytes");
}

static void write_description(Text *text, const void *subject) {
    const rst_tensor *tensor = subject;
    text_add(text, "{\"shape\": [");
    for (int i = 0; i < tensor->rank; i++)
        text_add(text, "%s%" PRId64, i ? ", " : "", tensor->shape[i]);
    text_add(text, "]}");
}

static bool set_tags(TIFF *tiff, const Stack *stack, bool is_compressed) {
    const uint32_t tags[][2] = {
        {TIFFTAG_IMAGEWIDTH, (uint32_t)stack->width},
        {TIFFTAG_IMAGELENGTH, (uint32_t)stack->height},
        {TIFFTAG_SAMPLESPERPIXEL, (uint32_t)stack->samples},
        {TIFFTAG_BITSPERSAMPLE, stack->type->bits},
        {TIFFTAG_SAMPLEFORMAT, stack->type->format},
        {TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG},
        {TIFFTAG_PHOTOMETRIC, stack->samples > 1 ? PHOTOMETRIC_RGB : PHOTOMETRIC_MINISBLACK},
        {TIFFTAG_ROWSPERSTRIP, (uint32_t)stack->strip_rows},
        {TIFFTAG_COMPRESSION, is_compressed ? COMPRESSION_ADOBE_DEFLATE : COMPRESSION_NONE},
    };
    for (int i = 0; i < COUNT_OF(tags); i++)
        if (!TIFFSetField(tiff, tags[i][0], tags[i][1]))
            return false;
    return (!is_compressed || TIFFSetField(tiff, TIFFTAG_ZIPQUALITY, DEFLATE_LEVEL)) &&
           (stack->samples != 4 ||
            TIFFSetField(tiff, TIFFTAG_EXTRASAMPLES, 1, (uint16_t[]){EXTRASAMPLE_UNASSALPHA}));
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
    for (int64_t top = 0; top < stack->height; top += stack->strip_rows) {
        int64_t rows = min64(stack->strip_rows, stack->height - top),
                size = rows * stack->row_bytes;
        if (!feed_read(feed, strip, size))
            return false;
        size = stack->type->bits == 1 ? pack_bits(strip, rows, stack->width) : size;
        if (TIFFWriteEncodedStrip(tiff, (uint32_t)(top / stack->strip_rows), strip,
                                  (tmsize_t)size) < 0)
            return false;
    }
    return TIFFWriteDirectory(tiff);
}

typedef struct {
    const Item *item;
    Feed *feed;
    uint8_t *strip;
} Writing;

static bool write_pages(Tiff *file, void *context) {
    const Writing *writing = context;
    const Item *item = writing->item;
    Stack stack = stack_of(item);
    const char *description = files_compose(file->files, write_description, &item->tensor, NULL);
    bool ok = description && TIFFSetField(file->tiff, TIFFTAG_IMAGEDESCRIPTION, description);
    for (int64_t page = 0; ok && page < stack.pages; page++)
        ok = set_tags(file->tiff, &stack, item->is_compressed) &&
             write_page(file->tiff, &stack, writing->feed, writing->strip);
    return ok;
}

bool tiff_encode(Product *product, Feed *feed) {
    const Item *item = product->items;
    Stack stack = stack_of(item);
    Writing writing = {item, feed, malloc((size_t)(stack.strip_rows * stack.row_bytes))};
    /* Deflate may make data a little larger. */
    bool is_big = item->bytes + item->bytes / 64 + stack.pages * TAG_BYTES > UINT32_MAX;
    bool done = writing.strip ? tiff_use(&(Tiff){.output = product->output}, is_big ? "w8" : "w",
                                         write_pages, &writing)
                              : files_out_of_memory(product->files);
    free(writing.strip);
    return done;
}
