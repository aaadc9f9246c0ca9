/* restride._core: the calls of the C library, and the path that every repeated call takes. The rest
 * is Python. Functions that fail have set an exception. */
#pragma once

#include <Python.h>
#include <stdbool.h>
#include <string.h>

#include "base/arith.h"
#include "restride_gles.h"

/* From Python 3.12 on, these macros count no reference, even for the stable ABI of 3.11. */
#undef Py_RETURN_NONE
#undef Py_RETURN_TRUE
#undef Py_RETURN_FALSE
#undef Py_RETURN_NOTIMPLEMENTED

static inline PyObject *none(void) {
    return Py_NewRef(Py_None);
}

/* What the package hands over once, at import. _core.pyi describes them. */
typedef struct {
    PyObject *ndarray, *dtype, *int64, *codes, *adapt, *make_error, *hide;
    void **numpy_api;
    PyObject *out_name; /* "out" */
} Hooks;

extern Hooks hooks;

/* Returns NULL. */
PyObject *raise_error(const rst_error *error);

/* What `adapt` says that an object is. */
typedef enum { KIND_VALUE, KIND_ARRAY, KIND_TORCH, KIND_TRACED, KIND_BRANCH } ObjectKind;

/* An array's memory, for as long as `keeper` lives. */
typedef struct {
    PyObject *keeper;
    void *data;
    rst_dtype dtype;
    int rank;
    bool is_writable;
    int64_t shape[RST_MAX_RANK], strides[RST_MAX_RANK]; /* a stride that never counts is 0 */
} ArrayView;

/* Of an exact ndarray, or of a DLPack capsule. The caller releases `keeper`. */
bool view_init(ArrayView *view, PyObject *carrier);

/* As np.empty, without the parsing of its arguments. */
PyObject *array_new(PyObject *dtype, const int64_t *shape, int rank);

static inline rst_tensor view_tensor(const ArrayView *view) {
    return (rst_tensor){view->data,  view->dtype,   view->rank, RST_MEMORY_HOST,
                        view->shape, view->strides, 0};
}

PyObject *tuple_of(const int64_t *values, int64_t count);

/* At most RST_MAX_RANK of them. Returns their number, or -1. */
int integers_of(PyObject *tuple, int64_t *values);

extern PyType_Spec graph_spec, cache_spec;

/* NULL if it is not one. */
rst_plan *plan_of(PyObject *capsule);

/* Takes the plan, also when it fails. */
PyObject *plan_capsule(rst_plan *plan);

/* NULL for None, and if it is not one. */
rst_gles *device_of(PyObject *capsule);

PyObject *explain(PyObject *module, PyObject *capsule);
PyObject *open_device(PyObject *module, PyObject *number);

PyObject *stream(PyObject *module, PyObject *args);
PyObject *default_memory(PyObject *module, PyObject *unused);

PyObject *hook_tables(PyObject *module, PyObject *args);
PyObject *run_recipe(PyObject *module, PyObject *args);

/* Makes every cache start afresh. */
PyObject *forget_plans(PyObject *module, PyObject *unused);
