#include "entry.h"

#ifndef _WIN32
#include <sys/mman.h>
#endif

enum { HUGE_PAGE = 2 << 20 };

/* Below this many bytes, a run is over sooner than another thread could take the GIL. */
enum { LONG_RUN = 64 << 10 };

static size_t bytes_in(rst_tensor tensor) {
    size_t bytes = (size_t)rst_dtype_size(tensor.dtype);
    for (int i = 0; i < tensor.rank; i++)
        bytes *= (size_t)tensor.shape[i];
    return bytes;
}

/* Faulting in small pages costs more than filling them. NumPy asks for large ones itself. */
static void ask_for_huge_pages(rst_tensor fresh) {
#ifdef MADV_HUGEPAGE
    size_t bytes = bytes_in(fresh), head = -(uintptr_t)fresh.data % HUGE_PAGE;
    if (bytes >= (size_t)2 * HUGE_PAGE)
        madvise((char *)fresh.data + head, (bytes - head) / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
#else
    (void)fresh;
#endif
}

static bool add_fresh_array(ParsedCall *call, PyObject *dtype, const rst_tensor *wanted) {
    PyObject *array = array_new(dtype, wanted->shape, wanted->rank);
    bool added = array && call_add_array(call, array, array, KIND_ARRAY, AS_OUTPUTS);
    Py_XDECREF(array);
    return added;
}

static bool add_fresh_tensor(ParsedCall *call, PyObject *maker, const rst_tensor *wanted) {
    PyObject *shape = tuple_of(wanted->shape, wanted->rank), *tensor, *carrier;
    PyObject *pair = shape ? PyObject_CallFunctionObjArgs(maker, shape, NULL) : NULL;
    bool added = pair && PyArg_UnpackTuple(pair, "maker", 2, 2, &tensor, &carrier) &&
                 call_add_array(call, tensor, carrier, KIND_TORCH, AS_OUTPUTS);
    if (added)
        ask_for_huge_pages(call_tensor(call, call->array_count - 1));
    Py_XDECREF(pair);
    Py_XDECREF(shape);
    return added;
}

/* A maker is NumPy's dtype, or a function from a shape to a torch tensor and its carrier. */
static bool make_outputs(ParsedCall *call, const rst_plan *plan, PyObject *makers) {
    for (Py_ssize_t i = 0; i < Py_SIZE(makers); i++) {
        PyObject *maker = PyTuple_GetItem(makers, i);
        rst_tensor wanted = rst_plan_output(plan, i);
        if (PyCallable_Check(maker) ? !add_fresh_tensor(call, maker, &wanted)
                                    : !add_fresh_array(call, maker, &wanted))
            return false;
    }
    return true;
}

/* The plan's inputs are the call's, and then the constants that plans share. */
static bool run_plan(const rst_plan *plan, PyObject *entry, const ParsedCall *call, size_t inputs,
                     const int64_t *start, const int64_t *stop) {
    PyObject *shared = PyList_GetItem(entry, ENTRY_SHARED);
    size_t sources = inputs + (size_t)Py_SIZE(shared), outputs = call->array_count - inputs;
    if (rst_plan_input_count(plan) != (int64_t)sources ||
        rst_plan_output_count(plan) != (int64_t)outputs)
        return PyErr_SetString(PyExc_SystemError, "the plan is for other arguments"), false;
    rst_tensor few[FEW_ARRAYS], *tensors = sources + outputs > FEW_ARRAYS
                                               ? PyMem_Calloc(sources + outputs, sizeof *tensors)
                                               : few;
    if (!tensors)
        return PyErr_NoMemory();
    for (size_t i = 0; i < inputs; i++)
        tensors[i] = call_tensor(call, i);
    for (size_t i = inputs; i < sources; i++) {
        tensors[i] = rst_plan_input(plan, (int64_t)i);
        tensors[i].data = PyBytes_AsString(PyTuple_GetItem(shared, (Py_ssize_t)(i - inputs)));
    }
    size_t bytes = 0;
    for (size_t i = 0; i < outputs; i++)
        bytes += bytes_in(tensors[sources + i] = call_tensor(call, inputs + i));

    rst_error error;
    bool is_long = bytes >= LONG_RUN || PyList_GetItem(entry, ENTRY_IS_GPU) == Py_True;
    PyThreadState *state = is_long ? PyEval_SaveThread() : NULL;
    if (start)
        rst_plan_run_window(plan, tensors, 0, tensors + sources, start, stop, &error);
    else
        rst_plan_run(plan, tensors, tensors + sources, &error);
    if (state)
        PyEval_RestoreThread(state);
    if (tensors != few)
        PyMem_Free(tensors);
    return error.status == RST_OK || raise_error(&error);
}

/* `finish` gets one list: the outputs, and then the integers. */
static PyObject *give_result(PyObject *entry, const ParsedCall *call, size_t inputs) {
    PyObject *finish = PyList_GetItem(entry, ENTRY_FINISH);
    if (finish == Py_None)
        return Py_NewRef(call->arrays[inputs].object);
    PyObject *integers = PyList_GetItem(entry, ENTRY_INTEGERS);
    Py_ssize_t outputs = (Py_ssize_t)(call->array_count - inputs);
    PyObject *parts = PyList_New(outputs + Py_SIZE(integers));
    for (Py_ssize_t i = 0; parts && i < Py_SIZE(parts); i++)
        PyList_SetItem(parts, i,
                       Py_NewRef(i < outputs ? call->arrays[inputs + (size_t)i].object
                                             : PyTuple_GetItem(integers, i - outputs)));
    PyObject *result = parts ? PyObject_CallFunctionObjArgs(finish, parts, NULL) : NULL;
    Py_XDECREF(parts);
    return result;
}

PyObject *entry_run(PyObject *entry, ParsedCall *call, size_t inputs, PyObject *start,
                    PyObject *stop) {
    const rst_plan *plan = plan_of(PyList_GetItem(entry, ENTRY_PLAN));
    int64_t box[2][RST_MAX_RANK];
    bool is_ready =
        plan && (!start || (integers_of(start, box[0]) >= 0 && integers_of(stop, box[1]) >= 0)) &&
        (call->array_count > inputs ||
         make_outputs(call, plan, PyList_GetItem(entry, ENTRY_MAKERS)));
    return is_ready && run_plan(plan, entry, call, inputs, start ? box[0] : NULL, box[1])
               ? give_result(entry, call, inputs)
               : NULL;
}
