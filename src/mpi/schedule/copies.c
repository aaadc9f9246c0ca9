#include "mpi/schedule/copies.h"

#include <string.h>

#include "base/hash.h"
#include "cpu/plan/program.h"

enum { BUCKETS = 1024 };

typedef struct CachedCopy {
    struct CachedCopy *next;
    const Region *region;
    const Program *program;
} CachedCopy;

bool copies_init(CopyCache *copies, const Job *job, Arena *arena) {
    *copies = (CopyCache){ARENA_NEW(arena, CachedCopy *, BUCKETS), job, arena};
    return copies->buckets != NULL;
}

static bool are_alike(const Region *a, const Region *b) {
    if (a->loops != b->loops || a->forms != b->forms || a->route.size != b->route.size ||
        a->route.step_count != b->route.step_count)
        return false;
    const Visit *ours = a->route.steps, *theirs = b->route.steps;
    for (int i = 0; i < a->route.step_count; i++, ours = ours->next, theirs = theirs->next)
        if (ours->node != theirs->node || ours->form != theirs->form)
            return false;
    return memcmp(a->cells, b->cells, region_cell_bytes(a->loops, a->forms)) == 0;
}

/* A copy that has its own list of steps, or NULL. */
static Region *keep_region(const Region *region, Arena *arena) {
    int count = region->route.step_count;
    Visit *steps = ARENA_NEW(arena, Visit, count);
    Region *kept = steps ? region_clone(&(RegionPool){.arena = arena}, region) : NULL;
    if (!kept)
        return NULL;
    const Visit *step = region->route.steps;
    for (int i = 0; i < count; i++, step = step->next) {
        steps[i] = *step;
        steps[i].next = i + 1 < count ? &steps[i + 1] : NULL;
    }
    kept->route.steps = count ? steps : NULL;
    return kept;
}

const Program *copies_find(CopyCache *copies, const Region *region) {
    uint64_t hash = hash_bytes(region->cells, region_cell_bytes(region->loops, region->forms));
    CachedCopy **bucket = &copies->buckets[hash % BUCKETS];
    for (const CachedCopy *copy = *bucket; copy; copy = copy->next)
        if (are_alike(copy->region, region))
            return copy->program;

    Region *kept = keep_region(region, copies->arena);
    const Program *program = kept ? program_plan_region(kept, copies->job, copies->arena) : NULL;
    CachedCopy *copy = program ? ARENA_NEW(copies->arena, CachedCopy, 1) : NULL;
    if (!copy)
        return NULL;
    *copy = (CachedCopy){*bucket, kept, program};
    *bucket = copy;
    return program;
}
