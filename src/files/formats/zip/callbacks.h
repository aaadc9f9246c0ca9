/* What reading and writing through libzip share. It sees our files only through callbacks. */
#pragma once

#include <zip.h>

#include "files/files.h"

static inline bool libzip_fail(Files *files, const char *path, const char *action,
                               zip_error_t *error) {
    const char *cause = zip_error_code_zip(error) == ZIP_ER_NOZIP
                            ? "it lacks the directory at its end, so it is probably truncated"
                            : zip_error_strerror(error);
    return file_fail(files, path, "cannot %s the zip archive: %s", action,
                     cause ? cause : "out of memory");
}

static inline zip_t *libzip_open(Files *files, const char *path, zip_source_callback serve,
                                 void *context, int flags) {
    zip_error_t error;
    zip_error_init(&error);
    zip_source_t *source = zip_source_function_create(serve, context, &error);
    zip_t *zip = source ? zip_open_from_source(source, flags, &error) : NULL;
    if (!zip) {
        libzip_fail(files, path, flags & ZIP_RDONLY ? "read" : "write", &error);
        zip_source_free(source);
    }
    zip_error_fini(&error);
    return zip;
}

static inline zip_int64_t libzip_seek(int64_t *position, int64_t end, void *data, zip_uint64_t size,
                                      zip_error_t *error) {
    int64_t target = zip_source_seek_compute_offset((zip_uint64_t)*position, (zip_uint64_t)end,
                                                    data, size, error);
    *position = target < 0 ? *position : target;
    return target < 0 ? -1 : 0;
}

/* The commands that every source answers alike. */
static inline zip_int64_t libzip_answer(zip_source_cmd_t command, void *data, zip_uint64_t size,
                                        int64_t length, zip_error_t *error) {
    if (command == ZIP_SOURCE_ERROR)
        return zip_error_to_data(error, data, size);
    if (command != ZIP_SOURCE_STAT)
        return 0;
    zip_stat_t *status = data;
    zip_stat_init(status);
    status->size = (zip_uint64_t)length;
    status->valid = ZIP_STAT_SIZE;
    return sizeof *status;
}
