#include "files/formats/tiff/tiff.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

const TiffType tiff_types[] = {
    {RST_BOOL, SAMPLEFORMAT_UINT, 1},
    {RST_UINT8, SAMPLEFORMAT_UINT, 8},
    {RST_UINT8, SAMPLEFORMAT_UINT, 2},
    {RST_UINT8, SAMPLEFORMAT_UINT, 4},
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

/* Before version 4.5, handlers are the process's and are not always told the file. */
static Tiff *current;

PRINTF_LIKE(2, 0)
static void on_error(const char *module, const char *format, va_list arguments) {
    char cause[200];
    (void)module;
    if (errno == ENOMEM) { /* libtiff would go on, and crash. What it holds is given up */
        files_out_of_memory(current->files);
        longjmp(current->escape, 1);
    }
    vsnprintf(cause, sizeof cause, format, arguments);
    file_fail(current->files, current->path, "cannot %s the TIFF: %s",
              current->source ? "read" : "write", cause);
}

static bool mentions(const char *text, const char *const *phrases) {
    while (*phrases && !strstr(text, *phrases))
        phrases++;
    return *phrases != NULL;
}

/* Codecs only warn where they make up or drop pixels. Their words are all that tells the cause. */
PRINTF_LIKE(2, 0)
static void on_warning(const char *module, const char *format, va_list arguments) {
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
    char cause[200];
    (void)module;
    if (!current->is_decoding)
        return;
    vsnprintf(cause, sizeof cause, format, arguments);
    if (mentions(cause, damage))
        file_fail(current->files, current->path, "is damaged: %s", cause);
    else if (!mentions(cause, harmless))
        file_warn(current->files, current->path, "may be damaged: %s", cause);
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
    return output_read(file->output, file->position - count, bytes, count) ? (tmsize_t)count : -1;
}

static tmsize_t on_write(thandle_t handle, void *bytes, tmsize_t size) {
    Tiff *file = handle;
    if (!file->output || !output_write(file->output, file->position, bytes, size))
        return -1;
    output_settle(file->output, file->position += size);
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

static NOINLINE bool attempt(Tiff *file, const char *mode, bool (*work)(Tiff *, void *),
                             void *context) {
    if (setjmp(file->escape))
        return false;
    errno = 0;
    file->tiff =
        TIFFClientOpen("", mode, file, on_read, on_write, on_seek, on_close, on_size, NULL, NULL);
    if (!file->tiff)
        return false;
    bool done = work(file, context);
    TIFFClose(file->tiff);
    return done;
}

/* One may be read while another is written. */
bool tiff_use(Tiff *file, const char *mode, bool (*work)(Tiff *, void *), void *context) {
    file->files = file->source ? file->source->files : file->output->files;
    file->path = file->source ? file->source->path : file->output->path;
    TIFFSetErrorHandler(on_error);
    TIFFSetWarningHandler(on_warning);
    Tiff *outer = current;
    current = file;
    bool done = attempt(file, mode, work, context);
    current = outer;
    return done ? !file->files->error.status
                : file_fail(file->files, file->path, "cannot %s the TIFF",
                            file->source ? "read" : "write");
}
