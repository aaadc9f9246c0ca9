/* A radix tree: a map from texts, which also finds every key that a text starts with. */
#pragma once

#include "base/arena.h"

/* All zero is an empty tree. The root has the empty key. */
typedef struct Trie {
    const char *edge; /* what its key adds to that of its parent */
    size_t length;
    struct Trie *child, *sibling;
    void *value;
} Trie;

/* The place of a key's value, which is NULL at first and never moves; or NULL on failure. The key
 * must outlast the tree. */
void **trie_place(Trie *root, const char *key, Arena *arena);

/* The child whose edge starts `*text`, which is moved past it; or NULL. */
const Trie *trie_follow(const Trie *node, const char **text);
