#include "api/aliasing.h"

#include "base/arith.h"
#include "base/bump.h"
#include "base/layouts/overlap.h"
#include "base/sort.h"
#include "restride_gles.h"

enum { SPANS_ON_STACK = 32 };

/* The addresses between which a tensor lies. */
typedef struct {
    uint64_t space; /* 0 for the host's memory; each object on a device has its own */
    uintptr_t low, high;
    uintptr_t reach; /* once sorted, the highest `high` in its space up to this one */
    const Layout *layout;
    const void *data;
    int64_t index;
} AddressRange;

bool output_layout_check(const Layout *layout, int index, rst_error *error) {
    if (layout_overlaps_itself(layout))
        return fail(error, RST_ERROR_VALUE, "output %d overlaps itself: shape %s with strides %s",
                    index, tuple_text(layout->shape, layout->rank).text,
                    tuple_text(layout->strides, layout->rank).text);
    return true;
}

static AddressRange span_of(const Layout *layout, const rst_tensor *tensor, int index) {
    uintptr_t at = (uintptr_t)tensor->data, high = at + (uintptr_t)layout->high;
    uint64_t space =
        !tensor->memory ? 0 : tensor->handle << 1 | (tensor->memory == RST_MEMORY_GL_BUFFER);
    return (AddressRange){space, at + (uintptr_t)layout->low, high, high, layout, tensor->data,
                          index};
}

static int compare_spans(const void *first, const void *second, const void *context) {
    (void)context;
    const AddressRange *a = first, *b = second;
    if (a->space != b->space)
        return a->space < b->space ? -1 : 1;
    return (a->low > b->low) - (a->low < b->low);
}

static NOINLINE bool share_a_byte(const AddressRange *a, const AddressRange *b) {
    Footprint first, second;
    footprint_init(&first, a->layout, a->data);
    footprint_init(&second, b->layout, b->data);
    return footprints_overlap(&first, &second);
}

/* The one of `count` sorted spans that shares a byte with `span`, or NULL. */
static const AddressRange *find_overlap(const AddressRange *sorted, int64_t count,
                                        const AddressRange *span) {
    int64_t below = 0; /* ends as the number that start below the top of `span` */
    while (below < count) {
        int64_t middle = (below + count) / 2;
        if (sorted[middle].space == span->space ? sorted[middle].low < span->high
                                                : sorted[middle].space < span->space)
            below = middle + 1;
        else
            count = middle;
    }
    while (below-- && sorted[below].space == span->space && sorted[below].reach > span->low)
        if (sorted[below].high > span->low && share_a_byte(&sorted[below], span))
            return &sorted[below];
    return NULL;
}

/* Many outputs may interleave, as the columns of one matrix do. While they fit one pattern, a hull
 * stands for all so far, and spares the test of each pair. */
static NOINLINE bool check_apart(AddressRange *spans, int64_t count, rst_error *error) {
    Footprint hull, next;
    bool has_hull = false;
    for (int64_t i = 1; i < count; i++) {
        if (spans[i - 1].reach > spans[i].reach)
            spans[i].reach = spans[i - 1].reach;
        if (spans[i].low >= spans[i - 1].reach)
            continue;
        if (i == 1 || spans[i - 1].low >= spans[i - 2].reach) {
            footprint_init(&hull, spans[i - 1].layout, spans[i - 1].data);
            has_hull = true;
        }
        footprint_init(&next, spans[i].layout, spans[i].data);
        const AddressRange *other = has_hull && !footprints_overlap(&hull, &next)
                                        ? NULL
                                        : find_overlap(spans, i, &spans[i]);
        if (other)
            return fail(error, RST_ERROR_VALUE, "outputs %" PRId64 " and %" PRId64 " overlap",
                        min64(other->index, spans[i].index), max64(other->index, spans[i].index));
        has_hull = has_hull && footprint_absorb(&hull, &next);
    }
    return true;
}

static bool check_spans(AddressRange *spans, const Job *job, const rst_tensor *inputs,
                        const rst_tensor *outputs, int *input, rst_error *error) {
    int64_t count = 0;
    for (int i = 0; i < job->output_count; i++)
        if (job->outputs[i].layout.elements)
            spans[count++] = span_of(&job->outputs[i].layout, &outputs[i], i);
    sort(spans, count, sizeof(AddressRange), compare_spans, NULL);
    for (int64_t first = 0, stop = 0; first < count; first = stop) {
        while (stop < count && spans[stop].space == spans[first].space)
            stop++;
        if (stop - first > 1 && !check_apart(spans + first, stop - first, error))
            return false;
    }
    *input = -1;
    for (int i = 0; i < job->input_count && *input < 0; i++) {
        AddressRange span = span_of(&job->inputs[i], &inputs[i], i);
        if (job->inputs[i].elements && find_overlap(spans, count, &span))
            *input = i;
    }
    return true;
}

bool aliasing_check(const Job *job, const rst_tensor *inputs, const rst_tensor *outputs,
                    const rst_allocator *allocator, int *input, rst_error *error) {
    AddressRange few[SPANS_ON_STACK];
    if (job->output_count <= SPANS_ON_STACK)
        return check_spans(few, job, inputs, outputs, input, error);
    Arena arena = arena_new(allocator, error);
    AddressRange *many = ARENA_NEW(&arena, AddressRange, job->output_count);
    bool apart = many && check_spans(many, job, inputs, outputs, input, error);
    arena_free(&arena);
    return apart;
}

void aliasing_count_memory(const Job *job, int64_t *used) {
    if (job->output_count > SPANS_ON_STACK)
        bump_count(used, job->output_count, sizeof(AddressRange));
}

bool overlaps_buffer(const Layout *layout, const rst_tensor *tensor, void *buffer, int64_t size) {
    static const int64_t stride = 1;
    Layout bytes = {.dtype = RST_UINT8,
                    .rank = 1,
                    .shape = &size,
                    .strides = &stride,
                    .elements = size,
                    .high = size};
    AddressRange ours = span_of(layout, tensor, 0),
                 theirs = span_of(&bytes, &(rst_tensor){.data = buffer}, 0);
    return layout->elements && size && find_overlap(&theirs, 1, &ours);
}
