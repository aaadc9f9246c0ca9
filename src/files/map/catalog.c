#include "files/map/catalog.h"

#include <string.h>

/* A plain text of some patterns. */
typedef struct {
    int64_t patterns;         /* that have it */
    Trie partners;            /* the second texts of the keys that start with it */
    Candidate *candidates;    /* if it is such a second text */
    const MappedTensor *last; /* that was found to contain it */
} PatternText;

static PatternText *text_in(Catalog *catalog, Trie *texts, const char *piece) {
    Arena *arena = &catalog->files->arena;
    void **place = trie_place(texts, piece, arena);
    return !place ? NULL : *place ? *place : (*place = ARENA_NEW(arena, PatternText, 1));
}

static bool count_texts(Catalog *catalog, const Pattern *pattern) {
    const char *piece = pattern_pieces(catalog->files, pattern);
    for (int i = 0; piece && i <= pattern->stars; i++, piece += strlen(piece) + 1) {
        PatternText *text = text_in(catalog, &catalog->texts, piece);
        if (!text)
            return false;
        text->patterns++;
    }
    return piece != NULL;
}

/* The second text of a pattern's key. The empty text stands in for one that it lacks. */
static PatternText *find_key(Catalog *catalog, const Pattern *pattern) {
    struct {
        const char *piece;
        int64_t patterns;
    } rarest[2] = {{"", INT64_MAX}, {"", INT64_MAX}};
    const char *piece = pattern_pieces(catalog->files, pattern);
    for (int i = 0; piece && i <= pattern->stars; i++, piece += strlen(piece) + 1) {
        int64_t patterns = *piece ? text_in(catalog, &catalog->texts, piece)->patterns : INT64_MAX;
        int rank = (patterns >= rarest[0].patterns) + (patterns >= rarest[1].patterns);
        if (!rank)
            rarest[1] = rarest[0];
        if (rank < 2)
            rarest[rank].piece = piece, rarest[rank].patterns = patterns;
    }
    PatternText *first = piece ? text_in(catalog, &catalog->texts, rarest[0].piece) : NULL;
    return first ? text_in(catalog, &first->partners, rarest[1].piece) : NULL;
}

bool catalog_init(Catalog *catalog, const Rules *rules) {
    *catalog = (Catalog){.files = rules->files};
    for (const Rule *rule = rules->first; rule; rule = rule->next)
        for (int i = 0; i < rule->source_count; i++)
            if (!count_texts(catalog, &rule->sources[i]))
                return false;
    for (const Rule *rule = rules->first; rule; rule = rule->next)
        for (int i = 0; i < rule->source_count; i++)
            if (!find_key(catalog, &rule->sources[i]))
                return false;
    return true;
}

/* Finds these texts in a tensor's name, and then their partners. */
/* NOLINTNEXTLINE(misc-no-recursion): a key has two texts */
static bool offer(Catalog *catalog, const Trie *texts, MappedTensor *tensor) {
    const char *start = tensor->name;
    do {
        const char *rest = start;
        for (const Trie *node = texts; node; node = trie_follow(node, &rest)) {
            PatternText *text = node->value;
            if (!text || text->last == tensor)
                continue;
            text->last = tensor;
            Candidate candidate = {tensor, text->candidates};
            if (texts == &catalog->texts
                    ? !offer(catalog, &text->partners, tensor)
                    : !(text->candidates =
                            arena_copy(&catalog->files->arena, &candidate, 1, sizeof candidate)))
                return false;
        }
    } while (texts->child && *start++);
    return true;
}

MappedTensor *catalog_add(Catalog *catalog, MappedTensor tensor, MappedTensor *before,
                          const char *place) {
    Files *files = catalog->files;
    void **first = tensor.name ? trie_place(&catalog->names, tensor.name, &files->arena) : NULL;
    MappedTensor *added = first ? arena_copy(&files->arena, &tensor, 1, sizeof tensor) : NULL;
    if (!added)
        return NULL;
    added->namesake = *first;
    for (MappedTensor **link = &added->namesake, *other; (other = *link);) {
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
    return offer(catalog, &catalog->texts, added) ? added : NULL;
}

void catalog_remove(Catalog *catalog, MappedTensor *tensor) {
    tensor->is_gone = true;
    catalog->count--;
}

MappedTensor *catalog_next(const MappedTensor *tensor) {
    MappedTensor *next = tensor->next;
    while (next && next->is_gone)
        next = next->next;
    return next;
}

MappedTensor *catalog_namesakes(Catalog *catalog, const MappedTensor *tensor) {
    return *trie_place(&catalog->names, tensor->name, &catalog->files->arena);
}

const Candidate *catalog_candidates(Catalog *catalog, const Pattern *pattern) {
    PatternText *key = find_key(catalog, pattern);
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
