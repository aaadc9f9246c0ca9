/* Making arrays, and finding their memory. The structs are those of two ABIs, which never change
 * them. */
#include "threads.h"

/* The start of NumPy's array, which every compiled extension reads in this way. Asking for a buffer
 * or for `__array_struct__` takes as long as copying 4 KiB. */
typedef struct {
    PyObject ob_base;
    void *data;
    int rank;
    const Py_ssize_t *shape, *strides;
    PyObject *base, *dtype;
    int flags;
} NumpyArray;

typedef struct {
    void *data;
    int32_t device_type, device_id, rank;
    uint8_t code, bits;
    uint16_t shards;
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

/* Consumes `key`. */
static bool look_up_dtype(ArrayView *view, PyObject *key) {
    PyObject *code = key ? PyObject_GetItem(hooks.codes, key) : NULL;
    if (code)
        view->dtype = PyLong_AsUnsignedLongLong(code);
    Py_XDECREF(code);
    Py_XDECREF(key);
    return code != NULL;
}

/* A call's inputs mostly have one type and its outputs another, so two are kept. */
typedef struct {
    ShardLock claim;
    struct {
        PyObject *key;
        rst_dtype dtype;
    } kept[2];
} DtypeShard;

static bool find_in_shard(ArrayView *view, DtypeShard *shard, PyObject *key) {
    for (int i = 0; i < 2; i++)
        if (key == shard->kept[i].key)
            return view->dtype = shard->kept[i].dtype, true;
    PyObject *dropped = Py_NewRef(key);
    bool found = look_up_dtype(view, Py_NewRef(key));
    if (found) {
        dropped = shard->kept[1].key;
        shard->kept[1] = shard->kept[0];
        shard->kept[0].key = key;
        shard->kept[0].dtype = view->dtype;
    }
    Py_XDECREF(dropped);
    return found;
}

static bool find_numpy_dtype(ArrayView *view, PyObject *key) {
    static DtypeShard shards[SHARDS];
    DtypeShard *shard = &shards[shard_number()];
    if (!claim_take(&shard->claim))
        return look_up_dtype(view, Py_NewRef(key));
    bool found = find_in_shard(view, shard, key);
    claim_give(&shard->claim);
    return found;
}

static bool set_rank(ArrayView *view, int rank) {
    view->rank = rank;
    if (rank < 0 || rank > RST_MAX_RANK)
        PyErr_Format(PyExc_ValueError, "rank %d is above the limit of %d", rank, RST_MAX_RANK);
    return rank >= 0 && rank <= RST_MAX_RANK;
}

/* The highest flag marks a result of np.broadcast_arrays, which is not meant to be written. */
static bool view_array(ArrayView *view, PyObject *array) {
    const NumpyArray *found = (const NumpyArray *)array;
    if (!find_numpy_dtype(view, found->dtype) || !set_rank(view, found->rank))
        return false;
    view->keeper = Py_NewRef(array);
    view->data = found->data;
    view->is_writable = found->flags > 0 && found->flags & ARRAY_WRITABLE;
    for (int i = 0; i < view->rank; i++) {
        view->shape[i] = found->shape[i];
        view->strides[i] = found->strides[i];
    }
    return true;
}

PyObject *array_new(PyObject *dtype, const int64_t *shape, int rank) {
    enum { NEW_FROM_DESCR = 94 }; /* its place in NumPy's table of functions */
    typedef PyObject *NewFromDescr(PyObject * type, PyObject * dtype, int rank,
                                   const Py_ssize_t *shape, const Py_ssize_t *strides, void *data,
                                   int flags, PyObject *base);
    Py_ssize_t extents[RST_MAX_RANK];
    for (int i = 0; i < rank; i++)
        extents[i] = shape[i] > PY_SSIZE_T_MAX ? PY_SSIZE_T_MAX : (Py_ssize_t)shape[i];
    return ((NewFromDescr *)hooks.numpy_api[NEW_FROM_DESCR])(hooks.ndarray, Py_NewRef(dtype), rank,
                                                             extents, NULL, NULL, 0, NULL);
}

static const DlpackTensor *open_capsule(ArrayView *view, PyObject *capsule) {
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

/* It makes no key for a type that has been seen lately. */
static bool find_dlpack_dtype(ArrayView *view, const DlpackTensor *tensor) {
    enum { SLOTS = 29 };
    static PER_THREAD struct {
        uint32_t key;
        rst_dtype dtype;
    } kept[SLOTS];
    uint32_t key = tensor->code | (uint32_t)tensor->bits << 8 | (uint32_t)tensor->shards << 16;
    unsigned slot = key % SLOTS;
    if (kept[slot].dtype && kept[slot].key == key)
        return view->dtype = kept[slot].dtype, true;
    if (!look_up_dtype(view, Py_BuildValue("iii", tensor->code, tensor->bits, tensor->shards)))
        return false;
    kept[slot].key = key;
    kept[slot].dtype = view->dtype;
    return true;
}

/* The capsule keeps its name, and so frees the tensor when it goes. */
static bool view_dlpack(ArrayView *view, PyObject *capsule) {
    const DlpackTensor *found = open_capsule(view, capsule);
    if (!found || !set_rank(view, found->rank) || !find_dlpack_dtype(view, found))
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
        if (!checked_mul(found->strides ? found->strides[i] : dense, size, &view->strides[i]) ||
            !checked_mul(dense, found->shape[i], &dense))
            return PyErr_SetString(PyExc_ValueError, "the tensor's size overflows 63 bits"), false;
    }
    return true;
}

bool view_init(ArrayView *view, PyObject *carrier) {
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
