/* Cheaper steps that give the very same bits. */
#pragma once

#include "cpu/plan/epilogue/values.h"

/* Rewrites a step that is about to join the list, and may add up to two values for it. Those that
 * it no longer needs stay, but get no instruction. False when out of memory. */
bool value_simplify(ValueList *list, RowValue *value, const Planner *planner);
