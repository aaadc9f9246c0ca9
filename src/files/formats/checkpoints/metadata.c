#include "files/formats/checkpoints/metadata.h"

#include <stdlib.h>
#include <string.h>

#include "files/formats/format.h"

typedef struct {
    MetadataField field;
    int64_t position;
} RankedField;

static int compare_candidates(const void *a, const void *b) {
    const RankedField *first = a, *second = b;
    int order = strcmp(first->field.key, second->field.key);
    return order ? order : compare64(second->position, first->position);
}

/* Those that are added later win. */
static bool add_candidates(RankedField **candidates, int64_t *count, Metadata metadata,
                           Arena *arena) {
    for (int64_t i = 0; i < metadata.count; i++, ++*count) {
        if (!(*candidates = arena_grow(arena, *candidates, *count, sizeof(RankedField))))
            return false;
        (*candidates)[*count] = (RankedField){metadata.items[i], *count};
    }
    return true;
}

static bool passes_on(const Archive *archive, const OutputFile *output_file) {
    return (archive->format == &formats[INDEX]) == (output_file->format == &formats[INDEX]) &&
           (!output_file->is_shard || archive->collector == output_file);
}

bool metadata_collect(Metadata *metadata, const OutputFile *output_file) {
    Arena *arena = &output_file->files->arena;
    for (int64_t i = 0; i < output_file->count; i++)
        if (output_file->items[i].from)
            output_file->items[i].from->archive->collector = output_file;
    RankedField *candidates = NULL;
    int64_t count = 0;
    for (const Archive *archive = output_file->files->archives; archive; archive = archive->next)
        if (passes_on(archive, output_file) && /* the last input is listed first */
            !add_candidates(&candidates, &count, archive->metadata, arena))
            return false;
    if (!add_candidates(&candidates, &count, output_file->metadata, arena))
        return false;
    *metadata = (Metadata){ARENA_NEW(arena, MetadataField, count), 0};
    if (!candidates || !metadata->items)
        return metadata->items != NULL;
    qsort(candidates, (size_t)count, sizeof(RankedField), compare_candidates);
    for (int64_t i = 0; i < count; i++)
        if (!i || strcmp(candidates[i - 1].field.key, candidates[i].field.key) != 0)
            metadata->items[metadata->count++] = candidates[i].field;
    return true;
}
