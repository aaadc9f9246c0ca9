#include "base/bump.h"

#include "base/arith.h"

/* An arena adds a header to each block, and rounds its size or aligns it to a cache line. */
enum { ALIGNMENT = 16, ARENA_OVERHEAD = 80 };

/* Each block is charged for the worst padding, so no address changes what a run uses. */
static void *allocate(void *context, size_t size) {
    Bump *bump = context;
    int64_t start = bump->used, end;
    if (!checked_add(start + ALIGNMENT, (int64_t)size, &end) || end > bump->size)
        return NULL;
    bump->used = end;
    bump->live_blocks++;
    if (bump->lender)
        return bump->lender->allocate(bump->lender->context, size);
    uint8_t *block = bump->buffer + start;
    return block + -(uintptr_t)block % ALIGNMENT;
}

static void release(void *context, void *block) {
    Bump *bump = context;
    if (bump->lender)
        bump->lender->release(bump->lender->context, block);
    else if (--bump->live_blocks == 0)
        bump->used = 0;
}

rst_allocator bump_allocator(Bump *bump) {
    return (rst_allocator){allocate, release, bump};
}

bool is_bump(const rst_allocator *allocator) {
    return allocator && allocator->allocate == allocate;
}

void bump_count(int64_t *used, int64_t count, int64_t size) {
    int64_t bytes;
    if (!checked_mul(count, size, &bytes) || !checked_add(*used, bytes, used) ||
        !checked_add(*used, ALIGNMENT + ARENA_OVERHEAD, used))
        *used = INT64_MAX;
}
