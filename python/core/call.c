#include "call.h"

#include "threads.h"

/* Each value starts with one of these, and its length, so that no two keys run together. */
enum {
    TAG_OBJECT,
    TAG_SINGLETON,
    TAG_INT,
    TAG_INPUT_INT,
    TAG_INPUT_INT64, /* NumPy's */
    TAG_FLOAT,
    TAG_STR,
    TAG_TUPLE,
    TAG_LIST,
    TAG_DICT,
    TAG_ARRAY
};

bool hide_from_torch(void) {
    static ATOMIC(bool) is_hidden;
    if (is_hidden || !PyDict_GetItemString(PyImport_GetModuleDict(), "torch._C._dynamo.eval_frame"))
        return true;
    PyObject *answer = PyObject_CallNoArgs(hooks.hide);
    Py_XDECREF(answer);
    is_hidden = answer != NULL;
    return answer != NULL;
}

void call_init(ParsedCall *call) {
    call->words = call->few_words;
    call->arrays = call->few_arrays;
    call->word_count = call->array_count = 0;
    call->word_capacity = FEW_WORDS;
    call->array_capacity = FEW_ARRAYS;
    call->objects = NULL;
    call->is_traced = false;
}

void call_free(ParsedCall *call) {
    for (size_t i = 0; i < call->array_count; i++) {
        Py_DECREF(call->arrays[i].object);
        Py_DECREF(call->arrays[i].keeper);
    }
    Py_XDECREF(call->objects);
    if (call->words != call->few_words)
        PyMem_Free(call->words);
    if (call->arrays != call->few_arrays)
        PyMem_Free(call->arrays);
}

/* Moves `count` items into room for twice `needed`. */
static void *grow(void *items, const void *few, size_t count, size_t needed, size_t size,
                  size_t *capacity) {
    void *larger = PyMem_Calloc(2 * needed, size);
    if (!larger)
        return PyErr_NoMemory();
    memcpy(larger, items, count * size);
    if (items != few)
        PyMem_Free(items);
    *capacity = 2 * needed;
    return larger;
}

/* Returns the room for `extra` words after these two. */
static int64_t *add_words(ParsedCall *call, int64_t tag, int64_t value, size_t extra) {
    size_t needed = call->word_count + 2 + extra;
    int64_t *words = needed <= call->word_capacity
                         ? call->words
                         : grow(call->words, call->few_words, call->word_count, needed,
                                sizeof *words, &call->word_capacity);
    if (!words)
        return NULL;
    call->words = words;
    words += call->word_count;
    call->word_count = needed;
    words[0] = tag;
    words[1] = value;
    return words + 2;
}

static bool add_object(ParsedCall *call, PyObject *object) {
    return (call->objects || (call->objects = Py_BuildValue("[O]", Py_None))) &&
           PyList_Append(call->objects, object) == 0 && add_words(call, TAG_OBJECT, 0, 0);
}

bool call_add_array(ParsedCall *call, PyObject *object, PyObject *carrier, ObjectKind kind,
                    ArrayRole role) {
    Array *arrays = call->array_count < call->array_capacity
                        ? call->arrays
                        : grow(call->arrays, call->few_arrays, call->array_count, call->array_count,
                               sizeof *arrays, &call->array_capacity);
    if (!arrays)
        return false;
    call->arrays = arrays;
    ArrayView view;
    if (!view_init(&view, carrier))
        return false;
    arrays[call->array_count++] =
        (Array){Py_NewRef(object), view.keeper, view.data, kind, call->word_count + 2};
    if (role == AS_OUTPUTS && !view.is_writable)
        return PyErr_SetString(PyExc_ValueError, "out: the array is read-only"), false;
    int64_t *words = add_words(call, TAG_ARRAY, kind, 2 + 2 * (size_t)view.rank);
    if (!words)
        return false;
    words[0] = (int64_t)view.dtype;
    words[1] = view.rank;
    for (int i = 0; i < view.rank; i++) {
        words[2 + i] = view.shape[i];
        words[2 + view.rank + i] = view.strides[i];
    }
    return true;
}

static size_t words_for_text(int64_t length) {
    return (size_t)length / sizeof(int64_t) + 1;
}

static bool add_text(ParsedCall *call, PyObject *text) {
    Py_ssize_t length;
    const char *bytes = PyUnicode_AsUTF8AndSize(text, &length);
    size_t count = bytes ? words_for_text(length) : 0;
    int64_t *words = bytes ? add_words(call, TAG_STR, length, count) : NULL;
    if (words) {
        words[count - 1] = 0;
        memcpy(words, bytes, (size_t)length);
    }
    return words != NULL;
}

/* As PyDict_Next, but with new references. */
static bool dict_next(PyObject *dict, Py_ssize_t *at, PyObject **key, PyObject **value) {
    bool found;
    BEGIN_LOCKED(dict);
    if ((found = PyDict_Next(dict, at, key, value)))
        Py_INCREF(*key), Py_INCREF(*value);
    END_LOCKED;
    return found;
}

/* NOLINTBEGIN(misc-no-recursion): Python's own limit bounds it */

/* Another thread could change a container, and so could the Python code that adapts an item. So
 * these two hold each item meanwhile. */
static bool add_list_item(ParsedCall *call, PyObject *list, Py_ssize_t index, ArrayRole role) {
    PyObject *item = list_get(list, index);
    bool added = item && call_add(call, item, role);
    Py_XDECREF(item);
    return added;
}

static bool add_pairs(ParsedCall *call, PyObject *dict, PyObject *except, ArrayRole role) {
    PyObject *key, *value;
    for (Py_ssize_t at = 0; dict && dict_next(dict, &at, &key, &value);) {
        bool is_skipped = except && (key == except || PyUnicode_Compare(key, except) == 0);
        bool added =
            is_skipped || (call_add(call, key, AS_CONSTANTS) && call_add(call, value, role));
        Py_DECREF(key), Py_DECREF(value);
        if (!added)
            return false;
    }
    return add_words(call, TAG_DICT, -1, 0) != NULL;
}

bool call_add_keywords(ParsedCall *call, PyObject *keywords) {
    return add_pairs(call, keywords, hooks.out_name, AS_INPUTS);
}

static bool add_container(ParsedCall *call, PyObject *container, ArrayRole role) {
    if (Py_EnterRecursiveCall(" while reading the arguments"))
        return false;
    bool is_tuple = PyTuple_CheckExact(container), is_dict = PyDict_CheckExact(container);
    Py_ssize_t count = is_dict ? 0 : Py_SIZE(container);
    bool added = add_words(call,
                           is_tuple  ? TAG_TUPLE
                           : is_dict ? TAG_DICT
                                     : TAG_LIST,
                           count, 0) &&
                 (!is_dict || add_pairs(call, container, NULL, role));
    for (Py_ssize_t i = 0; added && i < count; i++)
        added = is_tuple ? call_add(call, PyTuple_GetItem(container, i), role)
                         : add_list_item(call, container, i, role);
    Py_LeaveRecursiveCall();
    return added;
}

static bool add_adapted(ParsedCall *call, PyObject *object, ArrayRole role) {
    if (!hide_from_torch())
        return false;
    PyObject *answer = PyObject_CallFunction(hooks.adapt, "Oi", object, role);
    PyObject *carrier, *extra = NULL;
    int kind;
    bool added = answer && PyArg_ParseTuple(answer, "iO|O", &kind, &carrier, &extra) &&
                 (!extra || (PyLong_CheckExact(extra) ? call_add(call, extra, AS_CONSTANTS)
                                                      : add_object(call, extra)));
    if (added && kind == KIND_TRACED)
        call->is_traced = true;
    else if (added && kind == KIND_BRANCH)
        added = call_add(call, carrier, role);
    else if (added)
        added = kind == KIND_VALUE ? add_object(call, carrier)
                                   : call_add_array(call, object, carrier, (ObjectKind)kind, role);
    Py_XDECREF(answer);
    return added;
}

bool call_add(ParsedCall *call, PyObject *argument, ArrayRole role) {
    if ((PyObject *)Py_TYPE(argument) == hooks.ndarray && role != AS_CONSTANTS)
        return call_add_array(call, argument, argument, KIND_ARRAY, role);
    if (PyTuple_CheckExact(argument) || PyList_CheckExact(argument) || PyDict_CheckExact(argument))
        return add_container(call, argument, role);
    if (argument == Py_None || argument == Py_True || argument == Py_False ||
        argument == Py_Ellipsis)
        return add_words(call, TAG_SINGLETON, (intptr_t)argument, 0) != NULL;
    if (PyUnicode_CheckExact(argument))
        return add_text(call, argument);
    if (PyFloat_CheckExact(argument)) { /* by its bits: 0.0 is not -0.0, and a NaN is itself */
        double real = PyFloat_AsDouble(argument);
        int64_t bits;
        memcpy(&bits, &real, sizeof bits);
        return add_words(call, TAG_FLOAT, bits, 0) != NULL;
    }
    if ((PyObject *)Py_TYPE(argument) == hooks.int64 && role == AS_INPUTS)
        return add_words(call, TAG_INPUT_INT64, PyLong_AsLongLong(argument), 0) != NULL;
    if (PyLong_CheckExact(argument)) {
        int overflows, tag = role == AS_INPUTS ? TAG_INPUT_INT : TAG_INT;
        int64_t integer = PyLong_AsLongLongAndOverflow(argument, &overflows);
        return overflows ? add_object(call, argument) : add_words(call, tag, integer, 0) != NULL;
    }
    if (PyType_Check(argument) || PyObject_TypeCheck(argument, (PyTypeObject *)hooks.dtype))
        return add_object(call, (PyObject *)Py_TYPE(argument)) && add_object(call, argument);
    return add_adapted(call, argument, role);
}

/* NOLINTEND(misc-no-recursion) */

static PyObject *words_as_bytes(const ParsedCall *call) {
    return PyBytes_FromStringAndSize((const char *)call->words,
                                     (Py_ssize_t)(call->word_count * sizeof *call->words));
}

/* Takes `bytes`. */
static PyObject *with_objects(ParsedCall *call, PyObject *bytes) {
    if (!bytes || !call->objects)
        return bytes;
    return PyList_SetItem(call->objects, 0, bytes) == 0 ? PyList_AsTuple(call->objects) : NULL;
}

PyObject *call_key(ParsedCall *call) {
    return with_objects(call, words_as_bytes(call));
}

/* The words of the value that starts here. */
static size_t length_of(const int64_t *value) {
    return value[0] == TAG_ARRAY ? 4 + 2 * (size_t)value[3]
           : value[0] == TAG_STR ? 2 + words_for_text(value[1])
                                 : 2;
}

static bool is_input_integer(const int64_t *value) {
    return value[0] == TAG_INPUT_INT || value[0] == TAG_INPUT_INT64;
}

PyObject *call_family_key(ParsedCall *call) {
    PyObject *bytes = words_as_bytes(call);
    char *words = bytes ? PyBytes_AsString(bytes) : NULL;
    for (size_t at = 0, length; words && at < call->word_count; at += length) {
        const int64_t *value = call->words + at;
        length = length_of(value);
        size_t kept = value[0] == TAG_ARRAY ? 4 : is_input_integer(value) ? 1 : length;
        memset(words + (at + kept) * sizeof *value, 0, (length - kept) * sizeof *value);
    }
    return with_objects(call, bytes);
}

size_t call_integers(const ParsedCall *call, int64_t *integers) {
    size_t count = 0;
    for (size_t at = 0; at < call->word_count; at += length_of(call->words + at)) {
        if (integers && is_input_integer(call->words + at))
            integers[count] = call->words[at + 1];
        count += is_input_integer(call->words + at);
    }
    return count;
}

bool call_has_key(const ParsedCall *call, PyObject *key) {
    size_t size = call->word_count * sizeof *call->words;
    return !call->objects && (size_t)Py_SIZE(key) == size &&
           memcmp(PyBytes_AsString(key), call->words, size) == 0;
}

rst_tensor call_tensor(const ParsedCall *call, size_t index) {
    const Array *array = &call->arrays[index];
    const int64_t *words = call->words + array->layout;
    return (rst_tensor){array->data,
                        (rst_dtype)words[0],
                        (int32_t)words[1],
                        RST_MEMORY_HOST,
                        words + 2,
                        words + 2 + words[1],
                        0};
}

PyObject *call_describe(const ParsedCall *call, size_t first, size_t stop) {
    PyObject *list = PyList_New((Py_ssize_t)(stop - first));
    for (size_t i = first; list && i < stop; i++) {
        rst_tensor tensor = call_tensor(call, i);
        PyObject *item = Py_BuildValue("Oi(KNN)", call->arrays[i].object, call->arrays[i].kind,
                                       tensor.dtype, tuple_of(tensor.shape, tensor.rank),
                                       tuple_of(tensor.strides, tensor.rank));
        if (!item || PyList_SetItem(list, (Py_ssize_t)(i - first), item) < 0)
            Py_CLEAR(list);
    }
    return list;
}
