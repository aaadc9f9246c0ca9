/* A recipe builds a traced function's graph again for other extents, strides and integers, without
 * Python. restride/_tracing/recipe.py writes it, and describes its instructions. */
#pragma once

#include "call.h"

/* A recipe is a tuple of these. */
enum { RECIPE_CODE, RECIPE_BLOBS, RECIPE_BACKEND, RECIPE_THREADS, RECIPE_DEVICE, RECIPE_ENTRY };

/* Plans a call of the recipe's family, whose first `inputs` arrays are inputs. Gives the plan's
 * capsule, and in `returned` a tuple of the integers among the function's results. Gives NULL if
 * the recipe does not hold for the call, and sets no exception for that. */
PyObject *recipe_follow(PyObject *recipe, const ParsedCall *call, size_t inputs,
                        PyObject **returned);
