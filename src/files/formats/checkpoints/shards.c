/* A sharded checkpoint: files of safetensors or of PyTorch, and an index in JSON that says which
 * has what. */
#include <stdlib.h>
#include <string.h>

#include "files/formats/checkpoints/json.h"
#include "files/formats/checkpoints/metadata.h"
#include "files/formats/format.h"
#include "files/names.h"

/* The one place where a name from a file is opened. So it must be that of a neighbour. */
static Archive *open_shard(Archive *index, const char *name) {
    Files *files = index->files;
    FileStatus status;
    if (!*name || path_name(name) != name || strchr(name, '\\') || !strcmp(name, "..") ||
        !strcmp(name, ".")) {
        file_fail(files, index->source->path,
                  "names the shard '%.120s', which is not a file in its folder", name);
        return NULL;
    }
    const char *path = path_beside(files, index->source->path, name);
    path = path && !strcmp(path, "-") ? "./-" : path;
    if (path && os_status(path, &status) && status.kind != PLAIN_FILE)
        file_fail(files, path, "is not a plain file, as a shard must be");
    Source *source = path && !files->error.status ? source_open(files, path, NULL) : NULL;
    const Format *format = source ? format_recognize_shard(source) : NULL;
    Archive *shard = format ? archive_read(source, format) : NULL;
    if (shard)
        shard->index = index;
    return shard;
}

/* Where several shards have a name, the index decides. A tensor that it leaves out is still listed,
 * so that a copy does not lose it. */
static bool include_shard(Archive *index, const Archive *shard, const char *name, json_t *map) {
    for (int64_t i = 0; shard->by_name && i < shard->count; i++) {
        const char *place = json_string_value(json_object_get(map, shard->entries[i]->name));
        if ((!place || !strcmp(place, name)) && !archive_include(index, shard->entries[i]))
            return false;
    }
    return true;
}

typedef struct {
    const char *tensor, *shard;
} ShardEntry;

static int compare_places(const void *a, const void *b) {
    return strcmp(((const ShardEntry *)a)->shard, ((const ShardEntry *)b)->shard);
}

static bool read_index(Archive *index, json_t *root) {
    Files *files = index->files;
    json_t *map = json_object_get(root, "weight_map");
    ShardEntry *places = ARENA_NEW(&files->arena, ShardEntry, (int64_t)json_object_size(map));
    if (!places || !json_read_metadata(index, json_object_get(root, "metadata")))
        return false;
    bool is_map = json_is_object(map);
    size_t count = 0;
    for (void *at = json_object_iter(map); at; at = json_object_iter_next(map, at), count++) {
        places[count] =
            (ShardEntry){json_object_iter_key(at), json_string_value(json_object_iter_value(at))};
        is_map &= places[count].shard != NULL;
    }
    if (!is_map)
        return file_fail(files, index->source->path,
                         "is JSON, but has no weight_map from tensors to shards");
    qsort(places, count, sizeof(ShardEntry), compare_places);
    const Archive *shard = NULL;
    for (const ShardEntry *place = places; place < places + count; place++) {
        if ((!shard || compare_places(place - 1, place)) &&
            !((shard = open_shard(index, place->shard)) &&
              include_shard(index, shard, place->shard, map)))
            return false;
        if (!archive_find(shard, place->tensor))
            return file_fail(files, index->source->path,
                             "places '%.120s' in %.120s, which does not have it", place->tensor,
                             place->shard);
    }
    return true;
}

bool index_list(Archive *archive) {
    char head[3] = "";
    int64_t size = archive->source->size;
    if (!source_read(archive->source, 0, head, min64(size, sizeof head)))
        return false;
    int64_t mark = memcmp(head, "\xEF\xBB\xBF", sizeof head) ? 0 : sizeof head;
    return json_read(archive, mark, size - mark, read_index);
}

static const Archive *shard_of(const OutputTensor *item) {
    return item->from ? item->from->archive : NULL;
}

bool shards_divide(Shards *shards, const AtomicFile *index, const OutputTensor *items,
                   int64_t count, int64_t size) {
    Files *files = index->files;
    if (!index->target)
        return file_refuse(files, index->path,
                           "is no plain file, so it can have no shards beside it");
    *shards = (Shards){ARENA_NEW(&files->arena, AtomicFile *, count),
                       ARENA_NEW(&files->arena, int64_t, count + 1), 0};
    if (!shards->outputs || !shards->starts)
        return false;
    for (int64_t i = 0, used = 0; i < count; i++) {
        int64_t bytes = rst_dtype_size(items[i].tensor.dtype);
        measure((rst_dims){items[i].tensor.shape, items[i].tensor.rank}, &bytes);
        if (!i || (size ? bytes > size - used : shard_of(&items[i]) != shard_of(&items[i - 1]))) {
            shards->starts[shards->count++] = i;
            used = 0;
        }
        used += size ? bytes : 0;
    }
    shards->starts[shards->count] = count;

    /* Indices with different names must not name the same shards. */
    size_t stem = length_without(index->path, ".safetensors.index.json");
    for (int64_t i = 0; i < shards->count; i++) {
        const char *path = files_print(files, "%.*s-%05" PRId64 "-of-%05" PRId64 ".safetensors",
                                       (int)stem, index->path, i + 1, shards->count);
        if (!path || !(shards->outputs[i] = atomic_file_find(files, path)))
            return false;
    }
    return true;
}

typedef struct {
    const OutputTensor *items;
    int64_t count;
    Metadata metadata;
} ShardIndex;

static void write_index(Text *text, const void *subject) {
    const ShardIndex *index = subject;
    int64_t total = 0;
    for (int64_t i = 0; i < index->count; i++)
        total = min64(total + index->items[i].bytes, INT64_MAX / 2);
    text_add(text, "{\n  \"metadata\": {\n");
    for (int64_t i = 0; i < index->metadata.count; i++) {
        const MetadataField *field = &index->metadata.items[i];
        if (!strcmp(field->key, "total_size"))
            continue;
        text_add(text, "    ");
        text_add_json(text, field->key);
        text_add(text, ": %s,\n", field->json);
    }
    text_add(text, "    \"total_size\": %" PRId64 "\n  },\n  \"weight_map\": {", total);
    for (int64_t i = 0; i < index->count; i++) {
        text_add(text, "%s\n    ", i ? "," : "");
        text_add_json(text, index->items[i].name);
        text_add(text, ": ");
        text_add_json(text, path_name(index->items[i].output_file->output->path));
    }
    text_add(text, "\n  }\n}\n");
}

bool index_write(OutputFile *output_file, const OutputTensor *items, int64_t count) {
    ShardIndex index = {items, count, {0}};
    if (!is_utf8(path_name(output_file->output->path)))
        return file_refuse(output_file->files, output_file->output->path,
                           "needs a name in UTF-8, for its shards");
    return metadata_collect(&index.metadata, output_file) &&
           (output_file->header =
                files_compose(output_file->files, write_index, &index, &output_file->header_size));
}
