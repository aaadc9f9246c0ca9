#include "files/formats/tiff/tiff.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

const TiffType tiff_types[] = {
    {RST_BOOL, SAMPLEFORMAT_UINT, 1},
    {RST_UINT8, SAMPLEFORMAT_UINT, 8},
    {RST_UINT16, SAMPLEFORMAT_UINT, 16},
    {RST_UINT32, SAMPLEFORMAT_UINT, 32},
    {RST_UINT64, SAMPLEFORMAT_UINT, 64},
    {RST_INT8, SAMPLEFORMAT_INT, 8},
    {RST_INT16, SAMPLEFORMAT_INT, 16},
    {RST_INT32, SAMPLEFORMAT_INT, 32},
    {RST_INT64, SAMPLEFORMAT_INT, 64},
    {RST_FLOAT16, SAMPLEFORMAT_IEEEFP, 16},
    {RST_FLOAT32, SAMPLEFORMAT_IEEEFP, 32},
    {RST_FLOAT64, SAMPLEFORMAT_IEEEFP, 64},
    {RST_COMPLEX64, SAMPLEFORMAT_COMPLEXIEEEFP, 64},
    {RST_COMPLEX128, SAMPLEFORMAT_COMPLEXIEEEFP, 128},
    {0, 0, 0},
};

static bool mentions(const char *text, const char *const *phrases) {
    while (*phrases && !strstr(text, *phrases))
        phrases++;
    return *phrases != NULL;
}

/* libtiff goes on without a tag that it cannot take. */
static bool is_about_tag(const char *module) {
    return module && (strstr(module, "SetField") || !strcmp(module, "TIFFFetchNormalTag"));
}

/* By the ends of their names: the tags without which we would give other numbers. */
static bool names_needed_tag(const char *cause) {
    static const char *const needed[] = {"Width\"",
                                         "ImageLength\"",
                                         "TileLength\"",
                                         "Depth\"",
                                         "BitsPerSample\"",
                                         "Compression\"",
                                         "Photometric",
                                         "FillOrder\"",
                                         "SamplesPerPixel\"",
                                         "RowsPerStrip\"",
                                         "PlanarConfig",
                                         "Predictor\"",
                                         "SampleFormat\"",
                                         "DataType\"",
                                         "ExtraSamples\"",
                                         "JPEGTables\"",
                                         "Group3Options\"",
                                         "YCbCrSubsampling\"",
                                         NULL};
    return mentions(cause, needed);
}

/* A message that comes without its file is followed by a failure of the call. */
PRINTF_LIKE(3, 0)
static void on_error(thandle_t handle, const char *module, const char *format, va_list arguments) {
    const Tiff *file = handle;
    char cause[200];
    if (!file)
        return;
    if (errno == ENOMEM && file->files->abandon)
        file->files->abandon();
    vsnprintf(cause, sizeof cause, format, arguments);
    if (file->output || !is_about_tag(module) || names_needed_tag(cause))
        file_fail(file->files, file->path, "cannot %s the TIFF: %s",
                  file->source ? "read" : "write", cause);
}

/* Codecs only warn where they make up or drop pixels. Their words are all that tells the cause. */
PRINTF_LIKE(3, 0)
static void on_warning(thandle_t handle, const char *module, const char *format,
                       va_list arguments) {
    static const char *const harmless[] = {
        "Old-style LZW",      "old-style JPEG", "progressive mode",
        "strip size exceeds", "JFIF revision",  NULL,
    };
    /* Spare bytes are damage only after a scan, where a marker from 0xd0 to 0xd9 follows. */
    static const char *const damage[] = {
        "premature",           "Premature",   "bad Huffman", "bad arithmetic", "instead of RST",
        "Improper JPEG strip", "Bad code",    "Line length", "marker 0xd0",    "marker 0xd1",
        "marker 0xd2",         "marker 0xd3", "marker 0xd4", "marker 0xd5",    "marker 0xd6",
        "marker 0xd7",         "marker 0xd9", NULL};
    const Tiff *file = handle;
    char cause[200];
    if (!file)
        return;
    vsnprintf(cause, sizeof cause, format, arguments);
    if (file->is_decoding && mentions(cause, damage))
        file_fail(file->files, file->path, "is damaged: %s", cause);
    else if (file->is_decoding
                 ? !mentions(cause, harmless)
                 : file->is_listing && is_about_tag(module) && names_needed_tag(cause))
        file_warn(file->files, file->path, "may be damaged: %s", cause);
}

static int64_t size_of(const Tiff *file) {
    return file->source ? file->source->size : file->output->size;
}

static tmsize_t on_read(thandle_t handle, void *bytes, tmsize_t size) {
    Tiff *file = handle;
    if (file->source)
        return (tmsize_t)source_read_on(file->source, &file->position, bytes, (uint64_t)size);
    int64_t count = clamp64(size_of(file) - file->position, 0, size);
    file->position += count;
    return atomic_file_read(file->output, file->position - count, bytes, count) ? (tmsize_t)count
                                                                                : -1;
}

static tmsize_t on_write(thandle_t handle, void *bytes, tmsize_t size) {
    Tiff *file = handle;
    if (!file->output || !atomic_file_write(file->output, file->position, bytes, size))
        return -1;
    atomic_file_settle(file->output, file->position += size);
    return size;
}

static toff_t on_seek(thandle_t handle, toff_t offset, int whence) {
    Tiff *file = handle;
    offset += (toff_t)(whence == SEEK_END   ? size_of(file)
                       : whence == SEEK_CUR ? file->position
                                            : 0);
    return (toff_t)(file->position = (int64_t)offset);
}

static toff_t on_size(thandle_t handle) {
    return (toff_t)size_of(handle);
}

static int on_close(thandle_t handle) {
    (void)handle;
    return 0;
}

bool tiff_use(Tiff *file, const char *mode, bool (*work)(Tiff *, void *), void *context) {
    file->files = file->source ? file->source->files : file->output->files;
    file->path = file->source ? file->source->path : file->output->path;
    TIFFSetErrorHandler(NULL); /* these two would print */
    TIFFSetWarningHandler(NULL);
    TIFFSetErrorHandlerExt(on_error);
    TIFFSetWarningHandlerExt(on_warning);
    errno = 0;
    file->tiff =
        TIFFClientOpen("", mode, file, on_read, on_write, on_seek, on_close, on_size, NULL, NULL);
    bool done = file->tiff && work(file, context);
    if (file->tiff)
        TIFFClose(file->tiff);
    return done ? !file->files->error.status
                : file_fail(file->files, file->path, "cannot %s the TIFF",
                            file->source ? "read" : "write");
}
