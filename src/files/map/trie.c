#include "files/map/trie.h"

#include <string.h>

void **trie_place(Trie *root, const char *key, Arena *arena) {
    Trie *node = root;
    while (*key) {
        Trie **link = &node->child;
        while (*link && *(*link)->edge != *key)
            link = &(*link)->sibling;
        Trie *old = node = *link;
        size_t shared = old ? 1 : strlen(key);
        while (old && shared < old->length && old->edge[shared] == key[shared])
            shared++;
        if (!old || shared < old->length) {
            if (!(node = ARENA_NEW(arena, Trie, 1)))
                return NULL;
            *node = (Trie){key, shared, old, old ? old->sibling : NULL, NULL};
            if (old)
                *old =
                    (Trie){old->edge + shared, old->length - shared, old->child, NULL, old->value};
            *link = node;
        }
        key += shared;
    }
    return &node->value;
}

const Trie *trie_follow(const Trie *node, const char **text) {
    const Trie *child = node->child;
    while (child && *child->edge != **text)
        child = child->sibling;
    if (!child || strncmp(child->edge, *text, child->length) != 0)
        return NULL;
    *text += child->length;
    return child;
}
