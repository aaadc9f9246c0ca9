/* PNG, through libpng: (height, width), with an axis of 2 to 4 channels unless it is plain grey. */
#include <png.h>
#include <stdlib.h>
#include <string.h>

#include "files/formats/format.h"
#include "files/formats/images/tags.h"

enum { DEFLATE_LEVEL = 3 };

/* libpng leaves by a jump when it fails, so all that must be freed is here. */
typedef struct {
    Files *files;
    const char *path;
    png_structp png;
    png_infop info;
    uint8_t *row;
    int64_t position;

    Entry *entry;
    TemporaryStore *store; /* NULL to only describe the entry */
    const OutputTensor *item;
    Feed *feed;
} Png;

static void on_error(png_structp png, png_const_charp cause) {
    const Png *file = png_get_error_ptr(png);
    file_fail(file->files, file->path, "cannot %s the PNG: %s", file->entry ? "read" : "write",
              cause);
    png_longjmp(png, 1);
}

/* A message starts with the name of its chunk. libpng goes on without what it cannot read. */
static void on_warning(png_structp png, png_const_charp cause) {
    const Png *file = png_get_error_ptr(png);
    if (!strcmp(cause, "IDAT: incorrect data check"))
        on_error(png, cause);
    if (file->store && (!strncmp(cause, "IDAT", 4) || !strncmp(cause, "tRNS", 4)))
        file_warn(file->files, file->path, "may be damaged: %s", cause);
}

static int on_chunk(png_structp png, png_unknown_chunkp chunk) {
    const Png *file = png_get_error_ptr(png);
    if (!memcmp(chunk->name, "eXIf", 4))
        orientation_check(file->files, file->path,
                          exif_orientation(chunk->data, (int64_t)chunk->size));
    if (!memcmp(chunk->name, "acTL", 4) && chunk->size >= 4 && png_get_uint_32(chunk->data) > 1)
        file_warn(file->files, file->path, "is an animation of %u frames; only the first is read",
                  (unsigned)png_get_uint_32(chunk->data));
    return *chunk->name & 0x20 ? 1 : -1; /* one that starts with a capital must be understood */
}

static void on_read(png_structp png, png_bytep bytes, size_t size) {
    Png *file = png_get_io_ptr(png);
    if (source_read_on(file->entry->archive->source, &file->position, bytes, size) != (int64_t)size)
        png_error(png, "it is truncated");
}

static void on_write(png_structp png, png_bytep bytes, size_t size) {
    AtomicFile *output = ((Png *)png_get_io_ptr(png))->item->output_file->output;
    if (!atomic_file_write(output, output->size, bytes, (int64_t)size))
        png_longjmp(png, 1);
}

static void on_flush(png_structp png) {
    (void)png;
}

static NOINLINE bool attempt(Png *file, bool (*work)(Png *)) {
    if (!file->png || !(file->info = png_create_info_struct(file->png)))
        return files_out_of_memory(file->files);
    if (setjmp(png_jmpbuf(file->png)))
        return false;
    png_set_user_limits(file->png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    return work(file);
}

static bool reserve_row(Png *file, int64_t bytes) {
    return (file->row = calloc((size_t)bytes, 1)) || files_out_of_memory(file->files);
}

/* Each pass of an interlaced image adds pixels to the rows that the earlier ones began. */
static bool read_rows(Png *file, int passes) {
    int64_t height = file->entry->tensor.shape[0], bytes = file->entry->bytes / height;
    png_read_update_info(file->png, file->info);
    if (png_get_image_height(file->png, file->info) != height ||
        (int64_t)png_get_rowbytes(file->png, file->info) != bytes)
        png_error(file->png, "it changed meanwhile");
    if (!reserve_row(file, bytes))
        return false;
    for (int64_t i = 0; i < passes * height; i++) {
        int64_t offset = i % height * bytes;
        if (i >= height && !store_read(file->files, file->store, offset, file->row, bytes))
            return false;
        png_read_row(file->png, file->row, NULL);
        if (!store_write(file->files, file->store, offset, file->row, bytes))
            return false;
    }
    png_read_end(file->png, NULL);
    return true;
}

static bool read_palette(const Png *file, Colours *colours) {
    const size_t length = PNG_MAX_PALETTE_LENGTH;
    png_colorp given = NULL;
    int count = 0;
    png_get_PLTE(file->png, file->info, &given, &count);
    uint16_t *palette = ARENA_NEW(&file->files->arena, uint16_t, 3 * (int64_t)length);
    for (size_t i = 0; palette && i < (size_t)count; i++) {
        palette[i] = (uint16_t)(given[i].red * 0x101);
        palette[length + i] = (uint16_t)(given[i].green * 0x101);
        palette[2 * length + i] = (uint16_t)(given[i].blue * 0x101);
    }
    colours->model = COLOURS_PALETTE;
    return (colours->palette = palette) != NULL;
}

static bool read_image(Png *file) {
    png_structp png = file->png;
    png_infop info = file->info;
    png_set_read_fn(png, file, on_read);
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, NULL,
                                -1); /* all but the pixels' own */
    if (!file->store)
        png_set_read_user_chunk_fn(png, NULL, on_chunk);
    png_read_info(png, info);
    int64_t shape[] = {png_get_image_height(png, info), png_get_image_width(png, info),
                       png_get_channels(png, info)};
    int64_t deflated = (int64_t)png_get_rowbytes(png, info);
    int depth = png_get_bit_depth(png, info);
    bool has_palette = png_get_color_type(png, info) == PNG_COLOR_TYPE_PALETTE,
         gives_indices = has_palette && file->files->keeps_indices;
    if (gives_indices) {
        png_set_packing(png);
    } else if (has_palette) {
        png_set_palette_to_rgb(png);
        shape[2] = png_get_valid(png, info, PNG_INFO_tRNS) ? 4 : 3;
    } else if (depth < 8) {
        png_set_expand_gray_1_2_4_to_8(png);
    }
    if (file->store)
        return read_rows(file, png_set_interlace_handling(png));

    Entry *entry = file->entry;
    entry->packing = ENTRY_PACKED;
    entry->turns_native = true;
    rst_dtype dtype = depth == 16 ? type_in_order(RST_UINT16, true) : RST_UINT8;
    Colours colours = colours_plain(file->path, dtype, (int)shape[2]);
    colours.has_colour_key = !colours.alpha && png_get_valid(png, info, PNG_INFO_tRNS);
    if (file->files->keeps_indices && !has_palette && shape[2] > 2)
        file_warn(file->files, file->path, "has no palette, so its colours are read");
    return (!gives_indices || read_palette(file, &colours)) &&
           (entry->colours = arena_copy(&file->files->arena, &colours, 1, sizeof colours)) &&
           entry_describe(entry, dtype, (rst_dims){shape, shape[2] > 1 ? 3 : 2}, NULL) &&
           claim_is_possible(file->files, file->path, deflated * shape[0],
                             entry->archive->source->size, DEFLATE_LIMIT);
}

bool png_unpack(Entry *entry, TemporaryStore *store) {
    Png file = {entry->archive->files, entry->archive->source->path, .entry = entry,
                .store = store};
    file.png = png_create_read_struct(PNG_LIBPNG_VER_STRING, &file, on_error, on_warning);
    bool done = attempt(&file, read_image);
    png_destroy_read_struct(&file.png, &file.info, NULL);
    free(file.row);
    return done;
}

bool png_list(Archive *archive) {
    Entry *entry = archive_add(archive, NULL);
    return entry && png_unpack(entry, NULL);
}

bool png_admit(OutputTensor *item) {
    const rst_tensor *tensor = &item->tensor;
    rst_dtype dtype = type_native(tensor->dtype);
    if ((dtype != RST_UINT8 && dtype != RST_UINT16) || !item->bytes ||
        !(tensor->rank == 2 || (tensor->rank == 3 && tensor->shape[2] <= 4)) ||
        max64(tensor->shape[0], tensor->shape[1]) > PNG_UINT_31_MAX)
        return item_refuse(item,
                           "uint8 or uint16 of shape (height, width) or (height, width, 1 to 4)");
    item->tensor.dtype = type_in_order(dtype, true);
    const Colours *colours = item->colours;
    int64_t samples = tensor->rank == 3 ? tensor->shape[2] : 1;
    bool has_palette = colours && colours->palette && !colours->is_recomputed &&
                       colours->samples == 1 && samples == 1 && colours->bits <= 8 &&
                       dtype == RST_UINT8;
    item->support = (ColourSupport){true, has_palette, samples % 2 ? 0 : (int)samples - 1};
    return true;
}

/* It is filled up with black, so that any index is valid. */
static void set_palette(Png *file, const Colours *colours) {
    png_color palette[PNG_MAX_PALETTE_LENGTH] = {{0}};
    size_t length = (size_t)1 << colours->bits;
    const uint16_t *reds = colours->palette, *greens = reds + length, *blues = greens + length;
    for (size_t i = 0; i < length; i++)
        palette[i] = (png_color){(png_byte)(reds[i] >> 8), (png_byte)(greens[i] >> 8),
                                 (png_byte)(blues[i] >> 8)};
    png_set_PLTE(file->png, file->info, palette, PNG_MAX_PALETTE_LENGTH);
}

static bool write_image(Png *file) {
    static const int colours[] = {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA,
                                  PNG_COLOR_TYPE_RGB, PNG_COLOR_TYPE_RGB_ALPHA};
    const rst_tensor *tensor = &file->item->tensor;
    int64_t height = tensor->shape[0], bytes = file->item->bytes / height;
    png_set_write_fn(file->png, file, on_write, on_flush);
    png_set_compression_level(file->png, DEFLATE_LEVEL);
    png_set_IHDR(file->png, file->info, (png_uint_32)tensor->shape[1], (png_uint_32)height,
                 8 * (int)rst_dtype_size(tensor->dtype),
                 file->item->support.records_model
                     ? PNG_COLOR_TYPE_PALETTE
                     : colours[tensor->rank == 3 ? tensor->shape[2] - 1 : 0],
                 PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    if (file->item->support.records_model)
        set_palette(file, file->item->colours);
    png_write_info(file->png, file->info);
    if (!reserve_row(file, bytes))
        return false;
    for (int64_t i = 0; i < height; i++) {
        if (!feed_read(file->feed, file->row, bytes))
            return false;
        png_write_row(file->png, file->row);
    }
    png_write_end(file->png, NULL);
    return true;
}

bool png_encode(OutputFile *output_file, Feed *feed) {
    Png file = {output_file->files, output_file->output->path, .item = output_file->items,
                .feed = feed};
    file.png = png_create_write_struct(PNG_LIBPNG_VER_STRING, &file, on_error, on_warning);
    bool done = attempt(&file, write_image);
    png_destroy_write_struct(&file.png, &file.info);
    free(file.row);
    return done;
}
