/* From a job to pieces, and from those to launches. */
#include "shader/launch_plan.h"

#include <string.h>

#include "base/arith.h"
#include "base/hash.h"
#include "base/sort.h"
#include "shader/batch.h"
#include "shader/tile.h"
#include "shader/writer.h"

enum {
    FIRST_CAPACITY = 16 << 10,
    MAX_SPELLED_OUT = 9, /* pieces, as of an image and its borders, or steps, in a plain shader */
    LEAST_TILED = 16 << 10, /* bytes for which a piece leaves the others, to be tiled */
};

typedef struct {
    LaunchPlan *plan;
    Arena *arena;
    RegionPool pool;
    Text body, whole; /* of the shader in hand */
} Director;

static bool check_exact(const Piece *piece, rst_error *error) {
    static const char *const names[STEP_KINDS] = {[STEP_ADD] = "add",
                                                  [STEP_SUBTRACT] = "subtract",
                                                  [STEP_SUBTRACT_FROM] = "subtract",
                                                  [STEP_MULTIPLY] = "multiply",
                                                  [STEP_DIVIDE] = "divide",
                                                  [STEP_DIVIDE_INTO] = "divide"};
    const Visit *visit = piece->region->route.steps;
    for (int i = 0; i < piece->steps; i++, visit = visit->next)
        if (visit->node->dtype == RST_FLOAT64 && names[visit->node->step])
            return fail(error, RST_ERROR_UNSUPPORTED,
                        "%s: float64 arithmetic is not supported on a GPU, except on 8-bit values "
                        "with up to 1024 channels of constants. Use .astype('float32') "
                        "first and give constant arrays that type, or use the back end 'cpu'",
                        names[visit->node->step]);
    return true;
}

/* A form that counts along each lookup loop remembers where a cut of that loop starts. */
static bool count_lookups(Director *director, Piece *piece) {
    piece->first_indices = piece_source_form(piece);
    for (int loop = 0; loop < piece->region->route.lookups; loop++) {
        int form = piece_source_form(piece);
        int64_t extent = region_loop(piece->region, loop)->count;
        if (extent > UINT32_MAX)
            return fail(director->arena->error, RST_ERROR_LIMIT,
                        "take: an axis of extent %" PRId64 " is above a GPU's limit of 2^32 - 1",
                        extent);
        if (!(piece->region = region_add_form(&director->pool, piece->region, form)))
            return false;
        piece->region->route.tables++;
        region_loop(piece->region, loop)->stride[form] = 1;
    }
    return true;
}

static bool add_pieces(Director *director, PieceList *list, Region *region, int pass) {
    LaunchPlan *plan = director->plan;
    const Route *route = &region->route;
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
    return constants_serve(&plan->constants, &piece, plan->job, &director->pool) &&
           check_exact(&piece, director->arena->error) && count_lookups(director, &piece) &&
           piece_divide(list, piece, tensor_reach(plan, piece.dst), tensor_reach(plan, piece.src),
                        &director->pool);
}

/* Empties the text. If it did not hold what was last written, it grows. */
static bool make_room(Text *text, Arena *arena) {
    size_t capacity =
        text->length < text->capacity ? text->capacity : 2 * text->length + FIRST_CAPACITY;
    char *data = capacity > text->capacity ? ARENA_NEW(arena, char, (int64_t)capacity) : text->data;
    *text = text_over(data, capacity);
    return data != NULL;
}

/* The number of the shader with the director's text, or -1. */
static int find_shader(Director *director, const Batch *batch) {
    LaunchPlan *plan = director->plan;
    const Text *whole = &director->whole;
    Shader shader = {.length = (int64_t)whole->length,
                     .hash = hash_bytes(whole->data, whole->length)};
    for (int i = plan->shader_count; i--;)
        if (plan->shaders[i].hash == shader.hash &&
            strcmp(plan->shaders[i].source, whole->data) == 0)
            return i;
    for (int i = 1; i < batch->binding_count; i++)
        shader.textures += !tensor_is_buffer(&plan->tensors[batch->bindings[i].tensor]);
    if (!(shader.source = arena_copy(director->arena, whole->data, shader.length + 1, 1)) ||
        !(plan->shaders =
              arena_grow(director->arena, plan->shaders, plan->shader_count, sizeof shader)))
        return -1;
    plan->shaders[plan->shader_count] = shader;
    return plan->shader_count++;
}

static bool add_launch(Director *director, LaunchPass *pass, Batch batch,
                       void (*emit_main)(Writer *), bool generic) {
    Arena *arena = director->arena;
    if (!(batch.bindings =
              arena_copy(arena, batch.bindings, batch.binding_count, sizeof(Binding))) ||
        !(pass->launches = arena_grow(arena, pass->launches, pass->launch_count, sizeof(Launch))))
        return false;
    Launch *launch = &pass->launches[pass->launch_count++];
    *launch = (Launch){.batch = batch};
    Writer writer;
    do {
        if (!make_room(&director->body, arena))
            return false;
        writer = (Writer){.plan = director->plan,
                          .launch = launch,
                          .text = director->body,
                          .generic = generic,
                          .arg_count = FIXED_ARGS,
                          .args = {{0, -1}, {0, -1}}};
        emit_main(&writer);
        director->body = writer.text;
    } while (writer.text.length >= writer.text.capacity);
    do {
        if (!make_room(&director->whole, arena))
            return false;
        emit_whole(&writer, &director->whole);
    } while (director->whole.length >= director->whole.capacity);

    if (writer.arg_count > MAX_ARGS)
        return fail(arena->error, RST_ERROR_LIMIT,
                    "plan: a shader needs %d arguments, above the limit of %d", writer.arg_count,
                    MAX_ARGS);
    launch->arg_count = writer.arg_count;
    return (launch->args = arena_copy(arena, writer.args, writer.arg_count, sizeof(Arg))) &&
           (launch->shader = find_shader(director, &batch)) >= 0;
}

static int compare_places(const void *first, const void *second, const void *context) {
    (void)context;
    const Piece *a = first, *b = second;
    return a->dst != b->dst
               ? compare64(a->dst, b->dst)
               : compare64(region_base(a->region)[FORM_DST], region_base(b->region)[FORM_DST]);
}

static int compare_bytes(const void *first, const void *second, const void *context) {
    return compare64(piece_bytes(second), piece_bytes(first)) * 2 +
           compare_places(first, second, context);
}

/* Moves the pieces that get a launch of tiles each to the end, and returns how many are left. */
static int64_t set_tiled_aside(const LaunchPlan *plan, Piece *pieces, int64_t count) {
    int64_t left = count;
    for (int64_t i = count; MAY_COMPUTE && plan->compute && i--;) {
        Piece piece = pieces[i];
        Tile tile;
        if ((count == 1 || piece_bytes(&piece) >= LEAST_TILED) &&
            tile_choose(&tile, &piece, plan->limits)) {
            pieces[i] = pieces[--left];
            pieces[left] = piece;
        }
    }
    return left;
}

static bool repeats_steps(const Batch *batch) {
    int steps = 0;
    for (int i = 1; i < batch->piece_count; i++)
        steps += batch->pieces[i].steps;
    return steps > MAX_SPELLED_OUT;
}

/* For the pieces of one destination. */
static bool add_launches(Director *director, LaunchPass *pass, Piece *pieces, int64_t count) {
    const LaunchPlan *plan = director->plan;
    Binding bindings[MAX_BINDINGS + 1];
    int64_t batched = set_tiled_aside(plan, pieces, count);
    for (int64_t i = batched; i < count; i++)
        if (!add_launch(director, pass, batch_take(plan, pieces + i, 1, bindings), emit_tiles,
                        false))
            return false;
    sort(pieces, batched, sizeof *pieces, compare_places, NULL);
    for (int64_t done = 0; done < batched;) {
        Batch batch = batch_take(plan, pieces + done, batched - done, bindings);
        /* With the largest first, most invocations are done after one piece. */
        sort(batch.pieces, batch.piece_count, sizeof *pieces, compare_bytes, NULL);
        bool generic = batched > MAX_SPELLED_OUT || repeats_steps(&batch);
        for (int i = 0, depth = pieces_depth(batch.pieces, batch.piece_count);
             generic && i < batch.piece_count; i++)
            if (!piece_deepen(&batch.pieces[i], depth, &director->pool))
                return false;
        if (!add_launch(director, pass, batch,
                        MAY_COMPUTE && plan->compute ? emit_gather : emit_fragment, generic))
            return false;
        done += batch.piece_count;
    }
    return true;
}

static bool direct_pass(Director *director, LaunchPass *pass, PieceList list) {
    sort(list.items, list.count, sizeof(Piece), compare_places, NULL);
    for (int64_t first = 0, stop = 0; first < list.count; first = stop) {
        while (stop < list.count && list.items[stop].dst == list.items[first].dst)
            stop++;
        if (!add_launches(director, pass, list.items + first, stop - first))
            return false;
    }
    return true;
}

/* Each stage has a device tensor of its own, since no shader may read the texture that it draws to.
 */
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
    if (!lower(&schedule, job, arena))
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

    Director director = {.plan = plan, .arena = arena, .pool = {.arena = arena}};
    for (int i = 0; i < count; i++)
        for (Region *region; (region = region_pop(&schedule.passes[i].regions));)
            if (!add_pieces(&director, &lists[i], region, i))
                return false;
    if (!device_tensor_init_vector(&plan->tensors[constants_tensor(plan)], RST_MEMORY_GL_TEXTURE,
                                   plan->constants.size / (int64_t)sizeof(uint32_t),
                                   sizeof(uint32_t), limits, arena->error))
        return false;
    for (int i = 0; i < count; i++)
        if (!direct_pass(&director, &plan->passes[i], lists[i]))
            return false;
    return true;
}
