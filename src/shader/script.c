/* From a job to pieces, and from those to launches. */
#include "shader/script.h"

#include <string.h>

#include "base/arith.h"
#include "base/hash.h"
#include "base/sort.h"
#include "shader/batch.h"
#include "shader/tile.h"
#include "shader/writer.h"

enum {
    FIRST_CAPACITY = 16 << 10,
    MOST_SPELLED_OUT = 9, /* pieces, as of an image and its borders, or steps, in a plain shader */
    LEAST_TILED = 16 << 10, /* bytes for which a piece leaves the others, to be tiled */
};

typedef struct {
    Script *script;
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
    Script *script = director->script;
    const Route *route = &region->route;
    Piece piece = {.region = region,
                   .dst = route->dst == SCRATCH ? scratch_store(script, pass)
                                                : script->job->input_count + route->dst,
                   .src = route->src >= 0         ? route->src
                          : route->src == SCRATCH ? scratch_store(script, route->producer)
                                                  : constants_store(script),
                   .source_size = route_source_size(route)};
    if (route->src == SCRATCH)
        script->passes[route->producer].last_reader = pass;
    region_base(region)[FORM_DST] += script->stores[piece.dst].origin;
    region_base(region)[piece_source_form(&piece)] += script->stores[piece.src].origin;
    piece_order(&piece);
    return constants_serve(&script->constants, &piece, script->job, &director->pool) &&
           check_exact(&piece, director->arena->error) && count_lookups(director, &piece) &&
           piece_divide(list, piece, store_reach(script, piece.dst), store_reach(script, piece.src),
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
    Script *script = director->script;
    const Text *whole = &director->whole;
    Shader shader = {.length = (int64_t)whole->length,
                     .hash = hash_bytes(whole->data, whole->length)};
    for (int i = script->shader_count; i--;)
        if (script->shaders[i].hash == shader.hash &&
            strcmp(script->shaders[i].source, whole->data) == 0)
            return i;
    for (int i = 1; i < batch->binding_count; i++)
        shader.textures += !store_is_buffer(&script->stores[batch->bindings[i].store]);
    if (!(shader.source = arena_copy(director->arena, whole->data, shader.length + 1, 1)) ||
        !(script->shaders =
              arena_grow(director->arena, script->shaders, script->shader_count, sizeof shader)))
        return -1;
    script->shaders[script->shader_count] = shader;
    return script->shader_count++;
}

static bool add_launch(Director *director, ScriptPass *pass, Batch batch,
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
        writer = (Writer){.script = director->script,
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

    if (writer.arg_count > MOST_ARGS)
        return fail(arena->error, RST_ERROR_LIMIT,
                    "plan: a shader needs %d arguments, above the limit of %d", writer.arg_count,
                    MOST_ARGS);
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
static int64_t set_tiled_aside(const Script *script, Piece *pieces, int64_t count) {
    int64_t left = count;
    for (int64_t i = count; MAY_COMPUTE && script->compute && i--;) {
        Piece piece = pieces[i];
        Tile tile;
        if ((count == 1 || piece_bytes(&piece) >= LEAST_TILED) &&
            tile_choose(&tile, &piece, script->limits)) {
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
    return steps > MOST_SPELLED_OUT;
}

/* For the pieces of one destination. */
static bool add_launches(Director *director, ScriptPass *pass, Piece *pieces, int64_t count) {
    const Script *script = director->script;
    Binding bindings[MOST_BINDINGS + 1];
    int64_t batched = set_tiled_aside(script, pieces, count);
    for (int64_t i = batched; i < count; i++)
        if (!add_launch(director, pass, batch_take(script, pieces + i, 1, bindings), emit_tiles,
                        false))
            return false;
    sort(pieces, batched, sizeof *pieces, compare_places, NULL);
    for (int64_t done = 0; done < batched;) {
        Batch batch = batch_take(script, pieces + done, batched - done, bindings);
        /* With the largest first, most invocations are done after one piece. */
        sort(batch.pieces, batch.piece_count, sizeof *pieces, compare_bytes, NULL);
        bool generic = batched > MOST_SPELLED_OUT || repeats_steps(&batch);
        for (int i = 0, depth = pieces_depth(batch.pieces, batch.piece_count);
             generic && i < batch.piece_count; i++)
            if (!piece_deepen(&batch.pieces[i], depth, &director->pool))
                return false;
        if (!add_launch(director, pass, batch,
                        MAY_COMPUTE && script->compute ? emit_gather : emit_fragment, generic))
            return false;
        done += batch.piece_count;
    }
    return true;
}

static bool direct_pass(Director *director, ScriptPass *pass, PieceList list) {
    sort(list.items, list.count, sizeof(Piece), compare_places, NULL);
    for (int64_t first = 0, stop = 0; first < list.count; first = stop) {
        while (stop < list.count && list.items[stop].dst == list.items[first].dst)
            stop++;
        if (!add_launches(director, pass, list.items + first, stop - first))
            return false;
    }
    return true;
}

/* Each stage has a store of its own, since no shader may read the texture that it draws to. */
static bool place_scratch(Script *script, const Schedule *schedule, rst_error *error) {
    for (int i = 0; i < schedule->pass_count; i++) {
        const Pass *pass = &schedule->passes[i];
        Store *store = &script->stores[scratch_store(script, i)];
        int64_t size = pass->staged ? dtype_size(pass->staged->dtype) : 1;
        script->passes[i] = (ScriptPass){.lowered = *pass, .last_reader = i};
        if (!store_init_vector(store,
                               script->compute ? RST_MEMORY_GL_BUFFER : RST_MEMORY_GL_TEXTURE,
                               pass->bytes / size, size, script->limits, error))
            return false;
        store->origin = -pass->offset;
    }
    return true;
}

static bool place_indices(Script *script, Arena *arena) {
    const Job *job = script->job;
    int64_t count = 0;
    if (job->take_count && !(script->index_addresses = ARENA_NEW(
                                 arena, int64_t, job->takes[job->take_count - 1]->take.slot + 1)))
        return false;
    for (int i = 0; i < job->take_count && count <= MOST_ADDRESSED; i++) {
        script->index_addresses[job->takes[i]->take.slot] = count * (int64_t)sizeof(uint32_t);
        count += min64(job->takes[i]->operands[1]->elements, MOST_ADDRESSED);
    }
    return store_init_vector(&script->stores[indices_store(script)], RST_MEMORY_GL_TEXTURE, count,
                             sizeof(uint32_t), script->limits, arena->error);
}

bool script_init(Script *script, const Job *job, const Store *tensors, const Limits *limits,
                 bool compute, Arena *arena) {
    Schedule schedule;
    if (!lower(&schedule, job, arena))
        return false;
    int tensor_count = job->input_count + job->output_count, count = schedule.pass_count;
    *script = (Script){.job = job,
                       .limits = limits,
                       .compute = compute,
                       .store_count = tensor_count + count + 2,
                       .pass_count = count,
                       .constants = {.arena = arena},
                       .scratch_bytes = schedule.scratch_bytes};
    PieceList *lists = ARENA_NEW(arena, PieceList, count);
    if (!lists || !(script->stores = ARENA_NEW(arena, Store, script->store_count)) ||
        !(script->passes = ARENA_NEW(arena, ScriptPass, count)) ||
        !(script->constants.addresses = ARENA_NEW(arena, int64_t, job->node_count)))
        return false;
    memcpy(script->stores, tensors, (size_t)tensor_count * sizeof *tensors);
    if (!place_scratch(script, &schedule, arena->error) || !place_indices(script, arena))
        return false;

    Director director = {.script = script, .arena = arena, .pool = {.arena = arena}};
    for (int i = 0; i < count; i++)
        for (Region *region; (region = region_pop(&schedule.passes[i].regions));)
            if (!add_pieces(&director, &lists[i], region, i))
                return false;
    if (!store_init_vector(&script->stores[constants_store(script)], RST_MEMORY_GL_TEXTURE,
                           script->constants.size / (int64_t)sizeof(uint32_t), sizeof(uint32_t),
                           limits, arena->error))
        return false;
    for (int i = 0; i < count; i++)
        if (!direct_pass(&director, &script->passes[i], lists[i]))
            return false;
    return true;
}
