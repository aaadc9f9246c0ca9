#include "files/formats/zip/members.h"

#include <stdlib.h>
#include <string.h>

#include "files/formats/format.h"
#include "files/formats/zip/callbacks.h"
#include "files/names.h"

enum { BLOCK = 256 << 10 };

/* ---- Reading one */

static bool reader_fail(const MemberReader *reader, zip_error_t *error) {
    return libzip_fail(reader->files, reader->member->text, "read", error);
}

static bool open_with(MemberReader *reader, const Zip *zip, const ZipMember *member,
                      zip_flags_t flags) {
    *reader =
        (MemberReader){zip->source->files, member,
                       zip_fopen_index(zip->handle, (zip_uint64_t)(member - zip->members), flags)};
    return reader->file || reader_fail(reader, zip_get_error(zip->handle));
}

bool member_open(MemberReader *reader, const Zip *zip, const ZipMember *member) {
    return open_with(reader, zip, member, 0);
}

bool member_close(const MemberReader *reader, bool result) {
    if (reader->file)
        zip_fclose(reader->file);
    return result;
}

static bool wrong_size(const MemberReader *reader, const char *side) {
    return file_fail(reader->files, reader->member->text,
                     "is damaged: it holds %s than the %" PRId64 " bytes that it claims", side,
                     reader->member->size);
}

bool member_read(void *context, void *bytes, int64_t size) {
    MemberReader *reader = context;
    for (int64_t done = 0, count; done < size; done += count) {
        count = zip_fread(reader->file, (uint8_t *)bytes + done,
                          (zip_uint64_t)min64(size - done, BLOCK));
        if (count <= 0)
            return count ? reader_fail(reader, zip_file_get_error(reader->file))
                         : wrong_size(reader, "fewer");
    }
    return true;
}

/* Reads the next bytes into a store, or with NULL drops them. */
static bool pour(MemberReader *reader, TemporaryStore *store, int64_t size) {
    if (store && store->memory)
        return member_read(reader, store->memory, size);
    uint8_t *block = malloc((size_t)min64(size + 1, BLOCK));
    bool ok = block || files_out_of_memory(reader->files);
    for (int64_t done = 0, count; ok && done < size; done += count) {
        count = min64(size - done, BLOCK);
        ok = member_read(reader, block, count) &&
             (!store || store_write(reader->files, store, done, block, count));
    }
    free(block);
    return ok;
}

/* Only the read past the end tests the checksum. */
static bool finish(MemberReader *reader) {
    uint8_t byte;
    int64_t count = zip_fread(reader->file, &byte, 1);
    return !count || (count < 0 ? reader_fail(reader, zip_file_get_error(reader->file))
                                : wrong_size(reader, "more"));
}

bool member_unpack(Zip *zip, ZipMember *member, int64_t skip, TemporaryStore *store) {
    if (!store && member->is_trusted)
        return true;
    MemberReader reader;
    return member->is_trusted = member_close(
               &reader, member_open(&reader, zip, member) && pour(&reader, NULL, skip) &&
                            pour(&reader, store, member->size - skip) && finish(&reader));
}

bool member_read_at(Zip *zip, ZipMember *member, int64_t offset, void *bytes, int64_t size) {
    Files *files = zip->source->files;
    if (!member->is_deflated)
        return member_unpack(zip, member, 0, NULL) &&
               source_read(zip->source, member->offset + offset, bytes, size);
    if (zip->inflated != member) {
        zip->inflated = NULL;
        store_free(files, &zip->copy);
        if (!store_new(files, &zip->copy, member->size, "an unpacked input") ||
            !member_unpack(zip, member, 0, &zip->copy))
            return false;
        zip->inflated = member;
    }
    return store_read(files, &zip->copy, offset, bytes, size);
}

/* ---- Listing them */

static zip_int64_t serve(void *context, void *data, zip_uint64_t size, zip_source_cmd_t command) {
    Zip *zip = context;
    int64_t result;
    switch (command) {
    case ZIP_SOURCE_OPEN:
        return zip->position = 0;
    case ZIP_SOURCE_READ:
        if ((result = source_read_on(zip->source, &zip->position, data, size)) < 0)
            zip_error_set(&zip->error, ZIP_ER_READ, 0);
        return result;
    case ZIP_SOURCE_SEEK:
        return libzip_seek(&zip->position, zip->source->size, data, size, &zip->error);
    case ZIP_SOURCE_TELL:
        return zip->position;
    case ZIP_SOURCE_SUPPORTS:
        return ZIP_SOURCE_SUPPORTS_SEEKABLE;
    default:
        return libzip_answer(command, data, size, zip->source->size, &zip->error);
    }
}

/* libzip does not tell where a member's data lies, but reads it from there. */
static bool find_data(const Zip *zip, ZipMember *member) {
    MemberReader reader;
    uint8_t byte;
    bool found =
        open_with(&reader, zip, member, ZIP_FL_COMPRESSED) && member_read(&reader, &byte, 1);
    member->offset = zip->position - 1;
    return member_close(&reader, found);
}

static bool describe_member(const Zip *zip, ZipMember *member) {
    const Source *source = zip->source;
    Files *files = source->files;
    zip_stat_t status;
    if (zip_stat_index(zip->handle, (zip_uint64_t)(member - zip->members), 0, &status) != 0 ||
        !status.name)
        return libzip_fail(files, source->path, "read", zip_get_error(zip->handle));
    *member = (ZipMember){status.name,
                          files_print(files, "%s:%.*s", source->path,
                                      (int)min64((int64_t)length_without(status.name, ".npy"), 120),
                                      status.name),
                          status.size > INT64_MAX ? INT64_MAX : (int64_t)status.size,
                          .stored = (int64_t)status.comp_size,
                          .is_deflated = status.comp_method == ZIP_CM_DEFLATE,
                          .has_checksum = status.crc != 0};
    if (!member->text || !source_has(source, status.comp_size, "a member"))
        return false;
    if (status.encryption_method != ZIP_EM_NONE ||
        !(member->is_deflated || status.comp_method == ZIP_CM_STORE))
        return file_fail(files, member->text,
                         "is encrypted, or compressed otherwise than by deflate");
    return claim_is_possible(files, member->text, member->size, member->stored,
                             member->is_deflated ? DEFLATE_LIMIT : 1) &&
           (!member->stored || find_data(zip, member)) &&
           source_has(source, (uint64_t)(member->offset + member->stored), "a member");
}

static int compare_places(const void *a, const void *b) {
    const ZipMember *first = *(ZipMember *const *)a, *second = *(ZipMember *const *)b;
    int order = compare64(first->offset, second->offset);
    return order ? order : compare64(first->stored, second->stored);
}

/* Members that share their bytes are how a small archive claims terabytes. */
static bool describe_members(Zip *zip) {
    Files *files = zip->source->files;
    zip->count = zip_get_num_entries(zip->handle, 0);
    zip->members = ARENA_NEW(&files->arena, ZipMember, zip->count);
    ZipMember **sorted = ARENA_NEW(&files->arena, ZipMember *, zip->count);
    if (!zip->members || !sorted)
        return false;
    for (int64_t i = 0; i < zip->count; i++)
        if (!describe_member(zip, sorted[i] = &zip->members[i]))
            return false;
    qsort(sorted, (size_t)zip->count, sizeof(ZipMember *), compare_places);
    for (int64_t i = 1; i < zip->count; i++)
        if (sorted[i]->offset < sorted[i - 1]->offset + sorted[i - 1]->stored)
            return file_fail(files, sorted[i]->text, "is damaged: it overlaps another member");
    return true;
}

Zip *members_list(Archive *archive) {
    if (archive->state)
        return archive->state;
    Zip *zip = archive->state = ARENA_NEW(&archive->files->arena, Zip, 1);
    if (!zip)
        return NULL;
    zip->source = archive->source;
    zip->handle = libzip_open(archive->files, archive->source->path, serve, zip, ZIP_RDONLY);
    return zip->handle && describe_members(zip) ? zip : NULL;
}

ZipMember *member_find(const Zip *zip, const char *name) {
    int64_t index = zip_name_locate(zip->handle, name, 0);
    return index < 0 ? NULL : &zip->members[index];
}

void members_close(Archive *archive) {
    Zip *zip = archive->state;
    store_free(archive->files, &zip->copy);
    if (zip->handle)
        zip_discard(zip->handle);
}
