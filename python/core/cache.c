/* The base of plans, fused functions and eager ones: a callable that finds the plan for its
 * arguments and runs it, without Python code unless that plan is new. */
#include "entry.h"
#include "recipe.h"
#include "threads.h"

enum { MAX_PLANS = 256 };

/* What a thread has used last. Comparing with one key is faster than hashing, and the shard lends
 * its entry for the whole call, so threads do not even share a count of references. */
typedef struct {
    ShardLock claim;
    PyObject *key, *entry;  /* or NULL */
    unsigned version;       /* of the cache, when that had the entry */
    ATOMIC(long long) hits; /* it needs no claim */
} CacheShard;

typedef struct {
    PyObject ob_base;
    PyObject *entries;  /* by key, the oldest first */
    PyObject *families; /* by their key, lists of recipes, which Python fills */
    ATOMIC(long long) misses;
    ATOMIC(unsigned) era, version; /* the second counts how often it has forgotten all */
    CacheShard shards[SHARDS];
} PlanCache;

typedef struct {
    PyObject *fixed, *args, *keywords, *out; /* `keywords` may be NULL */
    PyObject *start, *stop;                  /* of a window, or NULL */
} CallRequest;

static ATOMIC(unsigned) era;

PyObject *forget_plans(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    era++;
    return none();
}

/* Drops the oldest entry that has not been used since it was last passed over. The caller
 * locks the dict. */
static void evict(PyObject *entries) {
    PyObject *key, *entry;
    for (Py_ssize_t at = 0;
         PyDict_Size(entries) >= MAX_PLANS && PyDict_Next(entries, &at, &key, &entry); at = 0) {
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
static PyObject *entry_by_recipe(PyObject *recipe, const ParsedCall *call, size_t inputs) {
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

static PyObject *make_entry(PlanCache *self, const CallRequest *request, ParsedCall *call,
                            size_t inputs) {
    PyObject *family_key = call_family_key(call), *entry = NULL;
    if (!family_key)
        return NULL;
    PyObject *family = dict_get(self->families, family_key);
    PyObject *recipes = family ? PyList_AsTuple(family) : NULL; /* other traces change the list */
    for (Py_ssize_t i = 0; recipes && !entry && !PyErr_Occurred() && i < Py_SIZE(recipes); i++)
        entry = entry_by_recipe(PyTuple_GetItem(recipes, i), call, inputs);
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
    Py_XDECREF(family);
    Py_DECREF(family_key);
    return entry;
}

static PyObject *add_entry(PlanCache *self, PyObject *key, const CallRequest *request,
                           ParsedCall *call, size_t inputs) {
    PyObject *entry = make_entry(self, request, call, inputs);
    if (!entry)
        return NULL;
    self->misses++;
    BEGIN_LOCKED(self->entries);
    evict(self->entries);
    if (PyDict_SetItem(self->entries, key, entry) < 0)
        Py_CLEAR(entry);
    END_LOCKED;
    return entry;
}

/* Takes the key and the entry. */
static void remember(CacheShard *shard, PyObject *key, PyObject *entry) {
    PyObject *old_key = shard->key, *old_entry = shard->entry;
    shard->key = key;
    shard->entry = entry;
    Py_XDECREF(old_key);
    Py_XDECREF(old_entry);
}

/* A shard that is in use can tell by the version, which changes only once the entries are gone. */
static void forget(PlanCache *self) {
    PyDict_Clear(self->families);
    PyDict_Clear(self->entries);
    self->version++;
    for (CacheShard *shard = self->shards; shard < self->shards + SHARDS; shard++) {
        if (claim_take(&shard->claim)) {
            remember(shard, NULL, NULL);
            claim_give(&shard->claim);
        }
    }
}

static PyObject *find_entry(PlanCache *self, CacheShard *shard, PyObject *key,
                            const CallRequest *request, ParsedCall *call, size_t inputs) {
    PyObject *entry = dict_get(self->entries, key);
    if (!entry)
        return PyErr_Occurred() ? NULL : add_entry(self, key, request, call, inputs);
    shard->hits++;
    if (PyList_GetItem(entry, ENTRY_WAS_USED) != Py_True)
        PyList_SetItem(entry, ENTRY_WAS_USED, Py_NewRef(Py_True));
    return entry;
}

static bool read_arguments(ParsedCall *call, const CallRequest *request, size_t *inputs) {
    if (!call_add(call, request->fixed, AS_CONSTANTS) ||
        !call_add(call, request->args, AS_INPUTS) || !call_add_keywords(call, request->keywords))
        return false;
    *inputs = call->array_count;
    return call_add(call, request->out, AS_OUTPUTS);
}

static bool passes_check(PyObject *check, const CallRequest *request, const ParsedCall *call,
                         size_t inputs) {
    if (check == Py_None)
        return true;
    PyObject *answer = PyObject_CallFunction(check, "OON", request->args,
                                             request->keywords ? request->keywords : Py_None,
                                             call_describe(call, 0, inputs));
    Py_XDECREF(answer);
    return answer != NULL;
}

static PyObject *run_checked(PyObject *entry, const CallRequest *request, ParsedCall *call,
                             size_t inputs) {
    return passes_check(PyList_GetItem(entry, ENTRY_CHECK), request, call, inputs)
               ? entry_run(entry, call, inputs, request->start, request->stop)
               : NULL;
}

static PyObject *run_by_key(PlanCache *self, CacheShard *shard, bool is_claimed,
                            const CallRequest *request, ParsedCall *call, size_t inputs) {
    unsigned version = self->version;
    PyObject *key = call_key(call);
    PyObject *entry = key ? find_entry(self, shard, key, request, call, inputs) : NULL;
    PyObject *result = entry ? run_checked(entry, request, call, inputs) : NULL;
    if (is_claimed && entry && PyBytes_CheckExact(key)) {
        shard->version = version;
        remember(shard, key, entry);
    } else {
        Py_XDECREF(key);
        Py_XDECREF(entry);
    }
    return result;
}

static PyObject *serve_call(PlanCache *self, const CallRequest *request, ParsedCall *call) {
    size_t inputs;
    if (!read_arguments(call, request, &inputs))
        return NULL;
    if (call->is_traced)
        return PyObject_CallMethod((PyObject *)self, "_inline", "OOOO", request->fixed,
                                   request->args, request->keywords ? request->keywords : Py_None,
                                   request->out);

    unsigned now = era;
    if (self->era != now) {
        forget(self);
        self->era = now;
    }
    CacheShard *shard = &self->shards[shard_number()];
    if (!claim_take(&shard->claim))
        return run_by_key(self, shard, false, request, call, inputs);
    PyObject *result;
    if (shard->key && shard->version == self->version && call_has_key(call, shard->key)) {
        shard->hits++;
        result = run_checked(shard->entry, request, call, inputs);
    } else {
        result = run_by_key(self, shard, true, request, call, inputs);
    }
    if (shard->version != self->version)
        remember(shard, NULL, NULL);
    claim_give(&shard->claim);
    return result;
}

PyObject *run_recipe(PyObject *module, PyObject *args) {
    (void)module;
    CallRequest request = {.fixed = Py_None, .out = Py_None};
    PyObject *recipe, *entry = NULL, *result = NULL;
    ParsedCall call;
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

static PyObject *serve(PlanCache *self, const CallRequest *request) {
    ParsedCall call;
    call_init(&call);
    PyObject *result = serve_call(self, request, &call);
    call_free(&call);
    return result;
}

static PyObject *cache_call(PlanCache *self, PyObject *args, PyObject *keywords) {
    PyObject *out = keywords ? dict_get(keywords, hooks.out_name) : NULL;
    PyObject *result =
        serve(self, &(CallRequest){Py_None, args, keywords, out ? out : Py_None, NULL, NULL});
    Py_XDECREF(out);
    return result;
}

static PyObject *cache_run(PlanCache *self, PyObject *const *args, Py_ssize_t count) {
    if (count != 3 && count != 5)
        return PyErr_Format(PyExc_TypeError, "_run takes 3 or 5 arguments, not %zd", count);
    return serve(self, &(CallRequest){args[0], args[1], NULL, args[2], count > 3 ? args[3] : NULL,
                                      count > 3 ? args[4] : NULL});
}

static PyObject *cache_counts(PlanCache *self, PyObject *unused) {
    (void)unused;
    long long hits = 0, misses = self->misses;
    for (int i = 0; i < SHARDS; i++)
        hits += self->shards[i].hits;
    return Py_BuildValue("LLin", hits, misses, MAX_PLANS,
                         self->era == era ? PyDict_Size(self->entries) : 0);
}

static PyObject *cache_families(PlanCache *self, PyObject *unused) {
    (void)unused;
    return Py_NewRef(self->families);
}

static PyObject *cache_clear(PlanCache *self, PyObject *unused) {
    (void)unused;
    self->misses = 0;
    for (int i = 0; i < SHARDS; i++)
        self->shards[i].hits = 0;
    forget(self);
    return none();
}

static PyObject *cache_new(PyTypeObject *type, PyObject *args, PyObject *keywords) {
    PlanCache *self = (PlanCache *)PyType_GenericNew(type, args, keywords);
    if (self && (!(self->entries = PyDict_New()) || !(self->families = PyDict_New())))
        Py_CLEAR(self);
    return (PyObject *)self;
}

static int cache_traverse(PlanCache *self, visitproc visit, void *arg) {
    Py_VISIT(Py_TYPE((PyObject *)self));
    Py_VISIT(self->entries);
    Py_VISIT(self->families);
    for (int i = 0; i < SHARDS; i++)
        Py_VISIT(self->shards[i].entry);
    return 0;
}

static void cache_free(PlanCache *self) {
    PyTypeObject *type = Py_TYPE((PyObject *)self);
    PyObject_GC_UnTrack(self);
    for (int i = 0; i < SHARDS; i++)
        remember(&self->shards[i], NULL, NULL);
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

PyType_Spec cache_spec = {"restride._core.Cache", sizeof(PlanCache), 0,
                          Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC, slots};
