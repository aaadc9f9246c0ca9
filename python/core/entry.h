/* What a cache keeps for one key, and how a call runs it. */
#pragma once

#include "call.h"

/* An entry is a list: an Entry of restride/_cache.py, and a mark. */
enum {
    ENTRY_PLAN,
    ENTRY_INTEGERS,
    ENTRY_SHARED,
    ENTRY_MAKERS,
    ENTRY_FINISH,
    ENTRY_IS_GPU,
    ENTRY_CHECK,
    ENTRY_WAS_USED,
    ENTRY_SIZE
};

/* Makes the outputs if the call has none after its `inputs` arrays, and gives the call's result.
 * `start` and `stop` are those of a window, or NULL. */
PyObject *entry_run(PyObject *entry, ParsedCall *call, size_t inputs, PyObject *start,
                    PyObject *stop);
