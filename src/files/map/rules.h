/* The rules of `restride map`, from text (docs/checkpoints.md):
 *
 *     rule     "optional"? action | "metadata" key "=" value
 *     action   sources ("->" patterns)? (": " expression)?
 *              | "drop" sources | "drop" "metadata" patterns
 *              | ("split" | "merge") sources ("along" axis | ": " expression)
 *     sources  (name "=")? pattern ("," (name "=")? pattern)* ("if" condition)?   */
#pragma once

#include "files/map/condition.h"
#include "files/map/patterns.h"

typedef enum {
    RULE_CHANGE, /* of names, of elements, or of both */
    RULE_DROP,
    RULE_SPLIT, /* of each tensor, among the outputs */
    RULE_MERGE, /* of the tensors that have one name in the inputs */
    RULE_SET_METADATA,
    RULE_DROP_METADATA,
} RuleKind;

typedef struct Rule {
    struct Rule *next;
    const char *place; /* for messages: "rule 2", "rules.txt, line 7" */
    RuleKind kind;
    bool is_optional; /* its patterns may match nothing */
    Pattern *sources, *targets;
    int source_count, target_count;
    RuleCondition condition;
    bool is_for_each;        /* it has no new names, and its patterns are alternatives for x */
    const char *expression;  /* or NULL */
    const char *key, *value; /* of metadata that it sets */

    /* The first stars, whose text tells one use of the rule from the next. A source with more is a
     * list, and a target with one more takes the number of each output. */
    int shared_stars;
} Rule;

typedef struct {
    Files *files;
    int part_count; /* that a split makes */

    Rule *first, *last;
    int count;
    const Rule *last_merge; /* or NULL */
    bool splits;
} Rules;

/* One rule, however many lines it has. */
bool rules_add(Rules *rules, const char *text);

/* A rule starts on each line that is indented no further than the last rule. */
bool rules_add_lines(Rules *rules, const char *text, const char *path);
