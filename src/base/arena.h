/* Memory that is freed all at once. */
#pragma once

#include "base/error.h"

typedef struct {
    rst_allocator allocator;
    rst_error *error; /* told when an allocation fails */
    struct ArenaBlock *blocks;
    uint8_t *next;
    size_t room;
    size_t
        block_size; /* of the next; 0 gives each array a block of its own, so none has room left */
} Arena;

/* A NULL allocator means malloc. */
Arena arena_new(const rst_allocator *allocator, rst_error *error);

/* Lets a new arena use up the caller's memory, aligned for int64_t, before it allocates. */
void arena_seed(Arena *arena, void *memory, size_t size);

void arena_free(Arena *arena);

/* Zeroed memory for `count` items, or NULL. */
void *arena_array(Arena *arena, int64_t count, size_t size);
#define ARENA_NEW(arena, Type, count) ((Type *)arena_array(arena, count, sizeof(Type)))

void *arena_copy(Arena *arena, const void *items, int64_t count, size_t size);

/* Makes room for one more after the `count` items of an array that only this function has grown.
 * Returns the array, which may have moved, or NULL. */
void *arena_grow(Arena *arena, void *items, int64_t count, size_t size);

/* Memory for tensor data, or NULL: not zeroed, aligned to a cache line, on huge pages if large. */
uint8_t *arena_buffer(Arena *arena, int64_t bytes);

/* False, with a message, for an allocator that lacks a function. NULL is fine. */
bool allocator_check(const rst_allocator *allocator, rst_error *error);

rst_allocator allocator_or_system(const rst_allocator *allocator);

/* The bytes that can be taken before its first allocation; or INT64_MAX after that. */
static inline int64_t arena_seed_left(const Arena *arena) {
    return arena->blocks ? INT64_MAX : (int64_t)arena->room;
}
