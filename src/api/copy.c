/* The copy in one call. It plans on the stack. */
#include "api/aliasing.h"
#include "api/execute.h"
#include "api/options.h"
#include "base/layouts/shape.h"

static bool permute(Layout *layout, const int64_t *axes, Arena *arena) {
    int order[RST_MAX_RANK];
    int64_t *shape = ARENA_NEW(arena, int64_t, 2 * (int64_t)layout->rank);
    if (!shape ||
        !axes_resolve("copy", (rst_dims){axes, layout->rank}, layout->rank, order, arena->error))
        return false;
    int64_t *strides = shape + layout->rank;
    for (int i = 0; i < layout->rank; i++) {
        shape[i] = layout->shape[order[i]];
        strides[i] = layout->strides[order[i]];
    }
    layout->shape = shape;
    layout->strides = strides;
    layout->c_order = false;
    return true;
}

/* If `overlaps` is given, a copy between tensors that overlap only sets that. */
static bool copy(const rst_tensor *dst, const rst_tensor *src, const int64_t *axes,
                 const Settings *settings, bool *overlaps, Arena *arena) {
    rst_error *error = arena->error;
    Memories allowed = settings->backend->memories;
    Layout from, to;
    if (!layout_init(&from, src, "copy: src", arena) ||
        !data_check(&from, src, allowed, "copy: src", error) ||
        (axes && !permute(&from, axes, arena)))
        return false;

    rst_tensor wanted = layout_tensor(&from, NULL);
    wanted.memory = dst->memory;
    wanted.data = dst->data;
    wanted.strides = dst->rank == from.rank ? dst->strides : NULL;
    if (!layout_init(&to, &wanted, "copy: dst", arena) ||
        !(layout_matches(&to, dst) || layout_mismatch(&to, dst, "copy: dst", error)) ||
        !data_check(&to, dst, allowed, "copy: dst", error) || !output_layout_check(&to, 0, error))
        return false;

    const Job *job = job_for_copy(&to, &from, arena);
    int input = -1;
    if (!job || (overlaps && !plainly_apart(job, src, dst) &&
                 !aliasing_check(job, src, dst, &arena->allocator, &input, error)))
        return false;
    if (input >= 0)
        return *overlaps = true;
    const Program *program = settings->backend->prepare(job, &settings->resources, arena);
    bool done = program && execute(program, &settings->resources, src, dst, error);
    program_release(program);
    return done;
}

/* Returns whether the tensors overlap. Such a copy needs the stack for other things, and may
 * allocate. */
static NOINLINE bool copy_on_stack(const rst_tensor *dst, const rst_tensor *src,
                                   const int64_t *axes, const Settings *settings,
                                   rst_error *error) {
    CopySeed seed;
    Arena arena = arena_new(&settings->resources.allocator, error);
    arena_seed(&arena, seed, sizeof seed);
    bool overlaps = false;
    copy(dst, src, axes, settings, &overlaps, &arena);
    arena_free(&arena);
    return overlaps;
}

rst_status rst_copy(const rst_tensor *dst, const rst_tensor *src, const int64_t *axes,
                    const rst_options *options, rst_error *error) {
    rst_error spare;
    error = error_begin(error, &spare);
    Settings settings;
    if (!dst || !src) {
        error_set(error, RST_ERROR_VALUE, "copy: %s is NULL", dst ? "src" : "dst");
    } else if (settings_init(&settings, options, NULL, error) &&
               copy_on_stack(dst, src, axes, &settings, error)) {
        Arena arena = arena_new(&settings.resources.allocator, error);
        copy(dst, src, axes, &settings, NULL, &arena);
        arena_free(&arena);
    }
    return error->status;
}
