/* libzip writes an archive when it is closed, and asks for each member's bytes in turn. */
#include <string.h>
#include <time.h>

#include "files/formats/numpy/npy.h"
#include "files/formats/zip/callbacks.h"

enum { LONGEST_NAME = 65535, DEFLATE_LEVEL = 3 };

typedef struct {
    AtomicFile *output;
    Feed *feed;
    int64_t position;
    zip_error_t error;
} NpzWriter;

typedef struct {
    NpzWriter *writer;
    const char *header;
    int64_t header_size, size, position;
} NpzMember;

static zip_int64_t serve_archive(void *context, void *data, zip_uint64_t size,
                                 zip_source_cmd_t command) {
    NpzWriter *writer = context;
    switch (command) {
    case ZIP_SOURCE_WRITE:
        if (!atomic_file_write(writer->output, writer->position, data, (int64_t)size))
            return zip_error_set(&writer->error, ZIP_ER_WRITE, 0), -1;
        atomic_file_settle(writer->output, writer->position += (int64_t)size);
        return (zip_int64_t)size;
    case ZIP_SOURCE_SEEK_WRITE:
        return libzip_seek(&writer->position, writer->output->size, data, size, &writer->error);
    case ZIP_SOURCE_TELL_WRITE:
        return writer->position;
    case ZIP_SOURCE_SUPPORTS:
        return ZIP_SOURCE_SUPPORTS_WRITABLE;
    default:
        return libzip_answer(command, data, size, 0, &writer->error);
    }
}

static zip_int64_t serve_member(void *context, void *data, zip_uint64_t size,
                                zip_source_cmd_t command) {
    NpzMember *member = context;
    NpzWriter *writer = member->writer;
    if (command == ZIP_SOURCE_SUPPORTS)
        return ZIP_SOURCE_SUPPORTS_READABLE;
    if (command != ZIP_SOURCE_READ)
        return libzip_answer(command, data, size, member->size, &writer->error);
    bool in_header = member->position < member->header_size;
    int64_t count =
        min64((int64_t)size, (in_header ? member->header_size : member->size) - member->position);
    if (in_header)
        memcpy(data, member->header + member->position, (size_t)count);
    else if (!feed_read(writer->feed, data, count))
        return zip_error_set(&writer->error, ZIP_ER_READ, 0), -1;
    member->position += count;
    return count;
}

bool npz_admit(OutputTensor *item) {
    return strlen(item->name) + strlen(".npy") <= LONGEST_NAME ||
           file_refuse(item->output_file->files, item_text(item),
                       "its name is too long for a zip archive");
}

static bool add_member(zip_t *zip, NpzWriter *writer, const OutputTensor *item) {
    Files *files = item->output_file->files;
    bool is_foreign = item->from && item->from->foreign;
    const char *old_name = is_foreign ? item->from->spelling : "";
    const char *name = files_print(files, "%s%s", item->name,
                                   is_foreign ? old_name + strlen(item->from->name) : ".npy");
    NpzMember *member = name ? ARENA_NEW(&files->arena, NpzMember, 1) : NULL;
    if (!member ||
        !(is_foreign || (member->header = npy_header(files, &item->tensor, &member->header_size))))
        return false;
    member->writer = writer;
    member->size = member->header_size + item->bytes;

    zip_source_t *source = zip_source_function(zip, serve_member, member);
    zip_int64_t index = source ? zip_file_add(zip, name, source, 0) : -1;
    if (index < 0) {
        zip_source_free(source);
        return false;
    }
    /* As in NumPy, the time is the first that the format has, so equal tensors give equal files. */
    time_t start = mktime(&(struct tm){.tm_year = 80, .tm_mday = 1, .tm_isdst = -1});
    return zip_set_file_compression(zip, (zip_uint64_t)index,
                                    item->is_compressed ? ZIP_CM_DEFLATE : ZIP_CM_STORE,
                                    item->is_compressed ? DEFLATE_LEVEL : 0) == 0 &&
           zip_file_set_mtime(zip, (zip_uint64_t)index, start, 0) == 0;
}

bool npz_encode(OutputFile *output_file, Feed *feed) {
    static const char empty[22] = "PK\5\6"; /* which libzip would take as a wish for no file */
    if (!output_file->count)
        return atomic_file_write(output_file->output, 0, empty, sizeof empty);
    NpzWriter writer = {.output = output_file->output, .feed = feed};
    zip_t *zip = libzip_open(output_file->files, output_file->output->path, serve_archive, &writer,
                             ZIP_CREATE | ZIP_TRUNCATE);
    if (!zip)
        return false;
    int64_t added = 0;
    while (added < output_file->count && add_member(zip, &writer, &output_file->items[added]))
        added++;
    if (added == output_file->count && zip_close(zip) == 0)
        return true;
    libzip_fail(output_file->files, output_file->output->path, "write", zip_get_error(zip));
    zip_discard(zip);
    return false;
}
