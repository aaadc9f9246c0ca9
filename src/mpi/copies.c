#include "mpi/copies.h"

#include <string.h>

#include "mpi/hash.h"

enum { BUCKETS = 1024 };

typedef struct Entry {
    struct Entry *next;
    rst_plan *plan;
    const int64_t *key;
    int64_t key_words;
} Entry;

bool copies_init(Copies *copies, int64_t threads, Arena *arena) {
    *copies = (Copies){ARENA_NEW(arena, Entry *, BUCKETS), threads, arena};
    return copies->buckets != NULL;
}

static rst_value apply_hop(rst_value x, const Hop *hop) {
    return hop->step == STEP_CAST
               ? rst_astype(x, hop->dtype)
               : rst_view(hop->step == STEP_SWAP_BYTES ? rst_byteswap(x) : x, hop->dtype);
}

static rst_plan *plan_shape(const Copies *copies, const Shape *shape) {
    rst_graph *graph = rst_graph_new(&copies->arena->allocator);
    rst_value x = rst_input(graph, NULL, shape->dtype, (rst_dims){shape->shape, shape->rank}),
              y = x;
    for (const Hop *hop = shape->first_hop; hop != shape->stop_hop; hop = hop->next)
        y = apply_hop(y, hop);
    rst_tensor from = rst_value_tensor(x), to = rst_value_tensor(y);
    from.strides = shape->from;
    to.strides = shape->to;
    rst_options options = RST_OPTIONS_INIT;
    options.threads = copies->threads;
    options.inputs = &from;
    options.outputs = &to;
    rst_plan *plan = rst_plan_new(&y, 1, &options, copies->arena->error);
    rst_graph_free(graph);
    return plan;
}

const rst_plan *copies_find(Copies *copies, const Shape *shape) {
    bool has_hops = shape->first_hop != shape->stop_hop;
    int64_t key[3 + 3 * RST_MAX_RANK], words = 0;
    key[words++] = (int64_t)shape->dtype;
    key[words++] = has_hops ? (intptr_t)shape->first_hop : 0;
    key[words++] = has_hops ? (intptr_t)shape->stop_hop : 0;
    for (int i = 0; i < shape->rank; i++) {
        key[words++] = shape->shape[i];
        key[words++] = shape->from[i];
        key[words++] = shape->to[i];
    }
    Entry **bucket = &copies->buckets[hash_words(0, key, words) % BUCKETS], *entry = *bucket;
    for (; entry; entry = entry->next)
        if (entry->key_words == words && memcmp(entry->key, key, (size_t)words * sizeof *key) == 0)
            return entry->plan;

    const int64_t *kept = arena_copy(copies->arena, key, words, sizeof *key);
    if (!kept || !(entry = ARENA_NEW(copies->arena, Entry, 1)))
        return NULL;
    *entry = (Entry){*bucket, plan_shape(copies, shape), kept, words};
    *bucket = entry;
    return entry->plan;
}

void copies_free(Copies *copies) {
    for (int i = 0; copies->buckets && i < BUCKETS; i++)
        for (const Entry *entry = copies->buckets[i]; entry; entry = entry->next)
            rst_plan_free(entry->plan);
}
