#include "files/formats/checkpoints/metadata.h"

#include <stdlib.h>
#include <string.h>

#include "files/formats/format.h"

typedef struct {
    Remark remark;
    int64_t position;
} RankedRemark;

static int compare_candidates(const void *a, const void *b) {
    const RankedRemark *first = a, *second = b;
    int order = strcmp(first->remark.key, second->remark.key);
    return order ? order : compare64(second->position, first->position);
}

/* Those that are added later win. */
static bool add_candidates(RankedRemark **candidates, int64_t *count, Metadata metadata,
                           Arena *arena) {
    for (int64_t i = 0; i < metadata.count; i++, ++*count) {
        if (!(*candidates = arena_grow(arena, *candidates, *count, sizeof(RankedRemark))))
            return false;
        (*candidates)[*count] = (RankedRemark){metadata.items[i], *count};
    }
    return true;
}

static bool passes_on(const Archive *archive, const Product *product) {
    return (archive->format == &formats[INDEX]) == (product->format == &formats[INDEX]) &&
           (!product->is_shard || archive->collector == product);
}

bool metadata_collect(Metadata *metadata, const Product *product) {
    Arena *arena = &product->files->arena;
    for (int64_t i = 0; i < product->count; i++)
        if (product->items[i].from)
            product->items[i].from->archive->collector = product;
    RankedRemark *candidates = NULL;
    int64_t count = 0;
    for (const Archive *archive = product->files->archives; archive; archive = archive->next)
        if (passes_on(archive, product) && /* the last input is listed first */
            !add_candidates(&candidates, &count, archive->metadata, arena))
            return false;
    if (!add_candidates(&candidates, &count, product->metadata, arena))
        return false;
    *metadata = (Metadata){ARENA_NEW(arena, Remark, count), 0};
    if (!candidates || !metadata->items)
        return metadata->items != NULL;
    qsort(candidates, (size_t)count, sizeof(RankedRemark), compare_candidates);
    for (int64_t i = 0; i < count; i++)
        if (!i || strcmp(candidates[i - 1].remark.key, candidates[i].remark.key) != 0)
            metadata->items[metadata->count++] = candidates[i].remark;
    return true;
}
