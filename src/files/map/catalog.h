/* The tensors that the rules have left so far, in their order, by name and by pattern.
 *
 * A rule must not look at every tensor, for there may be 100,000 of each. So each pattern gets a
 * key: those two of its plain texts which the fewest patterns have. A new name is searched for all
 * keys at once, and its tensor becomes a candidate for the patterns of those that it contains. */
#pragma once

#include "files/archive.h"
#include "files/map/rules.h"
#include "files/map/trie.h"

enum { WHOLE = -1 };

typedef struct MappedTensor {
    const char *name;
    rst_tensor tensor;   /* its type and shape */
    Entry *entry;        /* that it is; or if it is computed, the first that it comes from */
    struct RuleUse *use; /* that computes it, or NULL */
    int output;          /* of that */
    int part;         /* the input that has it before a merge, the output after a split, or WHOLE */
    int64_t position; /* of its entry, among those of all inputs */

    /* The catalog's own. Both lists go through tensors that are gone. */
    bool is_gone;
    struct MappedTensor *next, *namesake;
} MappedTensor;

typedef struct Candidate {
    MappedTensor *tensor;
    struct Candidate *next;
} Candidate;

typedef struct {
    Files *files;
    MappedTensor head; /* before the first */
    int64_t count;
    Trie names, texts;
} Catalog;

/* For the patterns of these rules. */
bool catalog_init(Catalog *catalog, const Rules *rules);

/* Adds a copy of `tensor`, next in the order to `before`, which may be gone. Refuses a name that is
 * taken, except by another part, and then blames `place`. */
MappedTensor *catalog_add(Catalog *catalog, MappedTensor tensor, MappedTensor *before,
                          const char *place);

void catalog_remove(Catalog *catalog, MappedTensor *tensor);

/* The next that is not gone, or NULL. */
MappedTensor *catalog_next(const MappedTensor *tensor);

/* The first in a list of all that have its name, some of which may be gone. */
MappedTensor *catalog_namesakes(Catalog *catalog, const MappedTensor *tensor);

/* At least those that match. NULL may also mean a failure. */
const Candidate *catalog_candidates(Catalog *catalog, const Pattern *pattern);
