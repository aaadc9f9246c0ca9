/* The calls with which a pickle would rebuild a tensor. */
#include <string.h>

#include "files/formats/checkpoints/torch.h"

#define REBUILD "torch._utils._rebuild_"

enum { MAX_WRAPPERS = 4 };

/* The arguments of _rebuild_tensor and its later versions, and the items of a storage's name. */
enum { STORAGE, OFFSET, SHAPE, STRIDES, LEAST_ARGUMENTS, V3_DTYPE = 6 };
enum { STORAGE_CLASS = 1, STORAGE_KEY, STORAGE_NAME_ITEMS = 5 };

static const struct {
    const char *name;
    rst_dtype dtype;
} storage_classes[] = {
    {"torch.FloatStorage", RST_FLOAT32},
    {"torch.BFloat16Storage", RST_BFLOAT16},
    {"torch.HalfStorage", RST_FLOAT16},
    {"torch.DoubleStorage", RST_FLOAT64},
    {"torch.LongStorage", RST_INT64},
    {"torch.IntStorage", RST_INT32},
    {"torch.ShortStorage", RST_INT16},
    {"torch.CharStorage", RST_INT8},
    {"torch.ByteStorage", RST_UINT8},
    {"torch.BoolStorage", RST_BOOL},
    {"torch.ComplexFloatStorage", RST_COMPLEX64},
    {"torch.ComplexDoubleStorage", RST_COMPLEX128},
};

static bool has_start(Pickled name, const char *start) {
    return name.kind == PICKLED_NAME && (size_t)name.length >= strlen(start) &&
           !memcmp(name.text, start, strlen(start));
}

static bool is_name(Pickled value, const char *name) {
    return pickled_is(value, PICKLED_NAME, name);
}

static bool is_tuple(Pickled value, int least) {
    return value.kind == PICKLED_TUPLE && value.object->count >= least;
}

bool torch_is_tensor(Pickled value) {
    return value.kind == PICKLED_CALL &&
           (has_start(value.object->call[0], REBUILD) ||
            has_start(value.object->call[0], "torch._tensor._rebuild_"));
}

typedef struct {
    Pickled function, arguments;
} RebuildCall;

/* A tensor's state could replace its elements. */
static bool is_plain_call(Pickled value, RebuildCall *call) {
    if (value.kind != PICKLED_CALL || value.object->has_state || value.object->count)
        return false;
    *call = (RebuildCall){value.object->call[0], value.object->call[1]};
    return true;
}

/* Looks through a parameter, or through a tensor that has attributes. A subclass of the user's may
 * give its elements any meaning. */
static bool unwrap(RebuildCall *call) {
    if (!is_tuple(call->arguments, 3))
        return false;
    const Pickled *arguments = call->arguments.object->items;
    if (is_name(call->function, REBUILD "parameter") ||
        is_name(call->function, REBUILD "parameter_with_state"))
        return is_plain_call(arguments[0], call);
    if (!has_start(call->function, "torch._tensor._rebuild_from_type"))
        return false;
    bool is_plain = is_name(arguments[1], "torch.Tensor");
    *call = (RebuildCall){arguments[!is_plain], arguments[2]};
    return is_plain;
}

/* Returns their number, or -1 unless it is a tuple of integers that are not negative. */
static int read_counts(Pickled tuple, int64_t counts[RST_MAX_RANK]) {
    if (!is_tuple(tuple, 0) || tuple.object->count > RST_MAX_RANK)
        return -1;
    for (int i = 0; i < tuple.object->count; i++)
        if (tuple.object->items[i].kind != PICKLED_INTEGER ||
            (counts[i] = tuple.object->items[i].integer) < 0)
            return -1;
    return (int)tuple.object->count;
}

static bool read_view(TorchView *view, const Pickled *arguments) {
    return arguments[OFFSET].kind == PICKLED_INTEGER &&
           (view->offset = arguments[OFFSET].integer) >= 0 &&
           (view->rank = read_counts(arguments[SHAPE], view->shape)) >= 0 &&
           read_counts(arguments[STRIDES], view->strides) == view->rank;
}

/* ("storage", class, key, device, size); or NULL. */
static const Pickled *storage_name(Pickled reference) {
    if (reference.kind != PICKLED_REFERENCE ||
        !is_tuple(*reference.object->items, STORAGE_NAME_ITEMS))
        return NULL;
    const Pickled *items = reference.object->items->object->items;
    return pickled_is(items[0], PICKLED_TEXT, "storage") && items[STORAGE_KEY].kind == PICKLED_TEXT
               ? items
               : NULL;
}

/* From the name of a storage's class, or of a type; 0 if it is unknown. */
static rst_dtype type_named(Pickled name) {
    for (int i = 0; i < COUNT_OF(storage_classes); i++)
        if (is_name(name, storage_classes[i].name))
            return storage_classes[i].dtype;
    return has_start(name, "torch.")
               ? rst_dtype_from_name(phrase("%.*s", name.length, name.text).text + strlen("torch."))
               : 0;
}

/* PyTorch may save a tensor with a note that it is to be conjugated or negated. */
static bool has_notes(const PickledObject *arguments, int at) {
    const Pickled *notes = at < arguments->count ? &arguments->items[at] : NULL;
    return notes && notes->kind != PICKLED_NONE &&
           (notes->kind != PICKLED_DICT || notes->object->count);
}

static bool read_tensor(const Checkpoint *checkpoint, Entry *entry, Pickled tuple, bool is_v3) {
    Files *files = entry->archive->files;
    TorchView view;
    const Pickled *arguments =
        is_tuple(tuple, is_v3 ? V3_DTYPE + 1 : LEAST_ARGUMENTS) ? tuple.object->items : NULL;
    const Pickled *storage = arguments ? storage_name(arguments[STORAGE]) : NULL;
    Pickled type = !storage ? tuple : is_v3 ? arguments[V3_DTYPE] : storage[STORAGE_CLASS];
    if (!storage || type.kind != PICKLED_NAME || !read_view(&view, arguments))
        return file_fail(
            files, entry_text(entry),
            "is damaged: it lacks a storage, a type, an offset, or a shape and strides "
            "of at most %d axes",
            RST_MAX_RANK);
    rst_dtype dtype = type_named(type);
    if (!dtype)
        return (entry->foreign = files_print(files, "has the type %.*s, which is not supported",
                                             type.length, type.text));
    if (has_notes(tuple.object, V3_DTYPE + is_v3))
        return (entry->foreign = "is a conjugated or negated view; save its "
                                 "resolve_conj().resolve_neg() instead");
    Phrase name = phrase("data/%.*s", storage[STORAGE_KEY].length, storage[STORAGE_KEY].text);
    const ZipMember *member = torch_find_member(checkpoint->zip, checkpoint->pickle, name.text);
    return member
               ? torch_place(entry, type_in_order(dtype, checkpoint->is_big_endian), &view, member)
               : file_fail(files, entry_text(entry), "is damaged: its storage %s is missing",
                           name.text);
}

bool torch_describe(const Checkpoint *checkpoint, Entry *entry, Pickled value) {
    RebuildCall call;
    if (!is_plain_call(value, &call))
        return (entry->foreign = "is a tensor that the pickle changes after making it");
    for (int depth = 0; depth < MAX_WRAPPERS && unwrap(&call);)
        depth++;
    bool is_v3 = is_name(call.function, REBUILD "tensor_v3");
    if (is_v3 || is_name(call.function, REBUILD "tensor_v2") ||
        is_name(call.function, REBUILD "tensor"))
        return read_tensor(checkpoint, entry, call.arguments, is_v3);
    bool is_named = call.function.kind == PICKLED_NAME;
    return (entry->foreign = files_print(
                entry->archive->files, "is no plain tensor, but one that needs %.*s",
                is_named ? call.function.length : 4, is_named ? call.function.text : "code"));
}
