#include "files/map/catalog.h"

#include <string.h>

/* A plain text of some patterns. */
typedef struct {
    int64_t patterns;
    bool is_key;
    Candidate *candidates;
} PatternText;

/* Adds `more` to the count of each of a pattern's texts, and returns the rarest. */
static PatternText *count_texts(Catalog *catalog, const Pattern *pattern, int more) {
    Arena *arena = &catalog->files->arena;
    const char *piece = pattern_pieces(catalog->files, pattern);
    PatternText *best = NULL;
    size_t best_length = 0;
    for (int i = 0; piece && i <= pattern->stars; i++, piece += strlen(piece) + 1) {
        void **place = trie_place(&catalog->keys, piece, arena);
        if (!place || !(*place || (*place = ARENA_NEW(arena, PatternText, 1))))
            return NULL;
        PatternText *text = *place;
        text->patterns += more;
        size_t length = strlen(piece);
        if (!best_length ||
            (length && (text->patterns == best->patterns ? length > best_length
                                                         : text->patterns < best->patterns)))
            best = text, best_length = length;
    }
    return best;
}

bool catalog_init(Catalog *catalog, const Rules *rules) {
    *catalog = (Catalog){.files = rules->files};
    for (int is_counting = 1; is_counting >= 0; is_counting--) {
        for (const Rule *rule = rules->first; rule; rule = rule->next) {
            for (int i = 0; i < rule->source_count; i++) {
                PatternText *rarest = count_texts(catalog, &rule->sources[i], is_counting);
                if (!rarest)
                    return false;
                rarest->is_key = !is_counting;
            }
        }
    }
    return true;
}

static bool offer(Catalog *catalog, PatternText *text, Tensor *tensor) {
    if (!text || !text->is_key || (text->candidates && text->candidates->tensor == tensor))
        return true;
    Candidate candidate = {tensor, text->candidates};
    return (text->candidates = arena_copy(&catalog->files->arena, &candidate, 1, sizeof candidate));
}

static bool offer_to_all(Catalog *catalog, Tensor *tensor) {
    for (const char *start = tensor->name; *start; start++) {
        const char *rest = start;
        for (const Trie *node = &catalog->keys; (node = trie_follow(node, &rest));)
            if (!offer(catalog, node->value, tensor))
                return false;
    }
    return offer(catalog, catalog->keys.value, tensor);
}

Tensor *catalog_add(Catalog *catalog, Tensor tensor, Tensor *before, const char *place) {
    Files *files = catalog->files;
    void **first = tensor.name ? trie_place(&catalog->names, tensor.name, &files->arena) : NULL;
    Tensor *added = first ? arena_copy(&files->arena, &tensor, 1, sizeof tensor) : NULL;
    if (!added)
        return NULL;
    added->namesake = *first;
    for (Tensor **link = &added->namesake, *other; (other = *link);) {
        if (other->is_gone)
            *link = other->namesake;
        else if (other->part == tensor.part || other->part == WHOLE || tensor.part == WHOLE)
            return file_refuse(files, place, "two tensors would be named '%.120s'", tensor.name),
                   NULL;
        else
            link = &other->namesake;
    }
    added->is_gone = false;
    added->next = before->next;
    *first = before->next = added;
    catalog->count++;
    return offer_to_all(catalog, added) ? added : NULL;
}

void catalog_remove(Catalog *catalog, Tensor *tensor) {
    tensor->is_gone = true;
    catalog->count--;
}

Tensor *catalog_next(const Tensor *tensor) {
    Tensor *next = tensor->next;
    while (next && next->is_gone)
        next = next->next;
    return next;
}

Tensor *catalog_namesakes(Catalog *catalog, const Tensor *tensor) {
    return *trie_place(&catalog->names, tensor->name, &catalog->files->arena);
}

const Candidate *catalog_candidates(Catalog *catalog, const Pattern *pattern) {
    PatternText *key = count_texts(catalog, pattern, 0);
    if (!key)
        return NULL;
    for (Candidate **link = &key->candidates; *link;) {
        if ((*link)->tensor->is_gone)
            *link = (*link)->next;
        else
            link = &(*link)->next;
    }
    return key->candidates;
}
