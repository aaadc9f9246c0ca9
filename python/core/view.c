/* Finding an array's memory. The structs are those of two protocols, which never change them. */
#include "core.h"

/* NumPy's `__array_struct__`. Unlike the buffer protocol, it serves every type. */
typedef struct {
    int two, rank;
    char kind;
    int size, flags;
    const Py_ssize_t *shape, *strides;
    void *data;
} ArrayStruct;

typedef struct {
    void *data;
    int32_t device_type, device_id, rank;
    uint8_t code, bits;
    uint16_t lanes;
    const int64_t *shape, *strides; /* strides count elements; NULL means C order */
    uint64_t byte_offset;
} DlpackTensor;

typedef struct {
    uint32_t major, minor;
    void *context;
    void (*deleter)(void *);
    uint64_t flags;
    DlpackTensor tensor;
} DlpackVersioned;

enum {
    ARRAY_WRITABLE = 0x400,
    DLPACK_READ_ONLY = 1,
    DLPACK_COPIED = 2,
    DLPACK_CPU = 1,
    DLPACK_CUDA_HOST = 3, /* pinned memory */
    DLPACK_ROCM_HOST = 11,
};

static PyObject *struct_name, *dtype_name;

bool views_start(void) {
    return (struct_name = PyUnicode_InternFromString("__array_struct__")) &&
           (dtype_name = PyUnicode_InternFromString("dtype"));
}

/* Consumes `key`. The arrays of a call mostly have one type, so the last is kept. */
static bool find_dtype(View *view, PyObject *key) {
    static PyObject *last_key;
    static rst_dtype last_dtype;
    if (key && key == last_key) {
        view->dtype = last_dtype;
        Py_DECREF(key);
        return true;
    }
    PyObject *code = key ? PyObject_GetItem(hooks.codes, key) : NULL, *dropped = key;
    if (code) {
        dropped = last_key;
        last_key = key;
        view->dtype = last_dtype = PyLong_AsUnsignedLongLong(code);
    }
    Py_XDECREF(code);
    Py_XDECREF(dropped);
    return code != NULL;
}

static bool set_rank(View *view, int rank) {
    view->rank = rank;
    if (rank < 0 || rank > RST_MAX_RANK)
        PyErr_Format(PyExc_ValueError, "rank %d is above the limit of %d", rank, RST_MAX_RANK);
    return rank >= 0 && rank <= RST_MAX_RANK;
}

/* NumPy's struct for records has lost its flags. */
static bool ask_if_writable(View *view, PyObject *array) {
    PyObject *flags = PyObject_GetAttrString(array, "flags");
    PyObject *answer = flags ? PyObject_GetAttrString(flags, "writeable") : NULL;
    view->is_writable = answer == Py_True;
    Py_XDECREF(answer);
    Py_XDECREF(flags);
    return answer != NULL;
}

static bool view_array(View *view, PyObject *array) {
    if (!find_dtype(view, PyObject_GetAttr(array, dtype_name)) ||
        !(view->keeper = PyObject_GetAttr(array, struct_name)))
        return false;
    const ArrayStruct *found = PyCapsule_GetPointer(view->keeper, NULL);
    if (!found || !set_rank(view, found->rank))
        return false;
    view->data = found->data;
    view->is_writable = found->flags & ARRAY_WRITABLE;
    for (int i = 0; i < view->rank; i++) {
        view->shape[i] = found->shape[i];
        view->strides[i] = found->strides[i];
    }
    return found->kind != 'V' || ask_if_writable(view, array);
}

static const DlpackTensor *open_capsule(View *view, PyObject *capsule) {
    view->is_writable = true;
    if (!PyCapsule_IsValid(capsule, "dltensor_versioned"))
        return PyCapsule_GetPointer(capsule, "dltensor");
    const DlpackVersioned *versioned = PyCapsule_GetPointer(capsule, "dltensor_versioned");
    if (versioned->major != 1)
        return (void)PyErr_Format(PyExc_BufferError, "DLPack %u is not supported",
                                  versioned->major),
               NULL;
    view->is_writable = !(versioned->flags & (DLPACK_READ_ONLY | DLPACK_COPIED));
    return &versioned->tensor;
}

/* The capsule keeps its name, and so frees the tensor when it goes. */
static bool view_dlpack(View *view, PyObject *capsule) {
    const DlpackTensor *found = open_capsule(view, capsule);
    if (!found || !set_rank(view, found->rank) ||
        !find_dtype(view, Py_BuildValue("iii", found->code, found->bits, found->lanes)))
        return false;
    if (found->device_type != DLPACK_CPU && found->device_type != DLPACK_CUDA_HOST &&
        found->device_type != DLPACK_ROCM_HOST)
        return (void)PyErr_Format(PyExc_BufferError,
                                  "the tensor is on DLPack device type %d, not on the CPU",
                                  found->device_type),
               false;
    view->keeper = Py_NewRef(capsule);
    view->data = found->data ? (char *)found->data + found->byte_offset : NULL;
    int64_t size = rst_dtype_size(view->dtype), dense = 1;
    for (int i = view->rank; i--;) {
        view->shape[i] = found->shape[i];
        if (__builtin_mul_overflow(found->strides ? found->strides[i] : dense, size,
                                   &view->strides[i]) ||
            __builtin_mul_overflow(dense, found->shape[i], &dense))
            return PyErr_SetString(PyExc_ValueError, "the tensor's size overflows 63 bits"), false;
    }
    return true;
}

bool view_init(View *view, PyObject *carrier) {
    view->keeper = NULL;
    if (!((PyObject *)Py_TYPE(carrier) == hooks.ndarray ? view_array : view_dlpack)(view,
                                                                                    carrier)) {
        Py_CLEAR(view->keeper);
        return false;
    }
    for (int i = 0; i < view->rank; i++)
        view->strides[i] = view->shape[i] > 1 ? view->strides[i] : 0;
    return true;
}
