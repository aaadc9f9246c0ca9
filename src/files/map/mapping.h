/* Applying rules to the tensors of some archives. Each rule sees the names and shapes that the ones
 * before it left. Nothing is computed until the end, and then in one pass for all of them. */
#pragma once

#include "files/feed.h"
#include "files/map/catalog.h"

/* A rule's expression, on one set of tensors. */
typedef struct RuleUse {
    const Rule *rule;
    MappedTensor **inputs;
    const char **names; /* in the expression */
    int input_count, depth;
    const Colours *colours; /* of the images among them, or NULL */

    int64_t build; /* the last graph that it was added to, and its results there */
    rst_results results;
} RuleUse;

static inline const Colours *tensor_colours(const MappedTensor *tensor) {
    return tensor->use ? tensor->use->colours : tensor->entry->colours;
}

enum { USUAL_MAX_TENSORS = 1 << 20 };

typedef struct {
    Files *files;
    const Rules *rules;
    const Archive *const *inputs;
    int input_count;
    int64_t most;        /* tensors that a split may leave, for splits of splits multiply them */
    rst_options options; /* for the plans */

    /* These are set. */
    MappedTensor **tensors;
    int64_t count;
    const char **dropped;
    int64_t dropped_count;
    Metadata metadata;  /* that the rules set. What they drop is taken from the archives too */
    const char *blamed; /* the expression that the error has a place in, if any */

    Catalog catalog;
    int64_t builds;
} Mapping;

/* A file's only tensor, if it has no name, is named as the file is without its extension. */
bool mapping_apply(Mapping *mapping);

/* As OutputPlanner.plan, for items whose origins are places in `tensors`. */
bool mapping_plan(void *mapping, OutputTensor *const *items, int64_t count,
                  OutputPlan *output_plan);

/* ---- uses.c */

typedef struct {
    MappedTensor *tensor;
    const Rule *rule;
    int source;
    const Capture *captures;
} Match;

/* Adds the results of a rule's expression on these tensors to the catalog. */
bool mapping_compute(Mapping *mapping, const Match *matches, int64_t count);

/* ---- copies.c */

/* After the last merge: keeps one of the tensors that still share a name, if they are all equal. */
bool mapping_drop_copies(Mapping *mapping);

/* ---- edits.c */

bool mapping_edit_metadata(Mapping *mapping, const Rule *rule);
