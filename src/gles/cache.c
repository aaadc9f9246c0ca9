#include "gles/cache.h"

#include <string.h>

#include "base/hash.h"
#include "base/text.h"

static void count_idle(ProgramCache *cache, const CacheEntry *entry, int change) {
    cache->idle_entries += change;
    cache->idle_bytes += change * (int64_t)entry->size;
}

CacheEntry *cache_pin(ProgramCache *cache, bool is_program, const void *key, size_t size,
                      rst_error *error) {
    uint64_t hash = hash_bytes(key, size);
    CacheEntry **link = &cache->entries, *entry;
    while ((entry = *link) && (entry->hash != hash || entry->is_program != is_program ||
                               entry->size != size || memcmp(entry->key, key, size) != 0))
        link = &entry->next;
    if (entry) {
        *link = entry->next;
        count_idle(cache, entry, -!entry->pins);
    } else if ((entry =
                    cache->allocator.allocate(cache->allocator.context, sizeof *entry + size))) {
        *entry = (CacheEntry){.is_program = is_program, .hash = hash, .size = size};
        memcpy(entry->key, key, size);
    } else {
        error_set(error, RST_ERROR_MEMORY, "out of memory: could not allocate %s",
                  bytes_text((int64_t)size).text);
        return NULL;
    }
    entry->pins++;
    entry->next = cache->entries;
    return cache->entries = entry;
}

void cache_unpin(ProgramCache *cache, CacheEntry *entry) {
    if (entry)
        count_idle(cache, entry, !--entry->pins);
}

void cache_trim(ProgramCache *cache, const Gl *gl, bool all) {
    cache->idle_entries = cache->idle_bytes = 0;
    for (CacheEntry **link = &cache->entries, *entry; (entry = *link);) {
        count_idle(cache, entry, !entry->pins);
        if (entry->pins || !(all || cache_overflows(cache))) {
            link = &entry->next;
            continue;
        }
        count_idle(cache, entry, -1);
        if (gl && entry->is_program)
            gl->DeleteProgram(entry->name);
        else if (gl)
            gl->DeleteTextures(1, &entry->name);
        *link = entry->next;
        cache->allocator.release(cache->allocator.context, entry);
    }
}
