/* Graphs, plans and devices. Python knows a value by its place in a list, so it cannot forge one.
 */
#include <stdio.h>

#include "threads.h"

typedef struct {
    PyObject ob_base;
    rst_graph *graph;
    rst_value *values;
    Py_ssize_t count, capacity, inputs;
} Graph;

static PyObject *graph_new(PyTypeObject *type, PyObject *args, PyObject *keywords) {
    Graph *self = (Graph *)PyType_GenericNew(type, args, keywords);
    if (self && !(self->graph = rst_graph_new(NULL))) {
        Py_DECREF(self);
        return PyErr_NoMemory();
    }
    return (PyObject *)self;
}

static void graph_free(Graph *self) {
    PyTypeObject *type = Py_TYPE((PyObject *)self);
    rst_graph_free(self->graph);
    PyMem_Free(self->values);
    PyObject_Free(self);
    Py_DECREF(type);
}

/* Gives (place, type, shape), or raises the graph's error. */
static PyObject *keep(Graph *self, rst_value value) {
    rst_error error;
    if (rst_graph_status(self->graph, &error))
        return raise_error(&error);
    if (self->count == self->capacity) {
        rst_value *larger =
            PyMem_Realloc(self->values, (size_t)(2 * self->count + 8) * sizeof(rst_value));
        if (!larger)
            return PyErr_NoMemory();
        self->values = larger;
        self->capacity = 2 * self->count + 8;
    }
    self->values[self->count] = value;
    rst_tensor tensor = rst_value_tensor(value);
    return Py_BuildValue("nKN", self->count++, tensor.dtype, tuple_of(tensor.shape, tensor.rank));
}

static rst_value value_at(const Graph *self, PyObject *list, Py_ssize_t index) {
    Py_ssize_t place = PyLong_AsSsize_t(PyList_GetItem(list, index));
    if (place >= 0 && place < self->count)
        return self->values[place];
    if (!PyErr_Occurred())
        PyErr_Format(PyExc_IndexError, "the graph has no value %zd", place);
    return NULL;
}

static PyObject *graph_input(Graph *self, PyObject *args) {
    const char *name;
    unsigned long long dtype;
    PyObject *extents;
    int64_t shape[RST_MAX_RANK];
    int rank = PyArg_ParseTuple(args, "zKO!", &name, &dtype, &PyTuple_Type, &extents)
                   ? integers_of(extents, shape)
                   : -1;
    self->inputs += rank >= 0;
    return rank < 0 ? NULL
                    : keep(self, rst_input(self->graph, name, dtype, (rst_dims){shape, rank}));
}

static PyObject *graph_constant(Graph *self, PyObject *carrier) {
    ArrayView view;
    if (!view_init(&view, carrier))
        return NULL;
    rst_tensor tensor = view_tensor(&view);
    rst_value value = rst_constant(self->graph, &tensor);
    Py_DECREF(view.keeper);
    return keep(self, value);
}

static PyObject *keep_results(Graph *self, rst_results results) {
    PyObject *list = PyList_New(results.count);
    for (Py_ssize_t i = 0; list && i < results.count; i++) {
        PyObject *item = keep(self, results.values[i]);
        if (!item || PyList_SetItem(list, i, item) < 0)
            Py_CLEAR(list);
    }
    return list ? Py_BuildValue("NN", list, PyBool_FromLong(results.is_sequence)) : NULL;
}

static PyObject *graph_parse(Graph *self, PyObject *args) {
    typedef char RecipeName[24];
    const char *text;
    PyObject *places = NULL, *results = NULL;
    if (!PyArg_ParseTuple(args, "s|O!", &text, &PyList_Type, &places))
        return NULL;
    if (!places)
        return keep_results(self, rst_parse(self->graph, text));
    Py_ssize_t count = PyList_Size(places), done = 0;
    rst_named_value *named = PyMem_Calloc((size_t)count + 1, sizeof *named + sizeof(RecipeName));
    if (!named)
        return PyErr_NoMemory();
    for (RecipeName *names = (RecipeName *)(named + count);
         done < count && (named[done].value = value_at(self, places, done)); done++) {
        snprintf(names[done], sizeof(RecipeName), "_%zd", done);
        named[done].name = names[done];
    }
    if (done == count)
        results = keep_results(self, rst_parse_with(self->graph, text, named, count));
    PyMem_Free(named);
    return results;
}

/* Tensors without data for a list of (type, shape, strides), in one block for PyMem_Free. */
static rst_tensor *tensors_of(PyObject *layouts, Py_ssize_t count) {
    if (PyList_Size(layouts) != count)
        return (void)PyErr_Format(PyExc_ValueError, "the plan needs %zd layouts", count), NULL;
    size_t axes = 0;
    unsigned long long dtype;
    PyObject *shape, *strides;
    for (Py_ssize_t i = 0; i < count; i++) {
        if (!PyArg_ParseTuple(PyList_GetItem(layouts, i), "KO!O!", &dtype, &PyTuple_Type, &shape,
                              &PyTuple_Type, &strides))
            return NULL;
        axes += (size_t)(PyTuple_Size(shape) + PyTuple_Size(strides));
    }
    rst_tensor *tensors =
        PyMem_Calloc(1, (size_t)count * sizeof *tensors + (axes + RST_MAX_RANK) * sizeof(int64_t));
    if (!tensors)
        return (void)PyErr_NoMemory(), NULL;
    int64_t *next = (int64_t *)(tensors + count);
    for (Py_ssize_t i = 0; i < count; i++) {
        PyArg_ParseTuple(PyList_GetItem(layouts, i), "KOO", &dtype, &shape, &strides);
        int rank = integers_of(shape, next),
            steps = rank < 0 ? -1 : integers_of(strides, next + rank);
        if (steps < 0) {
            PyMem_Free(tensors);
            return NULL;
        }
        tensors[i] = (rst_tensor){NULL, dtype, rank, RST_MEMORY_HOST, next, next + rank, 0};
        next += rank + steps;
    }
    return tensors;
}

static const char plan_name[] = "restride.plan", device_name[] = "restride.device";

rst_plan *plan_of(PyObject *capsule) {
    return PyCapsule_GetPointer(capsule, plan_name);
}

static void free_plan(PyObject *capsule) {
    rst_plan_free(plan_of(capsule));
}

PyObject *plan_capsule(rst_plan *plan) {
    PyObject *capsule = PyCapsule_New(plan, plan_name, free_plan);
    if (!capsule)
        rst_plan_free(plan);
    return capsule;
}

rst_gles *device_of(PyObject *capsule) {
    return capsule == Py_None ? NULL : PyCapsule_GetPointer(capsule, device_name);
}

static PyObject *make_plan(Graph *self, PyObject *places, const rst_options *options) {
    Py_ssize_t count = PyList_Size(places), done = 0;
    rst_value *values = PyMem_Calloc((size_t)count + 1, sizeof(rst_value));
    if (!values)
        return PyErr_NoMemory();
    while (done < count && (values[done] = value_at(self, places, done)))
        done++;
    rst_error error;
    rst_plan *plan = done == count ? rst_plan_new(values, count, options, &error) : NULL;
    PyMem_Free(values);
    if (!plan)
        return done == count ? raise_error(&error) : NULL;
    return plan_capsule(plan);
}

static PyObject *graph_plan(Graph *self, PyObject *args) {
    rst_options options = RST_OPTIONS_INIT;
    PyObject *places, *inputs, *outputs, *device, *plan = NULL;
    long long threads;
    if (!PyArg_ParseTuple(args, "O!O!OsLO", &PyList_Type, &places, &PyList_Type, &inputs, &outputs,
                          &options.backend, &threads, &device))
        return NULL;
    options.threads = threads;
    if ((device == Py_None || (options.gles = device_of(device))) &&
        (options.inputs = tensors_of(inputs, self->inputs)) &&
        (outputs == Py_None || (options.outputs = tensors_of(outputs, PyList_Size(places)))))
        plan = make_plan(self, places, &options);
    PyMem_Free((void *)options.inputs);
    PyMem_Free((void *)options.outputs);
    return plan;
}

PyObject *explain(PyObject *module, PyObject *capsule) {
    (void)module;
    const rst_plan *plan = plan_of(capsule);
    if (!plan)
        return NULL;
    size_t capacity = rst_plan_explain(plan, NULL, 0) + 1;
    char *text = PyMem_Malloc(capacity);
    if (!text)
        return PyErr_NoMemory();
    rst_plan_explain(plan, text, capacity);
    PyObject *result = PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace");
    PyMem_Free(text);
    return result;
}

static void close_device(PyObject *capsule) {
    rst_gles_close(device_of(capsule));
}

/* A back end that is named always runs, however small the job. */
PyObject *open_device(PyObject *module, PyObject *number) {
    (void)module;
    rst_gles_options options = RST_GLES_OPTIONS_INIT;
    options.device = number == Py_None ? RST_GLES_BEST : PyLong_AsLongLong(number);
    options.cpu_threshold = 0;
    if (PyErr_Occurred())
        return NULL;
    rst_error error;
    rst_gles *gles = rst_gles_open(&options, &error);
    if (!gles)
        return raise_error(&error);
    PyObject *capsule = PyCapsule_New(gles, device_name, close_device);
    if (!capsule)
        rst_gles_close(gles);
    return capsule;
}

/* A graph is for one thread at a time, but all that call a plan with new strides share its graph.
 */
#define DEFINE_LOCKED(method)                                                                      \
    static PyObject *method##_locked(PyObject *self, PyObject *args) {                             \
        PyObject *result;                                                                          \
        BEGIN_LOCKED(self);                                                                        \
        result = method((Graph *)self, args);                                                      \
        END_LOCKED;                                                                                \
        return result;                                                                             \
    }

DEFINE_LOCKED(graph_input)
DEFINE_LOCKED(graph_constant)
DEFINE_LOCKED(graph_parse)
DEFINE_LOCKED(graph_plan)

static PyMethodDef methods[] = {
    {"input", graph_input_locked, METH_VARARGS, NULL},
    {"constant", graph_constant_locked, METH_O, NULL},
    {"parse", graph_parse_locked, METH_VARARGS, NULL},
    {"plan", graph_plan_locked, METH_VARARGS, NULL},
    {0},
};

static PyType_Slot slots[] = {
    {Py_tp_new, graph_new}, {Py_tp_dealloc, graph_free}, {Py_tp_methods, methods}, {0}};

PyType_Spec graph_spec = {"restride._core.Graph", sizeof(Graph), 0, Py_TPFLAGS_DEFAULT, slots};
