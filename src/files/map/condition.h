/* What follows "if" in a rule. As in Python, "and" binds more tightly than "or":
 *
 *     condition  test (("and" | "or") test)*
 *     test       "not"? (type | "floating" | "integer" | "complex" | "tensor" | "rank" relation
 * number)   */
#pragma once

#include "files/files.h"

/* With no tests, it always holds. */
typedef struct {
    struct ConditionTest *tests;
    int count;
} RuleCondition;

struct RuleReader;
bool condition_read(struct RuleReader *reader, RuleCondition *condition);

/* NULL stands for what is no tensor. */
bool condition_holds(RuleCondition condition, const rst_tensor *tensor);
