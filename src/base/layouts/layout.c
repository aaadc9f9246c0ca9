#include "base/layouts/layout.h"

#include <string.h>

#include "base/arith.h"
#include "base/layouts/shape.h"
#include "base/numbers/dtype.h"

bool layout_has_strides(const Layout *layout, const int64_t *strides) {
    for (int i = 0; i < layout->rank; i++)
        if (strides[i] != layout->strides[i] && layout->shape[i] > 1 && layout->elements)
            return false;
    return true;
}

static bool measure(Layout *layout) {
    if (!layout->elements)
        return true;
    int64_t span = layout->high = dtype_size(layout->dtype);
    for (int i = 0; i < layout->rank; i++) {
        int64_t reach;
        if (!checked_mul(layout->shape[i] - 1, layout->strides[i], &reach) || reach == INT64_MIN ||
            !checked_add(span, abs64(reach), &span))
            return false;
        *(reach < 0 ? &layout->low : &layout->high) += reach;
    }
    return (uint64_t)span <= (uint64_t)PTRDIFF_MAX;
}

bool layout_init(Layout *layout, const rst_tensor *tensor, const char *who, Arena *arena) {
    *layout = (Layout){.dtype = tensor->dtype,
                       .rank = tensor->rank,
                       .shape = tensor->shape,
                       .location = location_of(tensor)};
    if (!shape_check(who, tensor->dtype, (rst_dims){tensor->shape, tensor->rank}, &layout->elements,
                     arena->error))
        return false;

    int64_t *strides = ARENA_NEW(arena, int64_t, layout->rank);
    if (!strides)
        return false;
    int64_t stride = dtype_size(layout->dtype);
    for (int i = layout->rank; i--; stride *= max64(layout->shape[i], 1))
        strides[i] = stride;
    layout->strides = strides;
    layout->c_order = !tensor->strides || layout_has_strides(layout, tensor->strides);
    if (!layout->c_order)
        memcpy(strides, tensor->strides, (size_t)layout->rank * sizeof *strides);

    if (!measure(layout))
        return fail(arena->error, RST_ERROR_LIMIT,
                    "%s: shape %s with strides %s spans more than the address space", who,
                    tuple_text(layout->shape, layout->rank).text,
                    tuple_text(strides, layout->rank).text);
    return true;
}

bool layout_mismatch(const Layout *layout, const rst_tensor *tensor, const char *who,
                     rst_error *error) {
    int64_t elements;
    if (!shape_check(who, tensor->dtype, (rst_dims){tensor->shape, tensor->rank}, &elements, error))
        return false;
    if (tensor->dtype != layout->dtype)
        return fail(error, RST_ERROR_TYPE, "%s has type %s but must have %s", who,
                    dtype_text(tensor->dtype).text, dtype_text(layout->dtype).text);
    if (!layout_has_shape(layout, tensor))
        return fail(error, RST_ERROR_VALUE, "%s has shape %s but must have %s", who,
                    tuple_text(tensor->shape, tensor->rank).text,
                    tuple_text(layout->shape, layout->rank).text);
    return fail(error, RST_ERROR_VALUE,
                "%s has strides %s but the plan was made for %s; other strides need another plan",
                who,
                tensor->strides ? tuple_text(tensor->strides, tensor->rank).text : "in C order",
                tuple_text(layout->strides, layout->rank).text);
}

rst_tensor layout_tensor(const Layout *layout, void *data) {
    return (rst_tensor){.data = data,
                        .dtype = layout->dtype,
                        .rank = layout->rank,
                        .shape = layout->shape,
                        .strides = layout->strides};
}

bool memory_check(const rst_tensor *tensor, Memories allowed, const char *who, rst_error *error) {
    static const char *const names[] = {"RST_MEMORY_HOST", "RST_MEMORY_GL_BUFFER",
                                        "RST_MEMORY_GL_TEXTURE", "RST_MEMORY_GL_PACKED"};
    if (tensor->memory >= 0 && tensor->memory < COUNT_OF(names) && allowed >> tensor->memory & 1)
        return true;
    Phrase kinds;
    Text text = text_over(kinds.text, sizeof kinds.text);
    for (int i = 0; i < COUNT_OF(names); i++)
        if (allowed >> i & 1)
            text_add(&text, "%s%s (%d)", text.length ? " or " : "", names[i], i);
    return fail(error, RST_ERROR_UNSUPPORTED,
                "%s: memory kind %d is not supported here; only %s is", who, (int)tensor->memory,
                kinds.text);
}

bool data_check(const Layout *layout, const rst_tensor *tensor, Memories allowed, const char *who,
                rst_error *error) {
    if (!memory_check(tensor, allowed, who, error))
        return false;
    if (layout->elements && !(tensor->memory ? tensor->handle : (uintptr_t)tensor->data))
        return fail(error, RST_ERROR_VALUE, "%s has shape %s but its %s", who,
                    tuple_text(layout->shape, layout->rank).text,
                    tensor->memory ? "handle is 0" : "data is NULL");
    return true;
}
