/* Applying rules to the tensors of some archives. Each rule sees the names and shapes that the ones
 * before it left. Nothing is computed until the end, and then in one pass for all of them. */
#pragma once

#include "files/feed.h"
#include "files/map/rules.h"

typedef struct Tensor {
    const char *name;
    rst_tensor tensor; /* its type and shape */
    Entry *entry;      /* that it is; or if it is computed, the first that it comes from */
    struct Use *use;   /* that computes it, or NULL */
    int output;        /* of that */
    int64_t position;  /* in the list */
} Tensor;

/* A rule's expression, on one set of tensors. */
typedef struct Use {
    const Rule *rule;
    Tensor **inputs;
    const char **names; /* in the expression */
    int input_count, depth;
    const Colours *colours; /* of the images among them, or NULL */

    int64_t build; /* the last graph that it was added to, and its results there */
    rst_results results;
} Use;

static inline const Colours *tensor_colours(const Tensor *tensor) {
    return tensor->use ? tensor->use->colours : tensor->entry->colours;
}

enum { USUAL_MOST_TENSORS = 1 << 20 };

typedef struct {
    Files *files;
    int64_t most; /* tensors that a split may leave, for splits of splits multiply them */
    Tensor **tensors;
    int64_t count;
    const char **dropped;
    int64_t dropped_count;
    rst_options options; /* for the plans */
    int64_t builds;
    const char *blamed; /* the expression that the error has a place in, if any */
} Mapping;

/* A file's only tensor, if it has no name, is named as the file is without its extension. */
bool mapping_add(Mapping *mapping, const Archive *archive);

bool mapping_apply(Mapping *mapping, const Rules *rules);

/* As Recipe.plan, for items whose origins are positions in the list. */
bool mapping_plan(void *mapping, Item *const *items, int64_t count, Task *task);
