/* Listing a checkpoint of PyTorch's. The keys and indices on the way to a value make its name. */
#include <stdlib.h>
#include <string.h>

#include "files/formats/checkpoints/torch.h"
#include "files/formats/format.h"
#include "files/names.h"

#define PICKLE_NAME "data.pkl"

/* Lists that share their items can stand for any number of values, in a few bytes. */
enum { MAX_DEPTH = 100, MAX_VISITS = 1 << 24, MAX_ENTRIES = 1 << 18, MAX_NAME = 1000 };

typedef struct {
    Checkpoint checkpoint;
    int64_t visits;
    char name[MAX_NAME + 1];
} CheckpointWalk;

#define walk_fail(walk, ...)                                                                       \
    file_fail((walk)->checkpoint.archive->files, (walk)->checkpoint.archive->source->path,         \
              __VA_ARGS__)

/* An object that was given items is of a subclass, such as EasyDict. */
static bool is_dict(Pickled value) {
    if (value.kind != PICKLED_CALL)
        return value.kind == PICKLED_DICT;
    const Pickled *call = value.object->call;
    return (value.object->count && !torch_is_tensor(value)) ||
           (pickled_is(call[0], PICKLED_NAME, "collections.OrderedDict") &&
            call[1].kind == PICKLED_TUPLE && !call[1].object->count);
}

/* How far apart its values are among its items; 0 if it has none that can be named. */
static int spacing_of(Pickled value) {
    return is_dict(value) ? 2 : value.kind == PICKLED_LIST || value.kind == PICKLED_TUPLE;
}

static bool visit(CheckpointWalk *walk, int depth) {
    if (depth > MAX_DEPTH)
        return walk_fail(walk, "nests its dicts and lists more than %d deep, or within themselves",
                         MAX_DEPTH);
    return ++walk->visits <= MAX_VISITS ||
           walk_fail(walk, "has more than the limit of %d values", MAX_VISITS);
}

/* NOLINTBEGIN(misc-no-recursion): MAX_DEPTH bounds it */
static bool find_tensor(CheckpointWalk *walk, Pickled value, int depth, bool *found) {
    int spacing = spacing_of(value);
    *found = torch_is_tensor(value);
    bool ok = visit(walk, depth);
    for (int64_t i = spacing - 1; ok && spacing && !*found && i < value.object->count; i += spacing)
        ok = find_tensor(walk, value.object->items[i], depth + 1, found);
    return ok;
}

static const char *describe_other(Files *files, Pickled value) {
    static const char *const kinds[PICKLED_REFERENCE + 1] = {
        [PICKLED_NONE] = "None",
        [PICKLED_BOOL] = "a bool",
        [PICKLED_INTEGER] = "a number",
        [PICKLED_NUMBER] = "a number",
        [PICKLED_BYTES] = "bytes",
        [PICKLED_TEXT] = "text",
        [PICKLED_NAME] = "a name in Python",
        [PICKLED_TUPLE] = "a tuple",
        [PICKLED_LIST] = "a list",
        [PICKLED_SET] = "a set",
        [PICKLED_DICT] = "a dict",
        [PICKLED_CALL] = "an object",
        [PICKLED_REFERENCE] = "a storage",
    };
    const Pickled *maker =
        value.kind == PICKLED_CALL && !is_dict(value) ? value.object->call : NULL;
    return maker && maker->kind == PICKLED_NAME
               ? files_print(files, "is no tensor, but an object that needs %.*s", maker->length,
                             maker->text)
               : files_print(files, "is no tensor, but %s",
                             kinds[is_dict(value) ? PICKLED_DICT : value.kind]);
}

/* With a `problem`, the value is not looked at. */
static bool add_entry(CheckpointWalk *walk, Pickled value, bool has_name, const char *problem) {
    Archive *archive = walk->checkpoint.archive;
    if (archive->count == MAX_ENTRIES)
        return walk_fail(walk, "has more than the limit of %d tensors", MAX_ENTRIES);
    Entry *entry = archive_add(archive, has_name ? walk->name : NULL);
    if (!entry)
        return false;
    if (problem || !torch_is_tensor(value))
        entry->foreign = problem ? problem : describe_other(archive->files, value);
    else if (!torch_describe(&walk->checkpoint, entry, value))
        return false;
    return entry->foreign ? entry_describe(entry, RST_UINT8, RST_DIMS(0), NULL)
                          : !archive->files->error.status;
}

/* False for a key that makes no name. Its item is then named by its place. */
static bool extend_name(Text *name, Pickled key, int64_t place) {
    bool is_text =
        key.kind == PICKLED_TEXT && !memchr(key.text, 0, (size_t)min64(key.length, MAX_NAME + 1));
    if (is_text)
        text_add(name, "%.*s", (int)min64(key.length, MAX_NAME + 1), key.text);
    else if (key.kind == PICKLED_INTEGER)
        text_add(name, "%" PRId64, key.integer);
    else
        text_add(name, "<%" PRId64 ">", place);
    return is_text || key.kind == PICKLED_INTEGER;
}

/* An inner dict or list with no tensor in it is one entry. */
static bool add_value(CheckpointWalk *walk, Pickled value, Text name, int depth) {
    int spacing = spacing_of(value);
    bool has_tensors;
    if (!find_tensor(walk, value, depth, &has_tensors))
        return false;
    if (!spacing || (depth && !has_tensors))
        return add_entry(walk, value, depth > 0, NULL);
    const Pickled *items = value.object->items;
    for (int64_t i = 0; i < value.object->count; i += spacing) {
        Text inner = name;
        Pickled key = spacing > 1 ? items[i] : (Pickled){PICKLED_INTEGER, .integer = i};
        text_add(&inner, "%s", depth ? "." : "");
        bool is_named = extend_name(&inner, key, i / spacing);
        if (inner.length > MAX_NAME)
            return walk_fail(walk, "has a name of more than %d bytes: '%.80s...'", MAX_NAME,
                             walk->name);
        if (!(is_named ? add_value(walk, items[i + spacing - 1], inner, depth + 1)
                       : add_entry(walk, key, true,
                                   "has a key that is neither an integer nor plain text")))
            return false;
    }
    return true;
}
/* NOLINTEND(misc-no-recursion) */

ZipMember *torch_find_member(const Zip *zip, const ZipMember *pickle, const char *name) {
    const char *path =
        files_print(zip->source->files, "%.*s%s", (int)length_without(pickle->name, PICKLE_NAME),
                    pickle->name, name);
    return path ? member_find(zip, path) : NULL;
}

ZipMember *torch_find_pickle(const Zip *zip) {
    for (ZipMember *member = zip->members; member < zip->members + zip->count; member++) {
        const char *slash = strchr(member->name, '/');
        if (slash && !strcmp(slash + 1, PICKLE_NAME) &&
            (torch_find_member(zip, member, "version") ||
             torch_find_member(zip, member, ".data/version")))
            return member;
    }
    return NULL;
}

static bool read_byte_order(Checkpoint *checkpoint) {
    Files *files = checkpoint->archive->files;
    ZipMember *member = torch_find_member(checkpoint->zip, checkpoint->pickle, "byteorder");
    char order[sizeof "little" + 1] = "";
    if (!member ||
        !member_read_at(checkpoint->zip, member, 0, order, min64(member->size, sizeof order - 1)))
        return !files->error.status;
    checkpoint->is_big_endian = !strcmp(order, "big");
    return checkpoint->is_big_endian || !strcmp(order, "little") ||
           file_fail(files, member->text, "is '%s', and neither little nor big", order);
}

static bool read_pickle(CheckpointWalk *walk, ZipMember *member) {
    Files *files = walk->checkpoint.archive->files;
    if (member->size > PICKLE_MAX_BYTES)
        return file_fail(files, member->text, "has %" PRId64 " bytes, above the limit of %d",
                         member->size, PICKLE_MAX_BYTES);
    uint8_t *bytes = malloc((size_t)member->size + 1);
    if (!bytes)
        return files_out_of_memory(files);
    Pickle pickle = {.room = 0};
    bool done = member_read_at(walk->checkpoint.zip, member, 0, bytes, member->size) &&
                pickle_read(&pickle, files, member->text, bytes, member->size) &&
                add_value(walk, pickle.root, text_over(walk->name, sizeof walk->name), 0);
    arena_free(&pickle.arena);
    free(bytes);
    return done;
}

/* Those of the storages that no entry reads. */
static bool count_unlisted_bytes(const Checkpoint *checkpoint) {
    Archive *archive = checkpoint->archive;
    const Zip *zip = checkpoint->zip;
    bool *is_read = ARENA_NEW(&archive->files->arena, bool, zip->count);
    for (int64_t i = 0; is_read && i < archive->count; i++)
        is_read[archive->entries[i]->index] |= archive->entries[i]->detail != NULL;
    for (int64_t i = 0; is_read && i < zip->count; i++) {
        const char *slash = strchr(zip->members[i].name, '/');
        if (!is_read[i] && slash && !strncmp(slash, "/data/", strlen("/data/")))
            archive->unlisted_bytes += zip->members[i].size;
    }
    return is_read != NULL;
}

bool torch_list(Archive *archive) {
    /* Transformers expects this of a file of safetensors. */
    static const MetadataField origin = {"format", "\"pt\""};
    Files *files = archive->files;
    archive->format = &formats[PYTORCH];
    archive->variant = archive->format->title;
    archive->metadata = (Metadata){arena_copy(&files->arena, &origin, 1, sizeof origin), 1};
    Zip *zip = archive->metadata.items ? members_list(archive) : NULL;
    ZipMember *pickle = zip ? torch_find_pickle(zip) : NULL;
    if (!pickle)
        return file_fail(files, archive->source->path,
                         "is a zip archive, but has no " PICKLE_NAME " of PyTorch's");
    for (int64_t i = 0; i < zip->count; i++) /* torch.save can be told to leave checksums at 0 */
        zip->members[i].is_trusted = !zip->members[i].has_checksum;
    CheckpointWalk walk = {.checkpoint = {archive, zip, pickle, false}};
    return read_byte_order(&walk.checkpoint) && read_pickle(&walk, pickle) &&
           count_unlisted_bytes(&walk.checkpoint);
}
