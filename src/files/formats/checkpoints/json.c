#include "files/formats/checkpoints/json.h"

#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

#include "files/formats/format.h"
#include "files/names.h"

/* Jansson's lexer goes on after a failed allocation, with characters missing. So its memory comes
 * from an arena, which a failure leaves by a jump. An index reads its shards meanwhile. */
typedef struct Reading {
    struct Reading *outer;
    Arena arena;
    jmp_buf escape;
    Source *source;
    int64_t position, end;
} Reading;

static Reading *current;

static void *allocate(size_t size) {
    void *memory = arena_array(&current->arena, 1, size);
    if (!memory)
        longjmp(current->escape, 1);
    return memory;
}

static void release(void *memory) {
    (void)memory;
}

static size_t read_text(void *bytes, size_t size, void *context) {
    Reading *reading = context;
    return (size_t)source_read_on(reading->source, &reading->position, bytes,
                                  (uint64_t)min64((int64_t)size, reading->end - reading->position));
}

static NOINLINE bool parse(Reading *reading, Archive *archive, bool (*use)(Archive *, json_t *)) {
    if (setjmp(reading->escape))
        return false;
    json_error_t error;
    json_t *root =
        json_load_callback(read_text, reading, JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL, &error);
    if (!json_is_object(root))
        return file_fail(archive->files, archive->source->path,
                         "its JSON is damaged at byte %d: %s", error.position,
                         root ? "it is no object" : error.text);
    return !archive->files->error.status && use(archive, root);
}

bool json_read(Archive *archive, int64_t offset, int64_t size, bool (*use)(Archive *, json_t *)) {
    if (size > LONGEST_JSON)
        return file_fail(archive->files, archive->source->path,
                         "has %" PRId64 " bytes of JSON, above the limit of %d", size,
                         LONGEST_JSON);
    Reading reading = {.outer = current,
                       .arena = arena_new(NULL, &archive->files->error),
                       .source = archive->source,
                       .position = offset,
                       .end = offset + size};
    json_set_alloc_funcs(allocate, release);
    current = &reading;
    bool done = parse(&reading, archive, use);
    current = reading.outer;
    arena_free(&reading.arena);
    return done;
}

bool metadata_read(Archive *archive, json_t *object) {
    Files *files = archive->files;
    if (!(archive->metadata = ARENA_NEW(&files->arena, Remark, (int64_t)json_object_size(object))))
        return false;
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at)) {
        Remark *remark = &archive->metadata[archive->metadata_count++];
        const char *json =
            json_dumps(json_object_iter_value(at), JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
        if (!(remark->key = files_print(files, "%s", json_object_iter_key(at))) ||
            !(remark->json = files_print(files, "%s", json)))
            return false;
    }
    return true;
}

typedef struct {
    const Remark *remark;
    int64_t position;
} Candidate;

static int compare_candidates(const void *a, const void *b) {
    const Candidate *first = a, *second = b;
    int order = strcmp(first->remark->key, second->remark->key);
    return order ? order : compare64(first->position, second->position);
}

bool metadata_collect(Metadata *metadata, const Product *product) {
    Files *files = product->files;
    for (int64_t i = 0; i < product->count; i++)
        if (product->items[i].from)
            product->items[i].from->archive->collector = product;
    Candidate *candidates = NULL;
    int64_t found = 0;
    for (const Archive *archive = files->archives; archive; archive = archive->next) {
        if (archive->format != product->format ||
            (product->is_shard && archive->collector != product))
            continue;
        for (int64_t j = 0; j < archive->metadata_count;
             j++, found++) { /* the last input is listed first */
            if (!(candidates = arena_grow(&files->arena, candidates, found, sizeof(Candidate))))
                return false;
            candidates[found] = (Candidate){&archive->metadata[j], -found};
        }
    }
    *metadata = (Metadata){ARENA_NEW(&files->arena, const Remark *, found), 0};
    if (candidates)
        qsort(candidates, (size_t)found, sizeof(Candidate), compare_candidates);
    for (int64_t i = 0; metadata->remarks && i < found; i++)
        if (!i || strcmp(candidates[i - 1].remark->key, candidates[i].remark->key) != 0)
            metadata->remarks[metadata->count++] = candidates[i].remark;
    return metadata->remarks != NULL;
}
