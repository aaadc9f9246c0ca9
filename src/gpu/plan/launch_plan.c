/* From a job to pieces, and to the tensors that they need besides the job's. */
#include "gpu/plan/launch_plan.h"

#include <string.h>

#include "base/arith.h"
#include "gpu/plan/launches.h"

static bool refuse_step(const Node *step, const char *what, rst_error *error) {
    return fail(error, RST_ERROR_UNSUPPORTED,
                "%s: %s is not supported on a GPU; use the back end 'cpu'", step->who, what);
}

static bool check_step(const Node *step, rst_error *error) {
    rst_dtype from = step_operand_type(step), to = step->dtype;
    bool is_arithmetic = step->step >= STEP_ADD && step->step <= STEP_DIVIDE_INTO;
    if (is_arithmetic && to == RST_FLOAT64)
        return fail(error, RST_ERROR_UNSUPPORTED,
                    "%s: float64 arithmetic is not supported on a GPU, except on 8-bit values "
                    "with up to 1024 channels of constants. Use .astype('float32') "
                    "first and give constant arrays that type, or use the back end 'cpu'",
                    step_name(step->step));
    if (is_arithmetic && dtype_family(to) == FAMILY_COMPLEX)
        return refuse_step(step, "complex arithmetic", error);
    if (dtype_family(from) == FAMILY_FLOAT8 || dtype_family(to) == FAMILY_FLOAT8)
        return refuse_step(
            step,
            phrase("this cast from %s to %s", dtype_text(from).text, dtype_text(to).text).text,
            error);
    bool is_missing =
        step->step == STEP_FLOOR || step->step == STEP_CEIL || step->step == STEP_FLOOR_DIVIDE ||
        step->step == STEP_REMAINDER ||
        (dtype_size(to) == 8 && (step->step == STEP_SHIFT_LEFT || step->step == STEP_SHIFT_RIGHT));
    return !is_missing ||
           refuse_step(step, phrase("this step on %s", dtype_text(from).text).text, error);
}

/* For the steps that are left to the shader. */
static bool check_steps(const Piece *piece, rst_error *error) {
    const Visit *visit = piece->region->route.steps;
    for (int i = 0; i < piece->steps; i++, visit = visit->next)
        if (!check_step(visit->node, error))
            return false;
    return true;
}

/* A shader reads one source. */
static bool refuse_formula(const Formula *formula, rst_error *error) {
    const Term *term = formula->terms + formula->count - 1;
    while (!term->step || term->step->operand_count == 1)
        term--;
    return refuse_step(term->step, "a step between two tensors", error);
}

/* A form that counts along each lookup loop remembers where a cut of that loop starts. */
static bool count_lookups(Piece *piece, RegionPool *pool) {
    piece->first_indices = piece_source_form(piece);
    for (int loop = 0; loop < piece->region->route.lookups; loop++) {
        int form = piece_source_form(piece);
        int64_t extent = region_loop(piece->region, loop)->count;
        if (extent > UINT32_MAX)
            return fail(pool->arena->error, RST_ERROR_LIMIT,
                        "take: an axis of extent %" PRId64 " is above a GPU's limit of 2^32 - 1",
                        extent);
        if (!(piece->region = region_add_form(pool, piece->region, form)))
            return false;
        piece->region->route.tables++;
        region_loop(piece->region, loop)->stride[form] = 1;
    }
    return true;
}

static bool add_pieces(LaunchPlan *plan, PieceList *list, Region *region, int pass,
                       RegionPool *pool) {
    const Route *route = &region->route;
    if (route->formula)
        return refuse_formula(route->formula, pool->arena->error);
    Piece piece = {.region = region,
                   .dst = route->dst == SCRATCH ? scratch_tensor(plan, pass)
                                                : plan->job->input_count + route->dst,
                   .src = route->src >= 0         ? route->src
                          : route->src == SCRATCH ? scratch_tensor(plan, route->producer)
                                                  : constants_tensor(plan),
                   .source_size = route_source_size(route)};
    if (route->src == SCRATCH)
        plan->passes[route->producer].last_reader = pass;
    region_base(region)[FORM_DST] += plan->tensors[piece.dst].origin;
    region_base(region)[piece_source_form(&piece)] += plan->tensors[piece.src].origin;
    piece_order(&piece);
    return constants_serve(&plan->constants, &piece, plan->job, pool) &&
           check_steps(&piece, pool->arena->error) && count_lookups(&piece, pool) &&
           piece_divide(list, piece, tensor_reach(plan, piece.dst), tensor_reach(plan, piece.src),
                        pool);
}

/* Each stage has a tensor of its own, since no shader may read the texture that it draws to. */
static bool place_scratch(LaunchPlan *plan, const Schedule *schedule, rst_error *error) {
    for (int i = 0; i < schedule->pass_count; i++) {
        const Pass *pass = &schedule->passes[i];
        DeviceTensor *tensor = &plan->tensors[scratch_tensor(plan, i)];
        int64_t size = pass->staged ? dtype_size(pass->staged->dtype) : 1;
        plan->passes[i] = (LaunchPass){.lowered = *pass, .last_reader = i};
        if (!device_tensor_init_vector(tensor,
                                       plan->compute ? RST_MEMORY_GL_BUFFER : RST_MEMORY_GL_TEXTURE,
                                       pass->bytes / size, size, plan->limits, error))
            return false;
        tensor->origin = -pass->offset;
    }
    return true;
}

static bool place_indices(LaunchPlan *plan, Arena *arena) {
    const Job *job = plan->job;
    int64_t count = 0;
    if (job->take_count && !(plan->index_addresses = ARENA_NEW(
                                 arena, int64_t, job->takes[job->take_count - 1]->take.slot + 1)))
        return false;
    for (int i = 0; i < job->take_count && count <= MAX_ADDRESSED; i++) {
        plan->index_addresses[job->takes[i]->take.slot] = count * (int64_t)sizeof(uint32_t);
        count += min64(job->takes[i]->operands[1]->elements, MAX_ADDRESSED);
    }
    return device_tensor_init_vector(&plan->tensors[indices_tensor(plan)], RST_MEMORY_GL_TEXTURE,
                                     count, sizeof(uint32_t), plan->limits, arena->error);
}

bool launch_plan_init(LaunchPlan *plan, const Job *job, const DeviceTensor *tensors,
                      const Limits *limits, bool compute, Arena *arena) {
    Schedule schedule;
    if (!lower(&schedule, job, 0, arena))
        return false;
    int tensor_count = job->input_count + job->output_count, count = schedule.pass_count;
    *plan = (LaunchPlan){.job = job,
                         .limits = limits,
                         .compute = compute,
                         .tensor_count = tensor_count + count + 2,
                         .pass_count = count,
                         .constants = {.arena = arena},
                         .scratch_bytes = schedule.scratch_bytes};
    PieceList *lists = ARENA_NEW(arena, PieceList, count);
    if (!lists || !(plan->tensors = ARENA_NEW(arena, DeviceTensor, plan->tensor_count)) ||
        !(plan->passes = ARENA_NEW(arena, LaunchPass, count)) ||
        !(plan->constants.addresses = ARENA_NEW(arena, int64_t, job->node_count)))
        return false;
    memcpy(plan->tensors, tensors, (size_t)tensor_count * sizeof *tensors);
    if (!place_scratch(plan, &schedule, arena->error) || !place_indices(plan, arena))
        return false;

    RegionPool pool = {.arena = arena};
    for (int i = 0; i < count; i++)
        for (Region *region; (region = region_pop(&schedule.passes[i].regions));)
            if (!add_pieces(plan, &lists[i], region, i, &pool))
                return false;
    if (!device_tensor_init_vector(&plan->tensors[constants_tensor(plan)], RST_MEMORY_GL_TEXTURE,
                                   plan->constants.size / (int64_t)sizeof(uint32_t),
                                   sizeof(uint32_t), limits, arena->error))
        return false;
    for (int i = 0; i < count; i++)
        if (!plan_launches(plan, &plan->passes[i], lists[i], &pool))
            return false;
    return true;
}
