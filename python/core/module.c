#include "core.h"

Hooks hooks;

PyObject *raise_error(const rst_error *error) {
    /* A message may end within a character. */
    PyObject *message =
        PyUnicode_DecodeUTF8(error->message, (Py_ssize_t)strlen(error->message), "replace");
    PyObject *exception = message ? PyObject_CallFunction(hooks.make_error, "iOii", error->status,
                                                          message, error->line, error->column)
                                  : NULL;
    if (exception)
        PyErr_SetObject((PyObject *)Py_TYPE(exception), exception);
    Py_XDECREF(exception);
    Py_XDECREF(message);
    return NULL;
}

PyObject *tuple_of(const int64_t *values, int64_t count) {
    PyObject *tuple = PyTuple_New((Py_ssize_t)count);
    for (Py_ssize_t i = 0; tuple && i < count; i++) {
        PyObject *item = PyLong_FromLongLong(values[i]);
        if (!item || PyTuple_SetItem(tuple, i, item) < 0)
            Py_CLEAR(tuple);
    }
    return tuple;
}

int integers_of(PyObject *tuple, int64_t *values) {
    Py_ssize_t count = PyTuple_Size(tuple);
    if (count > RST_MAX_RANK)
        PyErr_Format(PyExc_ValueError, "rank %zd is above the limit of %d", count, RST_MAX_RANK);
    for (Py_ssize_t i = 0; i < count && !PyErr_Occurred(); i++)
        values[i] = PyLong_AsLongLong(PyTuple_GetItem(tuple, i));
    return PyErr_Occurred() ? -1 : (int)count;
}

static PyObject *configure(PyObject *module, PyObject *args) {
    (void)module;
    Hooks given;
    PyObject *capsule;
    if (!PyArg_ParseTuple(args, "OOOOO!OOO", &capsule, &given.ndarray, &given.dtype, &given.int64,
                          &PyDict_Type, &given.codes, &given.adapt, &given.make_error,
                          &given.hide) ||
        !(given.numpy_api = PyCapsule_GetPointer(capsule, NULL)) ||
        !(given.out_name = PyUnicode_InternFromString("out")))
        return NULL;
    Py_INCREF(args); /* for good */
    hooks = given;
    return none();
}

static PyObject *number_code(PyObject *module, PyObject *args) {
    (void)module;
    const char *name;
    int swapped;
    if (!PyArg_ParseTuple(args, "sp", &name, &swapped))
        return NULL;
    rst_dtype dtype = rst_dtype_from_name(name);
    return PyLong_FromUnsignedLongLong(dtype && swapped ? RST_SWAPPED(dtype) : dtype);
}

static PyObject *number_name(PyObject *module, PyObject *code) {
    (void)module;
    rst_dtype dtype = PyLong_AsUnsignedLongLong(code);
    return PyErr_Occurred() ? NULL
                            : Py_BuildValue("zN", rst_dtype_name(dtype),
                                            PyBool_FromLong(dtype == RST_SWAPPED(dtype)));
}

static PyObject *opaque_code(PyObject *module, PyObject *args) {
    (void)module;
    unsigned size, tag;
    return PyArg_ParseTuple(args, "II", &size, &tag)
               ? PyLong_FromUnsignedLongLong(RST_OPAQUE(size, tag))
               : NULL;
}

static PyObject *layout_of(PyObject *module, PyObject *carrier) {
    (void)module;
    ArrayView view;
    if (!view_init(&view, carrier))
        return NULL;
    Py_DECREF(view.keeper);
    return Py_BuildValue("KNN", view.dtype, tuple_of(view.shape, view.rank),
                         tuple_of(view.strides, view.rank));
}

static PyObject *contents(PyObject *module, PyObject *carrier) {
    (void)module;
    ArrayView view;
    if (!view_init(&view, carrier))
        return NULL;
    rst_tensor source = view_tensor(&view), copy = source;
    int64_t size = rst_dtype_size(view.dtype);
    bool overflows = false;
    for (int i = 0; i < view.rank; i++)
        overflows |= !checked_mul(size, view.shape[i], &size);
    PyObject *bytes = overflows || size > PY_SSIZE_T_MAX
                          ? PyErr_NoMemory()
                          : PyBytes_FromStringAndSize(NULL, (Py_ssize_t)size);
    copy.data = bytes ? PyBytes_AsString(bytes) : NULL;
    copy.strides = NULL;
    rst_options options = RST_OPTIONS_INIT;
    options.threads = 1;
    rst_error error;
    if (bytes && rst_copy(&copy, &source, NULL, &options, &error)) {
        Py_CLEAR(bytes);
        raise_error(&error);
    }
    Py_DECREF(view.keeper);
    return bytes;
}

static PyObject *device(PyObject *module, PyObject *args) {
    (void)module;
    long long index;
    if (!PyArg_ParseTuple(args, "L", &index))
        return NULL;
    rst_device found;
    rst_error error;
    if (rst_device_get(index, &found, &error) == RST_OK)
        return Py_BuildValue("ssL", found.backend, found.description, (long long)found.threads);
    return error.status == RST_ERROR_INDEX ? none() : raise_error(&error);
}

static PyMethodDef functions[] = {
    {"configure", configure, METH_VARARGS, NULL},
    {"number_code", number_code, METH_VARARGS, NULL},
    {"number_name", number_name, METH_O, NULL},
    {"opaque_code", opaque_code, METH_VARARGS, NULL},
    {"layout_of", layout_of, METH_O, NULL},
    {"contents", contents, METH_O, NULL},
    {"hook_tables", hook_tables, METH_VARARGS, NULL},
    {"run_recipe", run_recipe, METH_VARARGS, NULL},
    {"device", device, METH_VARARGS, NULL},
    {"open_device", open_device, METH_O, NULL},
    {"explain", explain, METH_O, NULL},
    {"stream", stream, METH_VARARGS, NULL},
    {"default_memory", default_memory, METH_NOARGS, NULL},
    {"forget_plans", forget_plans, METH_NOARGS, NULL},
    {0},
};

static bool add_type(PyObject *module, PyType_Spec *spec) {
    PyObject *type = PyType_FromSpec(spec);
    bool added = type && PyModule_AddType(module, (PyTypeObject *)type) == 0;
    Py_XDECREF(type);
    return added;
}

PyMODINIT_FUNC PyInit__core(void);

PyMODINIT_FUNC PyInit__core(void) {
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "restride._core",
                                     .m_size = -1, .m_methods = functions};
    PyObject *module = PyModule_Create(&definition);
    if (module && (!add_type(module, &graph_spec) || !add_type(module, &cache_spec) ||
                   PyModule_AddStringConstant(module, "version", rst_version()) < 0))
        Py_CLEAR(module);
#ifdef Py_GIL_DISABLED
    if (module && PyUnstable_Module_SetGIL(module, Py_MOD_GIL_NOT_USED) < 0)
        Py_CLEAR(module);
#endif
    return module;
}
