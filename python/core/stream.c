/* Running a plan as a stream. Data crosses by copies, so Python never holds the stream's memory. */
#include "core.h"
#include "restride_stream.h"

/* `port` is a _Port of _stream.py. The GIL is held only while that is called. */
typedef struct {
    PyObject *port;
    PyThreadState *thread;
} StreamPort;

static rst_status copy_with(StreamPort *link, PyObject *array, const rst_tensor *ours,
                            bool is_ours_read) {
    ArrayView view;
    rst_status status = RST_ERROR_SYSTEM;
    if (array && view_init(&view, array)) {
        rst_tensor theirs = view_tensor(&view);
        rst_options options = RST_OPTIONS_INIT;
        options.threads = 1;
        rst_error error;
        link->thread = PyEval_SaveThread();
        status = rst_copy(is_ours_read ? &theirs : ours, is_ours_read ? ours : &theirs, NULL,
                          &options, &error);
        PyEval_RestoreThread(link->thread);
        if (status)
            raise_error(&error);
        Py_DECREF(view.keeper);
    }
    return status;
}

static rst_status read_box(void *context, int64_t input, const int64_t *start,
                           const rst_tensor *box, rst_error *error) {
    StreamPort *link = context;
    (void)error;
    PyEval_RestoreThread(link->thread);
    PyObject *array =
        PyObject_CallMethod(link->port, "read", "LNN", (long long)input, tuple_of(start, box->rank),
                            tuple_of(box->shape, box->rank));
    rst_status status = copy_with(link, array, box, false);
    Py_XDECREF(array);
    link->thread = PyEval_SaveThread();
    return status;
}

/* The method releases the view, which takes it from any traceback that has it. */
static rst_status move_bytes(StreamPort *link, const char *method, int64_t offset, void *bytes,
                             size_t size) {
    PyEval_RestoreThread(link->thread);
    PyObject *view = PyMemoryView_FromMemory(bytes, (Py_ssize_t)size, PyBUF_WRITE);
    PyObject *result =
        view ? PyObject_CallMethod(link->port, method, "LO", (long long)offset, view) : NULL;
    Py_XDECREF(result);
    Py_XDECREF(view);
    link->thread = PyEval_SaveThread();
    return result ? RST_OK : RST_ERROR_SYSTEM;
}

static rst_status spill(void *context, int64_t offset, const void *bytes, size_t size,
                        rst_error *error) {
    (void)error;
    return move_bytes(context, "spill", offset, (void *)bytes, size);
}

static rst_status unspill(void *context, int64_t offset, void *bytes, size_t size,
                          rst_error *error) {
    (void)error;
    return move_bytes(context, "unspill", offset, bytes, size);
}

static bool deliver(StreamPort *link, const rst_piece *piece) {
    const rst_tensor *box = &piece->tensor;
    PyObject *array = PyObject_CallMethod(link->port, "empty", "LN", (long long)piece->output,
                                          tuple_of(box->shape, box->rank));
    PyObject *result =
        copy_with(link, array, box, true)
            ? NULL
            : PyObject_CallMethod(link->port, "write", "LNO", (long long)piece->output,
                                  tuple_of(piece->start, box->rank), array);
    Py_XDECREF(result);
    Py_XDECREF(array);
    return result != NULL;
}

static bool run(StreamPort *link, const rst_plan *plan, const rst_stream_options *options) {
    rst_error error;
    link->thread = PyEval_SaveThread();
    rst_stream *stream = rst_stream_new(plan, options, &error);
    PyEval_RestoreThread(link->thread);
    PyObject *ready =
        stream ? PyObject_CallMethod(link->port, "reserve", "L",
                                     (long long)rst_stream_get(stream, RST_STREAM_SPILL_BYTES))
               : NULL;
    for (bool more = ready != NULL; more;) {
        rst_piece piece;
        link->thread = PyEval_SaveThread();
        more = rst_stream_next(stream, &piece, &error);
        PyEval_RestoreThread(link->thread);
        more = more && (piece.output < 0 || deliver(link, &piece));
    }
    Py_XDECREF(ready);
    rst_stream_free(stream);
    if (error.status && !PyErr_Occurred())
        raise_error(&error);
    return !PyErr_Occurred();
}

/* A list of tuples or None, in one block for PyMem_Free. */
static const int64_t **chunks_of(PyObject *list, Py_ssize_t count) {
    typedef int64_t Shape[RST_MAX_RANK];
    const int64_t **chunks = PyMem_Calloc((size_t)count + 2, sizeof *chunks + sizeof(Shape));
    if (!chunks)
        return (void)PyErr_NoMemory(), NULL;
    Shape *shapes = (Shape *)(chunks + count + count % 2);
    for (Py_ssize_t i = 0; i < count; i++) {
        PyObject *item = PyList_GetItem(list, i);
        if (!item || (item != Py_None && integers_of(item, shapes[i]) < 0))
            return PyMem_Free(chunks), NULL;
        chunks[i] = item == Py_None ? NULL : shapes[i];
    }
    return chunks;
}

PyObject *stream(PyObject *module, PyObject *args) {
    (void)module;
    StreamPort link;
    PyObject *capsule, *list;
    long long memory;
    if (!PyArg_ParseTuple(args, "OLO!O", &capsule, &memory, &PyList_Type, &list, &link.port))
        return NULL;
    const rst_plan *plan = plan_of(capsule);
    int64_t inputs = rst_plan_input_count(plan);
    const int64_t **chunks =
        plan ? chunks_of(list, (Py_ssize_t)(inputs + rst_plan_output_count(plan))) : NULL;
    if (!chunks)
        return NULL;
    rst_stream_options options = {sizeof options, memory, read_box,        spill, unspill,
                                  &link,          chunks, chunks + inputs, 0};
    bool done = run(&link, plan, &options);
    PyMem_Free(chunks);
    return done ? none() : NULL;
}

PyObject *default_memory(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    return PyLong_FromLongLong(rst_stream_default_memory());
}
