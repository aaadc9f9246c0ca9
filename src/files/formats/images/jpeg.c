/* JPEG, through libjpeg: grey, RGB or CMYK, as Pillow gives them. */
#include <setjmp.h>
#include <stdio.h>
#include <string.h>

#include <jpeglib.h>

#include <jerror.h>

#include "files/formats/format.h"
#include "files/formats/images/tags.h"

enum {
    BLOCK = 16 << 10,
    JPEG_LIMIT = 2048, /* a block of 64 pixels takes a bit at least, and they have up to 4 bytes */
};

/* libjpeg leaves by a jump when it fails, and frees all that it allocated. */
typedef struct {
    struct jpeg_decompress_struct jpeg;
    struct jpeg_error_mgr errors;
    struct jpeg_source_mgr input;
    jmp_buf escape;
    Entry *entry;
    int64_t position;
    bool is_past_header, has_pixels;
    JOCTET block[BLOCK];
} Jpeg;

static _Noreturn void give_up(Jpeg *file, const char *cause) {
    const Archive *archive = file->entry->archive;
    if (!file->has_pixels)
        file_fail(archive->files, archive->source->path, "cannot read the JPEG: %s", cause);
    else if (file->position < archive->source->size || file->input.bytes_in_buffer)
        file_warn(archive->files, archive->source->path, "may be damaged after its pixels: %s",
                  cause);
    longjmp(file->escape, 1);
}

static void on_error(j_common_ptr jpeg) {
    char cause[JMSG_LENGTH_MAX];
    jpeg->err->format_message(jpeg, cause);
    give_up((Jpeg *)jpeg, cause);
}

/* After most warnings, libjpeg would make up the pixels that are missing. Spare bytes after a scan
 * are the padding of some cameras, but also the only sign of much damage. */
static void on_message(j_common_ptr jpeg, int level) {
    const Jpeg *file = (Jpeg *)jpeg;
    const Archive *archive = file->entry->archive;
    int code = jpeg->err->msg_code;
    if (level < 0 && code != JWRN_EXTRANEOUS_DATA && code != JWRN_JFIF_MAJOR &&
        code != JWRN_ADOBE_XFORM && code != JWRN_NOT_SEQUENTIAL)
        on_error(jpeg);
    if (level < 0 && code == JWRN_EXTRANEOUS_DATA && file->is_past_header)
        file_warn(archive->files, archive->source->path,
                  "may be damaged: it has %d bytes more than its pixels need",
                  jpeg->err->msg_parm.i[0]);
}

static boolean on_empty(j_decompress_ptr jpeg) {
    Jpeg *file = (Jpeg *)jpeg;
    int64_t count =
        source_read_on(file->entry->archive->source, &file->position, file->block, BLOCK);
    file->input.bytes_in_buffer = 0;
    if (count <= 0)
        give_up(file, "it is truncated");
    file->input.next_input_byte = file->block;
    file->input.bytes_in_buffer = (size_t)count;
    return TRUE;
}

static void on_skip(j_decompress_ptr jpeg, long count) {
    Jpeg *file = (Jpeg *)jpeg;
    size_t here = (size_t)clamp64(count, 0, (int64_t)file->input.bytes_in_buffer);
    file->input.next_input_byte += here;
    file->input.bytes_in_buffer -= here;
    file->position += max64(count, 0) - (int64_t)here;
}

static void do_nothing(j_decompress_ptr jpeg) {
    (void)jpeg;
}

static bool read_rows(Jpeg *file, TemporaryStore *store, int64_t bytes) {
    j_decompress_ptr jpeg = &file->jpeg;
    if (bytes * jpeg->output_height != file->entry->bytes)
        give_up(file, "it changed meanwhile");
    file->is_past_header = true;
    jpeg_start_decompress(jpeg);
    JSAMPARRAY row = jpeg->mem->alloc_sarray((j_common_ptr)jpeg, JPOOL_IMAGE, (JDIMENSION)bytes, 1);
    for (int64_t i = 0; i < jpeg->output_height; i++) {
        jpeg_read_scanlines(jpeg, row, 1);
        for (int64_t j = 0; jpeg->out_color_space == JCS_CMYK && j < bytes; j++)
            row[0][j] = (JSAMPLE)~row[0][j]; /* Adobe stores ink as its absence */
        if (!store_write(file->entry->archive->files, store, i * bytes, *row, bytes))
            return false;
    }
    file->has_pixels = true;
    jpeg_finish_decompress(jpeg);
    return true;
}

static bool describe(Jpeg *file, const int64_t shape[3]) {
    static const char exif[] = "Exif\0";
    Entry *entry = file->entry;
    Source *source = entry->archive->source;
    for (jpeg_saved_marker_ptr marker = file->jpeg.marker_list; marker; marker = marker->next)
        if (marker->data_length > sizeof exif && !memcmp(marker->data, exif, sizeof exif))
            orientation_check(source->files, source->path,
                              exif_orientation(marker->data + sizeof exif,
                                               (int64_t)(marker->data_length - sizeof exif)));
    Colours colours = colours_plain(source->path, RST_UINT8, (int)shape[2]);
    if (shape[2] != 1 && shape[2] != 3)
        colours = (Colours){source->path, RST_UINT8, shape[2] == 4 ? COLOURS_CMYK : COLOURS_OTHER,
                            .bits = 8, .samples = (uint16_t)shape[2]};
    entry->packing = ENTRY_PACKED;
    return (entry->colours = arena_copy(&source->files->arena, &colours, 1, sizeof colours)) &&
           entry_describe(entry, RST_UINT8, (rst_dims){shape, shape[2] > 1 ? 3 : 2}, NULL) &&
           claim_is_possible(source->files, source->path, entry->bytes, source->size, JPEG_LIMIT);
}

static NOINLINE bool read_image(Jpeg *file, TemporaryStore *store) {
    if (setjmp(file->escape))
        return file->has_pixels && !file->entry->archive->files->error.status;
    j_decompress_ptr jpeg = &file->jpeg;
    jpeg_create_decompress(jpeg);
    jpeg->src = &file->input;
    if (!store)
        jpeg_save_markers(jpeg, JPEG_APP0 + 1, UINT16_MAX);
    jpeg_read_header(jpeg, TRUE);
    jpeg_calc_output_dimensions(jpeg);
    int64_t shape[] = {jpeg->output_height, jpeg->output_width, jpeg->output_components};
    return store ? read_rows(file, store, shape[1] * shape[2]) : describe(file, shape);
}

bool jpeg_unpack(Entry *entry, TemporaryStore *store) {
    Jpeg file = {
        .input = {NULL, 0, do_nothing, on_empty, on_skip, jpeg_resync_to_restart, do_nothing},
        .entry = entry};
    file.jpeg.err = jpeg_std_error(&file.errors);
    file.errors.error_exit = on_error;
    file.errors.emit_message = on_message;
    bool done = read_image(&file, store);
    jpeg_destroy_decompress(&file.jpeg);
    return done;
}

bool jpeg_list(Archive *archive) {
    Entry *entry = archive_add(archive, NULL);
    return entry && jpeg_unpack(entry, NULL);
}
