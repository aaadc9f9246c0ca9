/* The base of plans, fused functions and eager ones: a callable that finds the plan for its
 * arguments and runs it, without Python code unless that plan is new. */
#include <sys/mman.h>

#include "call.h"

enum { MOST_PLANS = 256, HUGE_PAGE = 2 << 20 };

/* An entry is a list: what `_prepare` gives, and a mark. */
enum {
    ENTRY_PLAN,
    ENTRY_MAKERS,
    ENTRY_FINISH,
    ENTRY_IS_LONG,
    ENTRY_CHECK,
    ENTRY_WAS_USED,
    ENTRY_SIZE
};

typedef struct {
    PyObject ob_base;
    PyObject *entries;               /* by key, the oldest first */
    PyObject *last_key, *last_entry; /* or NULL; comparing with one key is faster than hashing */
    long long hits, misses;
    unsigned era;
} Cache;

typedef struct {
    PyObject *fixed, *args, *keywords, *out; /* `keywords` may be NULL */
    PyObject *start, *stop;                  /* of a window, or NULL */
} Request;

static unsigned era;
static PyObject *out_name;

PyObject *forget_plans(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    era++;
    return none();
}

/* Drops the oldest entry that has not been used since it was last passed over. */
static void evict(PyObject *entries) {
    PyObject *key, *entry;
    for (Py_ssize_t at = 0;
         PyDict_Size(entries) >= MOST_PLANS && PyDict_Next(entries, &at, &key, &entry); at = 0) {
        Py_INCREF(key), Py_INCREF(entry);
        bool stays = PyList_GetItem(entry, ENTRY_WAS_USED) == Py_True;
        PyList_SetItem(entry, ENTRY_WAS_USED, Py_NewRef(Py_False));
        bool done = PyDict_DelItem(entries, key) == 0 &&
                    (!stays || PyDict_SetItem(entries, key, entry) == 0);
        Py_DECREF(key), Py_DECREF(entry);
        if (!done) { /* a key's hash has changed */
            PyErr_Clear();
            PyDict_Clear(entries);
        }
    }
}

static PyObject *add_entry(Cache *self, PyObject *key, const Request *request, const Call *call,
                           size_t inputs) {
    PyObject *prepared = PyObject_CallMethod(
        (PyObject *)self, "_prepare", "OOOONN", request->fixed, request->args,
        request->keywords ? request->keywords : Py_None, request->out,
        call_describe(call, 0, inputs), call_describe(call, inputs, call->array_count));
    PyObject *entry = prepared ? PySequence_List(prepared) : NULL;
    Py_XDECREF(prepared);
    if (!entry || PyList_Append(entry, Py_False) < 0 || !PyList_GetItem(entry, ENTRY_SIZE - 1)) {
        Py_XDECREF(entry);
        return NULL;
    }
    self->misses++;
    evict(self->entries);
    if (PyDict_SetItem(self->entries, key, entry) < 0)
        Py_CLEAR(entry);
    return entry;
}

/* Takes the key, and shares the entry. */
static void remember(Cache *self, PyObject *key, PyObject *entry) {
    PyObject *old_key = self->last_key, *old_entry = self->last_entry;
    self->last_key = key;
    self->last_entry = Py_XNewRef(entry);
    Py_XDECREF(old_key);
    Py_XDECREF(old_entry);
}

static void forget(Cache *self) {
    remember(self, NULL, NULL);
    PyDict_Clear(self->entries);
}

static PyObject *find_entry(Cache *self, const Request *request, Call *call, size_t inputs) {
    if (self->era != era) {
        self->era = era;
        forget(self);
    }
    if (self->last_entry && call_has_key(call, self->last_key)) {
        self->hits++;
        return Py_NewRef(self->last_entry);
    }
    PyObject *key = call_key(call);
    if (!key)
        return NULL;
    PyObject *entry = Py_XNewRef(PyDict_GetItemWithError(self->entries, key));
    if (entry) {
        self->hits++;
        PyList_SetItem(entry, ENTRY_WAS_USED, Py_NewRef(Py_True));
    } else if (!PyErr_Occurred()) {
        entry = add_entry(self, key, request, call, inputs);
    }
    if (entry && PyBytes_CheckExact(key))
        remember(self, key, entry);
    else
        Py_DECREF(key);
    return entry;
}

/* Faulting in small pages costs more than filling them. NumPy asks for large ones itself. */
static void ask_for_huge_pages(rst_tensor fresh) {
#ifdef MADV_HUGEPAGE
    size_t bytes = (size_t)rst_dtype_size(fresh.dtype), head = -(uintptr_t)fresh.data % HUGE_PAGE;
    for (int i = 0; i < fresh.rank; i++)
        bytes *= (size_t)fresh.shape[i];
    if (bytes >= (size_t)2 * HUGE_PAGE)
        madvise((char *)fresh.data + head, (bytes - head) / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
#else
    (void)fresh;
#endif
}

/* A maker is a function that gives a tensor, or the dtype of a NumPy array. */
static bool make_outputs(Call *call, const rst_plan *plan, PyObject *makers) {
    for (Py_ssize_t i = 0, count = PyTuple_Size(makers); i < count; i++) {
        PyObject *maker = PyTuple_GetItem(makers, i);
        rst_tensor wanted = rst_plan_output(plan, i);
        PyObject *output = PyCallable_Check(maker) ? PyObject_CallNoArgs(maker)
                                                   : array_new(maker, wanted.shape, wanted.rank);
        bool added = output && call_add(call, output, AS_OUTPUTS);
        Py_XDECREF(output);
        if (!added)
            return false;
        if (call->arrays[call->array_count - 1].kind == KIND_TORCH)
            ask_for_huge_pages(call_tensor(call, call->array_count - 1));
    }
    return !PyErr_Occurred();
}

static bool run_plan(const rst_plan *plan, const Request *request, const Call *call, size_t inputs,
                     bool is_long) {
    int64_t start[RST_MAX_RANK], stop[RST_MAX_RANK];
    if (request->start &&
        (integers_of(request->start, start) < 0 || integers_of(request->stop, stop) < 0))
        return false;
    if (rst_plan_input_count(plan) != (int64_t)inputs ||
        rst_plan_output_count(plan) != (int64_t)(call->array_count - inputs))
        return PyErr_SetString(PyExc_SystemError, "the plan is for other arguments"), false;
    rst_tensor few[FEW_ARRAYS], *tensors = call->array_count > FEW_ARRAYS
                                               ? PyMem_Calloc(call->array_count, sizeof *tensors)
                                               : few;
    if (!tensors)
        return PyErr_NoMemory();
    for (size_t i = 0; i < call->array_count; i++)
        tensors[i] = call_tensor(call, i);

    rst_error error;
    PyThreadState *state = is_long ? PyEval_SaveThread() : NULL;
    if (request->start)
        rst_plan_run_window(plan, tensors, 0, tensors + inputs, start, stop, &error);
    else
        rst_plan_run(plan, tensors, tensors + inputs, &error);
    if (state)
        PyEval_RestoreThread(state);
    if (tensors != few)
        PyMem_Free(tensors);
    return error.status == RST_OK || raise_error(&error);
}

static bool passes_check(PyObject *check, const Request *request, const Call *call, size_t inputs) {
    if (check == Py_None)
        return true;
    PyObject *answer = PyObject_CallFunction(check, "OON", request->args,
                                             request->keywords ? request->keywords : Py_None,
                                             call_describe(call, 0, inputs));
    Py_XDECREF(answer);
    return answer != NULL;
}

static PyObject *give_result(const Call *call, size_t inputs, PyObject *finish) {
    if (finish == Py_None)
        return Py_NewRef(call->arrays[inputs].object);
    PyObject *outputs = PyList_New((Py_ssize_t)(call->array_count - inputs));
    for (size_t i = inputs; outputs && i < call->array_count; i++)
        PyList_SetItem(outputs, (Py_ssize_t)(i - inputs), Py_NewRef(call->arrays[i].object));
    PyObject *result = outputs ? PyObject_CallFunctionObjArgs(finish, outputs, NULL) : NULL;
    Py_XDECREF(outputs);
    return result;
}

static PyObject *serve_call(Cache *self, const Request *request, Call *call) {
    if (!call_add(call, request->fixed, AS_CONSTANTS) ||
        !call_add(call, request->args, AS_INPUTS) ||
        !call_add_keywords(call, request->keywords, out_name))
        return NULL;
    size_t inputs = call->array_count;
    if (!call_add(call, request->out, AS_OUTPUTS))
        return NULL;
    if (call->is_traced)
        return PyObject_CallMethod((PyObject *)self, "_inline", "OOOO", request->fixed,
                                   request->args, request->keywords ? request->keywords : Py_None,
                                   request->out);

    PyObject *entry = find_entry(self, request, call, inputs), *result = NULL;
    const rst_plan *plan = entry ? plan_of(PyList_GetItem(entry, ENTRY_PLAN)) : NULL;
    if (plan && passes_check(PyList_GetItem(entry, ENTRY_CHECK), request, call, inputs) &&
        make_outputs(call, plan, PyList_GetItem(entry, ENTRY_MAKERS)) &&
        run_plan(plan, request, call, inputs, PyList_GetItem(entry, ENTRY_IS_LONG) == Py_True))
        result = give_result(call, inputs, PyList_GetItem(entry, ENTRY_FINISH));
    Py_XDECREF(entry);
    return result;
}

static PyObject *serve(Cache *self, const Request *request) {
    Call call;
    call_init(&call);
    PyObject *result = serve_call(self, request, &call);
    call_free(&call);
    return result;
}

static PyObject *cache_call(Cache *self, PyObject *args, PyObject *keywords) {
    PyObject *out = keywords ? PyDict_GetItemWithError(keywords, out_name) : NULL;
    return serve(self, &(Request){Py_None, args, keywords, out ? out : Py_None, NULL, NULL});
}

static PyObject *cache_run(Cache *self, PyObject *const *args, Py_ssize_t count) {
    if (count != 3 && count != 5)
        return PyErr_Format(PyExc_TypeError, "_run takes 3 or 5 arguments, not %zd", count);
    return serve(self, &(Request){args[0], args[1], NULL, args[2], count > 3 ? args[3] : NULL,
                                  count > 3 ? args[4] : NULL});
}

static PyObject *cache_counts(Cache *self, PyObject *unused) {
    (void)unused;
    return Py_BuildValue("LLin", self->hits, self->misses, MOST_PLANS,
                         self->era == era ? PyDict_Size(self->entries) : 0);
}

static PyObject *cache_clear(Cache *self, PyObject *unused) {
    (void)unused;
    self->hits = self->misses = 0;
    forget(self);
    return none();
}

static PyObject *cache_new(PyTypeObject *type, PyObject *args, PyObject *keywords) {
    if (!out_name && !(out_name = PyUnicode_InternFromString("out")))
        return NULL;
    Cache *self = (Cache *)PyType_GenericNew(type, args, keywords);
    if (self && !(self->entries = PyDict_New()))
        Py_CLEAR(self);
    return (PyObject *)self;
}

static int cache_traverse(Cache *self, visitproc visit, void *arg) {
    Py_VISIT(Py_TYPE((PyObject *)self));
    Py_VISIT(self->entries);
    Py_VISIT(self->last_entry);
    return 0;
}

static void cache_free(Cache *self) {
    PyTypeObject *type = Py_TYPE((PyObject *)self);
    PyObject_GC_UnTrack(self);
    remember(self, NULL, NULL);
    Py_XDECREF(self->entries);
    PyObject_GC_Del(self);
    Py_DECREF(type);
}

static PyMethodDef methods[] = {
    {"_run", (PyCFunction)(void (*)(void))cache_run, METH_FASTCALL, NULL},
    {"_clear", (PyCFunction)cache_clear, METH_NOARGS, NULL},
    {"_counts", (PyCFunction)cache_counts, METH_NOARGS, NULL},
    {0},
};

static PyType_Slot slots[] = {{Py_tp_new, cache_new},           {Py_tp_dealloc, cache_free},
                              {Py_tp_traverse, cache_traverse}, {Py_tp_call, cache_call},
                              {Py_tp_methods, methods},         {0}};

PyType_Spec cache_spec = {"restride._core.Cache", sizeof(Cache), 0,
                          Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC, slots};
