/* A device's programs and textures of constants, found by their source or their bytes: all that
 * they depend on. Plans pin the entries that they use, so a plan never compiles twice. The rest are
 * bounded, and the least recently used go first. The caller holds the device's lock. */
#pragma once

#include "gles/driver/gl.h"

enum { MAX_IDLE_ENTRIES = 128, MAX_IDLE_BYTES = 16 << 20 };

typedef struct CacheEntry {
    struct CacheEntry *next;
    bool is_program;
    int pins;
    GLuint name; /* 0 until whoever pins it has made the object */
    GLint args;  /* the location of a program's */
    uint64_t hash;
    size_t size;
    char key[];
} CacheEntry;

typedef struct {
    rst_allocator allocator;
    CacheEntry *entries; /* the most recently used first */
    int64_t idle_entries, idle_bytes;
} ProgramCache;

/* Finds or adds an entry. NULL when out of memory. */
CacheEntry *cache_pin(ProgramCache *cache, bool is_program, const void *key, size_t size,
                      rst_error *error);

/* NULL is ignored. */
void cache_unpin(ProgramCache *cache, CacheEntry *entry);

static inline bool cache_overflows(const ProgramCache *cache) {
    return cache->idle_entries > MAX_IDLE_ENTRIES || cache->idle_bytes > MAX_IDLE_BYTES;
}

/* Drops the entries past the bound, or all. `gl` is NULL if their context is out of reach. */
void cache_trim(ProgramCache *cache, const Gl *gl, bool all);
