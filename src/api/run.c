/* Running a plan: whole, in a workspace, or in windows. */
#include "api/aliasing.h"
#include "api/execute.h"
#include "api/plan.h"
#include "base/bump.h"

static NOINLINE bool check_closely(const rst_plan *plan, const Layout *layout,
                                   const rst_tensor *tensor, const char *role, int64_t index,
                                   rst_error *error) {
    Phrase who = tensor_text(role, index);
    if (!tensor)
        return fail(error, RST_ERROR_VALUE, "%s is NULL", who.text);
    return layout_matches(layout, tensor)
               ? data_check(layout, tensor, plan->program->backend->memories, who.text, error)
               : layout_mismatch(layout, tensor, who.text, error);
}

INLINE bool check_tensor(const rst_plan *plan, const Layout *layout, const rst_tensor *tensor,
                         const char *role, int64_t index, rst_error *error) {
    return (tensor && tensor->data && tensor->memory == RST_MEMORY_HOST &&
            layout_matches(layout, tensor)) ||
           check_closely(plan, layout, tensor, role, index, error);
}

INLINE bool check_inputs(const rst_plan *plan, const rst_tensor *inputs, rst_error *error) {
    if (!plan)
        return fail(error, RST_ERROR_VALUE, "the plan is NULL");
    for (int i = 0; i < plan->job.input_count; i++)
        if (!check_tensor(plan, &plan->job.inputs[i], inputs ? &inputs[i] : NULL, "input", i,
                          error))
            return false;
    return true;
}

INLINE bool check_operands(const rst_plan *plan, const rst_tensor *inputs,
                           const rst_tensor *outputs, rst_error *error) {
    if (!check_inputs(plan, inputs, error))
        return false;
    for (int i = 0; i < plan->job.output_count; i++)
        if (!check_tensor(plan, &plan->job.outputs[i].layout, outputs ? &outputs[i] : NULL,
                          "output", i, error))
            return false;
    return true;
}

rst_status rst_plan_run(const rst_plan *plan, const rst_tensor *inputs, const rst_tensor *outputs,
                        rst_error *error) {
    rst_error spare;
    error = error_begin(error, &spare);
    if (check_operands(plan, inputs, outputs, error))
        execute(plan->program, &plan->resources, inputs, outputs, error);
    return error->status;
}

/* ---- Workspaces ---- */

int64_t rst_plan_workspace_size(const rst_plan *plan, rst_overlap overlap, rst_error *error) {
    rst_error spare;
    error = error_begin(error, &spare);
    int64_t size = -1;
    if (!plan)
        error_set(error, RST_ERROR_VALUE, "the plan is NULL");
    else if (overlap != RST_MAY_OVERLAP && overlap != RST_NO_OVERLAP)
        error_set(error, RST_ERROR_VALUE, "workspace: `overlap` is %d, which is no rst_overlap",
                  (int)overlap);
    else if (!plan->program->backend->count_memory)
        error_set(error, RST_ERROR_UNSUPPORTED,
                  "workspace: the back end '%s' cannot run in one, since its driver allocates",
                  plan->program->backend->name);
    else
        size = execute_memory(plan->program, &plan->resources, overlap == RST_MAY_OVERLAP, error);
    if (size >= PTRDIFF_MAX)
        error_set(error, RST_ERROR_LIMIT, "workspace: it would be larger than the address space");
    return error->status == RST_OK ? size : -1;
}

static bool check_workspace(const rst_plan *plan, const rst_tensor *inputs,
                            const rst_tensor *outputs, void *workspace, int64_t size,
                            rst_error *error) {
    int64_t least = rst_plan_workspace_size(plan, RST_NO_OVERLAP, error);
    if (least < 0)
        return false;
    if (size < 0 || size >= PTRDIFF_MAX || (size && !workspace))
        return fail(error, RST_ERROR_VALUE, "workspace: %s cannot have %" PRId64 " bytes",
                    workspace ? "it" : "NULL", size);
    if (size < least)
        return fail(error, RST_ERROR_MEMORY,
                    "workspace: it has %" PRId64 " bytes, but the plan needs %" PRId64, size,
                    least);
    const Job *job = &plan->job;
    for (int i = 0; size && i < job->input_count; i++)
        if (overlaps_buffer(&job->inputs[i], &inputs[i], workspace, size))
            return fail(error, RST_ERROR_VALUE, "workspace: it overlaps input %d", i);
    for (int i = 0; size && i < job->output_count; i++)
        if (overlaps_buffer(&job->outputs[i].layout, &outputs[i], workspace, size))
            return fail(error, RST_ERROR_VALUE, "workspace: it overlaps output %d", i);
    return true;
}

rst_status rst_plan_run_with_workspace(const rst_plan *plan, const rst_tensor *inputs,
                                       const rst_tensor *outputs, void *workspace, int64_t size,
                                       rst_error *error) {
    rst_error spare;
    error = error_begin(error, &spare);
    if (!check_operands(plan, inputs, outputs, error) ||
        !check_workspace(plan, inputs, outputs, workspace, size, error))
        return error->status;
    Bump bump = {.buffer = workspace, .size = size};
    Resources resources = plan->resources;
    resources.allocator = bump_allocator(&bump);
    if (!execute(plan->program, &resources, inputs, outputs, error) &&
        error->status == RST_ERROR_MEMORY)
        error_set(error, RST_ERROR_MEMORY,
                  "workspace: its %" PRId64
                  " bytes are too few, since an output overlaps an input; "
                  "ask for its size with RST_MAY_OVERLAP",
                  size);
    return error->status;
}

/* ---- Windows ---- */

static bool window_init(Target *window, const Job *job, int64_t index, const int64_t *start,
                        const int64_t *stop, rst_error *error) {
    if (index < 0 || index >= job->output_count)
        return fail(error, RST_ERROR_INDEX,
                    "window: there is no output %" PRId64 "; the plan has %d", index,
                    job->output_count);
    *window = (Target){job->outputs[index].node, job->outputs[index].layout, start, stop, NULL};
    const Layout *layout = &window->layout;
    if (layout->rank && !(start && stop))
        return fail(error, RST_ERROR_VALUE, "window: `start` or `stop` is NULL");
    for (int i = 0; i < layout->rank; i++)
        if (start[i] < 0 || start[i] > stop[i] || stop[i] > layout->shape[i])
            return fail(error, RST_ERROR_INDEX,
                        "window: %" PRId64 ":%" PRId64 " is no range of axis %d of shape %s",
                        start[i], stop[i], i, tuple_text(layout->shape, layout->rank).text);
    return true;
}

/* A window is a job of its own, so it gets the kernels, tiles and stages that suit its box. */
static bool run_window(const rst_plan *plan, const rst_tensor *inputs, const Target *window,
                       const rst_tensor *output, rst_error *error) {
    Job job = plan->job;
    job.outputs = window;
    job.output_count = 1;
    job.node_count = window->node->id + 1;
    job.is_window = true;
    WindowSeed seed;
    Arena arena = arena_new(&plan->resources.allocator, error);
    arena_seed(&arena, seed, sizeof seed);
    const Program *program = plan->program->backend->prepare(&job, &plan->resources, &arena);
    bool done = program && execute(program, &plan->resources, inputs, output, error);
    program_release(program);
    arena_free(&arena);
    return done;
}

rst_status rst_plan_run_window(const rst_plan *plan, const rst_tensor *inputs, int64_t index,
                               const rst_tensor *output, const int64_t *start, const int64_t *stop,
                               rst_error *error) {
    rst_error spare;
    error = error_begin(error, &spare);
    Target window;
    if (check_inputs(plan, inputs, error) &&
        window_init(&window, &plan->job, index, start, stop, error) &&
        check_tensor(plan, &window.layout, output, "output", index, error))
        run_window(plan, inputs, &window, output, error);
    return error->status;
}
