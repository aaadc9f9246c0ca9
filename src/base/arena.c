#include "base/arena.h"

#include <stdlib.h>
#include <string.h>

#ifdef __linux__
#include <sys/mman.h>
#endif

#include "base/arith.h"
#include "base/bump.h"
#include "base/text.h"

enum {
    ALIGNMENT = 8,
    BUFFER_ALIGNMENT = 64,
    FIRST_BLOCK = 2048,
    LARGEST_BLOCK = 256 << 10,
    HUGE_PAGE = 2 << 20,
};

typedef struct ArenaBlock {
    struct ArenaBlock *next;
    int64_t data[];
} ArenaBlock;

static void *system_allocate(void *context, size_t size) {
    (void)context;
    return malloc(size);
}

static void system_release(void *context, void *memory) {
    (void)context;
    free(memory);
}

bool allocator_check(const rst_allocator *allocator, rst_error *error) {
    if (allocator && !(allocator->allocate && allocator->release))
        return fail(error, RST_ERROR_VALUE, "the allocator needs both `allocate` and `release`");
    return true;
}

rst_allocator allocator_or_system(const rst_allocator *allocator) {
    return allocator ? *allocator : (rst_allocator){system_allocate, system_release, NULL};
}

Arena arena_new(const rst_allocator *allocator, rst_error *error) {
    return (Arena){.allocator = allocator_or_system(allocator),
                   .error = error,
                   .block_size = is_bump(allocator) ? 0 : FIRST_BLOCK};
}

void arena_seed(Arena *arena, void *memory, size_t size) {
    arena->next = memory;
    arena->room = size;
}

void arena_free(Arena *arena) {
    /* The arena may itself lie in one of its blocks. */
    rst_allocator allocator = arena->allocator;
    for (ArenaBlock *block = arena->blocks, *next; block; block = next) {
        next = block->next;
        allocator.release(allocator.context, block);
    }
}

static uint8_t *add_block(Arena *arena, int64_t bytes, size_t slack) {
    ArenaBlock *block = NULL;
    if ((uint64_t)bytes <= PTRDIFF_MAX - slack - sizeof *block)
        block = arena->allocator.allocate(arena->allocator.context,
                                          sizeof *block + (size_t)bytes + slack);
    if (!block) {
        error_set(arena->error, RST_ERROR_MEMORY, "out of memory: could not allocate %s",
                  bytes_text(bytes).text);
        return NULL;
    }
    block->next = arena->blocks;
    arena->blocks = block;
    return (uint8_t *)block->data;
}

static void *take(Arena *arena, int64_t count, size_t size) {
    int64_t bytes;
    if (!checked_mul(count, (int64_t)size, &bytes))
        bytes = INT64_MAX;
    if (bytes > LARGEST_BLOCK / 4)
        return add_block(arena, bytes, 0);

    size_t needed = (size_t)max64(ceil_div(bytes, ALIGNMENT), 1) * ALIGNMENT;
    if (needed > arena->room && !arena->block_size)
        return add_block(arena, (int64_t)needed, 0);
    if (needed > arena->room) {
        int64_t block_size = max64((int64_t)arena->block_size, (int64_t)needed);
        uint8_t *block = add_block(arena, block_size, 0);
        if (!block)
            return NULL;
        arena_seed(arena, block, (size_t)block_size);
        arena->block_size = (size_t)min64(2 * block_size, LARGEST_BLOCK);
    }
    void *memory = arena->next;
    arena->next += needed;
    arena->room -= needed;
    return memory;
}

void *arena_array(Arena *arena, int64_t count, size_t size) {
    void *memory = take(arena, count, size);
    return memory ? memset(memory, 0, (size_t)count * size) : NULL;
}

void *arena_copy(Arena *arena, const void *items, int64_t count, size_t size) {
    void *memory = take(arena, count, size);
    return memory && count ? memcpy(memory, items, (size_t)count * size) : memory;
}

void *arena_grow(Arena *arena, void *items, int64_t count, size_t size) {
    enum { FIRST_CAPACITY = 4 };
    if (count == 0)
        return take(arena, FIRST_CAPACITY, size);
    if (count < FIRST_CAPACITY || (count & (count - 1)))
        return items;
    void *larger = take(arena, 2 * count, size);
    return larger ? memcpy(larger, items, (size_t)count * size) : NULL;
}

uint8_t *arena_buffer(Arena *arena, int64_t bytes) {
    uint8_t *data = add_block(arena, bytes, BUFFER_ALIGNMENT);
    if (!data)
        return NULL;
#ifdef MADV_HUGEPAGE
    /* Faulting in small pages costs more than filling them. A caller's memory is left alone. */
    if (arena->allocator.allocate == system_allocate && bytes >= (int64_t)2 * HUGE_PAGE) {
        size_t head = -(uintptr_t)data % HUGE_PAGE;
        madvise(data + head, ((size_t)bytes - head) / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
    }
#endif
    return data + -(uintptr_t)data % BUFFER_ALIGNMENT;
}
