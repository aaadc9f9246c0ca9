/* What a free-threaded Python needs. Where there is a GIL, all of this costs nothing. */
#pragma once

#include "core.h"

/* A small cache that every call writes would keep the cores from running side by side. So it has
 * a shard for each thread, as far as they go round. A thread claims its shard before it uses it,
 * and does without if that fails. None ever waits, so a claim may be held while Python code runs.
 */
#ifdef Py_GIL_DISABLED

#include <stdatomic.h>

#define ATOMIC(Type) _Atomic(Type)
#define PER_THREAD _Thread_local

enum { SHARDS = 32, CACHE_LINE = 64 };

/* It comes first in a shard, and keeps that out of the cache lines of the one before. */
typedef struct {
    char gap[CACHE_LINE];
    atomic_bool is_taken;
} ShardLock;

/* That of the calling thread. */
unsigned shard_number(void);

static inline bool claim_take(ShardLock *claim) {
    return !atomic_exchange_explicit(&claim->is_taken, true, memory_order_acquire);
}

static inline void claim_give(ShardLock *claim) {
    atomic_store_explicit(&claim->is_taken, false, memory_order_release);
}

/* Like the GIL, this lock is let go whenever its thread blocks. */
#define BEGIN_LOCKED(object) Py_BEGIN_CRITICAL_SECTION(object)
#define END_LOCKED Py_END_CRITICAL_SECTION()

/* These two give a new reference, since another thread may take away a borrowed one. */
static inline PyObject *dict_get(PyObject *dict, PyObject *key) {
    PyObject *value;
    PyDict_GetItemRef(dict, key, &value);
    return value;
}

static inline PyObject *list_get(PyObject *list, Py_ssize_t index) {
    return PyList_GetItemRef(list, index);
}

#else

#define ATOMIC(Type) Type
#define PER_THREAD

enum { SHARDS = 1 };

typedef struct {
    bool is_taken;
} ShardLock;

static inline unsigned shard_number(void) {
    return 0;
}

static inline bool claim_take(ShardLock *claim) {
    return !claim->is_taken && (claim->is_taken = true);
}

static inline void claim_give(ShardLock *claim) {
    claim->is_taken = false;
}

#define BEGIN_LOCKED(object) {
#define END_LOCKED }

static inline PyObject *dict_get(PyObject *dict, PyObject *key) {
    return Py_XNewRef(PyDict_GetItemWithError(dict, key));
}

static inline PyObject *list_get(PyObject *list, Py_ssize_t index) {
    return Py_XNewRef(PyList_GetItem(list, index));
}

#endif
