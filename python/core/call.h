/* One pass over a call's arguments gives both its tensors and the key of its plan. */
#pragma once

#include "core.h"

enum { FEW_ARRAYS = 8, FEW_WORDS = 192 };

typedef struct {
    PyObject *object, *keeper; /* owned */
    void *data;
    ObjectKind kind;
    size_t layout; /* where in the words its type, rank, shape and strides are */
} Array;

typedef struct {
    int64_t *words;
    size_t word_count, word_capacity;
    Array *arrays;
    size_t array_count, array_capacity;
    PyObject *objects; /* a list of what only Python can hash, after room for the words; or NULL */
    bool is_traced;    /* an argument belongs to a function that is being traced */
    int64_t few_words[FEW_WORDS];
    Array few_arrays[FEW_ARRAYS];
} ParsedCall;

/* What arrays count as: their contents, inputs, or outputs. */
typedef enum { AS_CONSTANTS, AS_INPUTS, AS_OUTPUTS } ArrayRole;

/* Comes before any call of Python code, which torch.compile must be told to leave alone. */
bool hide_from_torch(void);

void call_init(ParsedCall *call);
void call_free(ParsedCall *call);

/* Goes through tuples, lists and dicts. */
bool call_add(ParsedCall *call, PyObject *argument, ArrayRole role);

/* For an array whose carrier is known already. */
bool call_add_array(ParsedCall *call, PyObject *object, PyObject *carrier, ObjectKind kind,
                    ArrayRole role);

/* Adds the items of a dict, but for `out`. NULL is an empty one. */
bool call_add_keywords(ParsedCall *call, PyObject *keywords);

/* Equal for calls that may share a plan. */
PyObject *call_key(ParsedCall *call);

/* Equal for calls that differ only in extents, strides, and integers among the inputs. */
PyObject *call_family_key(ParsedCall *call);

/* Returns the number of those integers, and stores them unless given NULL. */
size_t call_integers(const ParsedCall *call, int64_t *integers);

/* For a key that is bytes. */
bool call_has_key(const ParsedCall *call, PyObject *key);

/* A list of (object, kind, (type, shape, strides)) for a range of the arrays. */
PyObject *call_describe(const ParsedCall *call, size_t first, size_t stop);

rst_tensor call_tensor(const ParsedCall *call, size_t index);
