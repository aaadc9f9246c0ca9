/* The base of plans, fused functions and eager ones: a callable that finds the plan for its
 * arguments and runs it, without Python code unless that plan is new. */
#include "entry.h"
#include "recipe.h"

enum { MOST_PLANS = 256 };

typedef struct {
    PyObject ob_base;
    PyObject *entries;               /* by key, the oldest first */
    PyObject *families;              /* by their key, lists of recipes, which Python fills */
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

static PyObject *entry_from(PyObject *fields) {
    PyObject *entry = fields ? PySequence_List(fields) : NULL;
    if (entry && (PyList_Append(entry, Py_False) < 0 || !PyList_GetItem(entry, ENTRY_SIZE - 1)))
        Py_CLEAR(entry);
    return entry;
}

/* NULL without an exception, if the recipe does not hold for the call. */
static PyObject *entry_by_recipe(PyObject *recipe, const Call *call, size_t inputs) {
    PyObject *integers, *plan = recipe_follow(recipe, call, inputs, &integers);
    if (!plan)
        return NULL;
    PyObject *entry = entry_from(PyTuple_GetItem(recipe, RECIPE_ENTRY));
    if (entry) {
        PyList_SetItem(entry, ENTRY_PLAN, Py_NewRef(plan));
        PyList_SetItem(entry, ENTRY_INTEGERS, Py_NewRef(integers));
    }
    Py_DECREF(plan);
    Py_DECREF(integers);
    return entry;
}

static PyObject *make_entry(Cache *self, const Request *request, Call *call, size_t inputs) {
    PyObject *family_key = call_family_key(call), *entry = NULL;
    if (!family_key)
        return NULL;
    PyObject *recipes = Py_XNewRef(PyDict_GetItemWithError(self->families, family_key));
    for (Py_ssize_t i = 0; recipes && !entry && !PyErr_Occurred() && i < PyList_Size(recipes);
         i++) {
        PyObject *recipe = Py_NewRef(PyList_GetItem(recipes, i));
        entry = entry_by_recipe(recipe, call, inputs);
        Py_DECREF(recipe);
    }
    if (!entry && !PyErr_Occurred() && hide_from_torch()) {
        PyObject *prepared =
            PyObject_CallMethod((PyObject *)self, "_prepare", "OOOONNO", request->fixed,
                                request->args, request->keywords ? request->keywords : Py_None,
                                request->out, call_describe(call, 0, inputs),
                                call_describe(call, inputs, call->array_count), family_key);
        entry = entry_from(prepared);
        Py_XDECREF(prepared);
    }
    Py_XDECREF(recipes);
    Py_DECREF(family_key);
    return entry;
}

static PyObject *add_entry(Cache *self, PyObject *key, const Request *request, Call *call,
                           size_t inputs) {
    PyObject *entry = make_entry(self, request, call, inputs);
    if (!entry)
        return NULL;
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
    PyDict_Clear(self->families);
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

static bool read_arguments(Call *call, const Request *request, size_t *inputs) {
    if (!call_add(call, request->fixed, AS_CONSTANTS) ||
        !call_add(call, request->args, AS_INPUTS) ||
        !call_add_keywords(call, request->keywords, out_name))
        return false;
    *inputs = call->array_count;
    return call_add(call, request->out, AS_OUTPUTS);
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

static PyObject *serve_call(Cache *self, const Request *request, Call *call) {
    size_t inputs;
    if (!read_arguments(call, request, &inputs))
        return NULL;
    if (call->is_traced)
        return PyObject_CallMethod((PyObject *)self, "_inline", "OOOO", request->fixed,
                                   request->args, request->keywords ? request->keywords : Py_None,
                                   request->out);

    PyObject *entry = find_entry(self, request, call, inputs), *result = NULL;
    if (entry && passes_check(PyList_GetItem(entry, ENTRY_CHECK), request, call, inputs))
        result = entry_run(entry, call, inputs, request->start, request->stop);
    Py_XDECREF(entry);
    return result;
}

PyObject *run_recipe(PyObject *module, PyObject *args) {
    (void)module;
    Request request = {.fixed = Py_None, .out = Py_None};
    PyObject *recipe, *entry = NULL, *result = NULL;
    Call call;
    call_init(&call);
    size_t inputs = 0;
    if (PyArg_ParseTuple(args, "O!OO!", &PyTuple_Type, &recipe, &request.args, &PyDict_Type,
                         &request.keywords) &&
        read_arguments(&call, &request, &inputs))
        entry = entry_by_recipe(recipe, &call, inputs);
    if (entry)
        result = entry_run(entry, &call, inputs, NULL, NULL);
    else if (!PyErr_Occurred())
        result = none();
    Py_XDECREF(entry);
    call_free(&call);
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

static PyObject *cache_families(Cache *self, PyObject *unused) {
    (void)unused;
    return Py_NewRef(self->families);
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
    if (self && (!(self->entries = PyDict_New()) || !(self->families = PyDict_New())))
        Py_CLEAR(self);
    return (PyObject *)self;
}

static int cache_traverse(Cache *self, visitproc visit, void *arg) {
    Py_VISIT(Py_TYPE((PyObject *)self));
    Py_VISIT(self->entries);
    Py_VISIT(self->families);
    Py_VISIT(self->last_entry);
    return 0;
}

static void cache_free(Cache *self) {
    PyTypeObject *type = Py_TYPE((PyObject *)self);
    PyObject_GC_UnTrack(self);
    remember(self, NULL, NULL);
    Py_XDECREF(self->entries);
    Py_XDECREF(self->families);
    PyObject_GC_Del(self);
    Py_DECREF(type);
}

static PyMethodDef methods[] = {
    {"_run", (PyCFunction)(void (*)(void))cache_run, METH_FASTCALL, NULL},
    {"_clear", (PyCFunction)cache_clear, METH_NOARGS, NULL},
    {"_families", (PyCFunction)cache_families, METH_NOARGS, NULL},
    {"_counts", (PyCFunction)cache_counts, METH_NOARGS, NULL},
    {0},
};

static PyType_Slot slots[] = {{Py_tp_new, cache_new},           {Py_tp_dealloc, cache_free},
                              {Py_tp_traverse, cache_traverse}, {Py_tp_call, cache_call},
                              {Py_tp_methods, methods},         {0}};

PyType_Spec cache_spec = {"restride._core.Cache", sizeof(Cache), 0,
                          Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC, slots};
