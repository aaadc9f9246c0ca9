/* .npz is a zip archive of .npy files. libzip reads the directory, and inflates. */
#include <stdlib.h>
#include <string.h>

#include "files/formats/numpy/npy.h"
#include "files/formats/numpy/npz.h"

enum { BLOCK = 256 << 10 };

typedef struct {
    zip_t *zip;
    Source *source;
    int64_t position;
    zip_error_t error;
} Zip;

static zip_int64_t serve(void *context, void *data, zip_uint64_t size, zip_source_cmd_t command) {
    Zip *state = context;
    int64_t result;
    switch (command) {
    case ZIP_SOURCE_OPEN:
        return state->position = 0;
    case ZIP_SOURCE_READ:
        if ((result = source_read_on(state->source, &state->position, data, size)) < 0)
            zip_error_set(&state->error, ZIP_ER_READ, 0);
        return result;
    case ZIP_SOURCE_SEEK:
        return npz_seek(&state->position, state->source->size, data, size, &state->error);
    case ZIP_SOURCE_TELL:
        return state->position;
    case ZIP_SOURCE_SUPPORTS:
        return ZIP_SOURCE_SUPPORTS_SEEKABLE;
    default:
        return npz_answer(command, data, size, state->source->size, &state->error);
    }
}

typedef struct {
    Entry *entry;
    zip_file_t *file;
    int64_t left; /* by the directory. libzip itself would inflate any amount */
} Member;

static bool member_fail(const Member *member, zip_error_t *error) {
    return npz_fail(member->entry->archive->files, entry_text(member->entry), "read", error);
}

static bool member_open(Member *member, Entry *entry, zip_flags_t flags) {
    zip_t *zip = ((Zip *)entry->archive->state)->zip;
    *member =
        (Member){entry, zip_fopen_index(zip, (zip_uint64_t)entry->index, flags), entry->count};
    return member->file || member_fail(member, zip_get_error(zip));
}

static bool member_close(const Member *member, bool result) {
    if (member->file)
        zip_fclose(member->file);
    return result;
}

static bool wrong_size(const Member *member, const char *side) {
    return file_fail(member->entry->archive->files, entry_text(member->entry),
                     "is damaged: it holds %s than the %" PRId64 " bytes that it claims", side,
                     member->entry->count);
}

static bool member_read(void *context, void *bytes, int64_t size) {
    Member *member = context;
    for (int64_t done = 0, count; done < size; done += count) {
        count = zip_fread(member->file, (uint8_t *)bytes + done,
                          (zip_uint64_t)min64(size - done, BLOCK));
        if (count <= 0)
            return count ? member_fail(member, zip_file_get_error(member->file))
                         : wrong_size(member, "fewer");
    }
    member->left -= size;
    return true;
}

/* Reads the next bytes into a store, or with NULL drops them. */
static bool member_pour(Member *member, Store *store, int64_t size) {
    Files *files = member->entry->archive->files;
    if (store && store->memory)
        return member_read(member, store->memory, size);
    uint8_t *block = malloc((size_t)min64(size + 1, BLOCK));
    bool ok = block || files_out_of_memory(files);
    for (int64_t done = 0, count; ok && done < size; done += count) {
        count = min64(size - done, BLOCK);
        ok = member_read(member, block, count) &&
             (!store || store_write(files, store, done, block, count));
    }
    free(block);
    return ok;
}

/* Only the read past the end tests the checksum. */
static bool member_finish(Member *member) {
    uint8_t byte;
    int64_t count = zip_fread(member->file, &byte, 1);
    return !count || (count < 0 ? member_fail(member, zip_file_get_error(member->file))
                                : wrong_size(member, "more"));
}

bool npz_unpack(Entry *entry, Store *store) {
    Member member;
    return member_close(&member, member_open(&member, entry, 0) &&
                                     member_pour(&member, NULL, entry->count - entry->bytes) &&
                                     member_pour(&member, store, entry->bytes) &&
                                     member_finish(&member));
}

/* libzip does not tell where a member's data lies, but reads it from there. */
static bool find_data(Entry *entry, int64_t *offset) {
    Member member;
    uint8_t byte;
    bool found = member_open(&member, entry, ZIP_FL_COMPRESSED) && member_read(&member, &byte, 1);
    *offset = ((Zip *)entry->archive->state)->position - 1;
    return member_close(&member, found);
}

static bool describe_member(Entry *entry, const zip_stat_t *status) {
    Files *files = entry->archive->files;
    Member member;
    NpyFile file = {member_read, &member, entry->count, 0, 0};
    if (!member_close(&member, member_open(&member, entry, 0) && npy_read(entry, &file)))
        return false;
    if (entry->foreign)
        return (entry->spelling = files_print(files, "%s", status->name)) &&
               entry_describe(entry, RST_UINT8, RST_DIMS(entry->count), false);
    entry->offset += file.header_size;
    return file.header_size + entry->bytes == entry->count ||
           file_fail(files, entry_text(entry),
                     "is damaged: it has %" PRId64 " bytes more than its shape needs",
                     entry->count - file.header_size - entry->bytes);
}

typedef struct {
    int64_t start, stop;
    const Entry *entry;
} Place;

static bool add_member(Archive *archive, int64_t index, Place *place) {
    Files *files = archive->files;
    zip_t *zip = ((Zip *)archive->state)->zip;
    zip_stat_t status;
    if (zip_stat_index(zip, (zip_uint64_t)index, 0, &status) != 0 || !status.name)
        return npz_fail(files, archive->source->path, "read", zip_get_error(zip));
    size_t length = strlen(status.name);
    if (!status.size && length && status.name[length - 1] == '/')
        return true;
    length -= length >= 4 && !strcmp(status.name + length - 4, ".npy") ? 4 : 0;
    const char *name = files_print(files, "%.*s", (int)length, status.name);
    Entry *entry = name ? archive_add(archive, name) : NULL;
    if (!entry || !source_has(archive->source, status.comp_size, "a member"))
        return false;
    bool is_stored = status.comp_method == ZIP_CM_STORE;
    if (status.encryption_method != ZIP_EM_NONE ||
        !(is_stored || status.comp_method == ZIP_CM_DEFLATE))
        return file_fail(files, entry_text(entry),
                         "is encrypted, or compressed otherwise than by deflate");

    int64_t stored = (int64_t)status.comp_size;
    entry->index = index;
    entry->count = status.size > INT64_MAX ? INT64_MAX : (int64_t)status.size;
    entry->packing = is_stored ? ENTRY_UNCHECKED : ENTRY_PACKED;
    entry->is_compressed = !is_stored;
    if (!claim_is_possible(entry, entry->count, stored, is_stored ? 1 : DEFLATE_LIMIT) ||
        (stored && !find_data(entry, &entry->offset)))
        return false;
    *place = (Place){entry->offset, entry->offset + stored, entry};
    return source_has(archive->source, (uint64_t)place->stop, "a member") &&
           describe_member(entry, &status);
}

static int compare_places(const void *a, const void *b) {
    const Place *first = a, *second = b;
    int order = compare64(first->start, second->start);
    return order ? order : compare64(first->stop, second->stop);
}

bool npz_list(Archive *archive) {
    Files *files = archive->files;
    Zip *state = archive->state = ARENA_NEW(&files->arena, Zip, 1);
    if (!state)
        return false;
    state->source = archive->source;
    if (!(state->zip = npz_open(files, archive->source->path, serve, state, ZIP_RDONLY)))
        return false;
    int64_t count = zip_get_num_entries(state->zip, 0);
    Place *places = ARENA_NEW(&files->arena, Place, count);
    for (int64_t i = 0; i < count; i++)
        if (!places || !add_member(archive, i, &places[i]))
            return false;
    /* Members that share their bytes are how a small archive claims terabytes. */
    if (count)
        qsort(places, (size_t)count, sizeof(Place), compare_places);
    for (int64_t i = 1; i < count; i++)
        if (places[i].start < places[i - 1].stop)
            return file_fail(files, entry_text(places[i].entry),
                             "is damaged: it overlaps another member");
    return places != NULL;
}

void npz_close(Archive *archive) {
    if (((Zip *)archive->state)->zip)
        zip_discard(((Zip *)archive->state)->zip);
}
