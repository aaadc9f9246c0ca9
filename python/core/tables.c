/* NumPy offers no hook for `table[x]`, where only the subscript is of another type. So while a
 * function is traced, the slot for subscripts in the type ndarray is replaced. */
#include "threads.h"

/* The start of a static type. The stable ABI can read its slots, but not set them. */
typedef struct {
    PyVarObject ob_base;
    const char *name;
    Py_ssize_t sizes[2];
    void *slots[8];
    struct {
        lenfunc length;
        ATOMIC(binaryfunc) subscript; /* other threads call it while it is replaced */
    } * mapping;
} StaticType;

static binaryfunc original;
static PyObject *traced_type, *look_up;

static bool is_traced(PyObject *item) {
    return PyObject_TypeCheck(item, (PyTypeObject *)traced_type);
}

static PyObject *subscript(PyObject *table, PyObject *index) {
    bool has_tracer = is_traced(index);
    for (Py_ssize_t i = 0; PyTuple_CheckExact(index) && i < Py_SIZE(index); i++)
        has_tracer |= is_traced(PyTuple_GetItem(index, i));
    return has_tracer ? PyObject_CallFunctionObjArgs(look_up, table, index, NULL)
                      : original(table, index);
}

/* _numpy/converters.py holds its lock. */
PyObject *hook_tables(PyObject *module, PyObject *args) {
    (void)module;
    PyObject *type, *function;
    int is_on;
    if (!PyArg_ParseTuple(args, "O!Op", &PyType_Type, &type, &function, &is_on))
        return NULL;
    StaticType *ndarray = (StaticType *)hooks.ndarray;
    if (!original) {
        void *found = PyType_GetSlot((PyTypeObject *)ndarray, Py_mp_subscript);
        if (!ndarray->mapping || (void *)ndarray->mapping->subscript != found)
            return none(); /* with another layout, `table[x]` is refused */
        original = ndarray->mapping->subscript;
        traced_type = Py_NewRef(type); /* for good: another thread may be in `subscript` */
        look_up = Py_NewRef(function);
    }
    ndarray->mapping->subscript = is_on ? subscript : original;
    return none();
}
