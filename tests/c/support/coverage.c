#include "support/coverage.h"

#include "api/plan.h"
#include "cpu/exec/run.h"

Coverage coverage;

/* ---- Counting ---- */

static void add_transpose(const Body *body, const Kernels *kernels) {
    const Transpose *plan = body->transpose;
    int64_t size = body->group.members->size;
    coverage.walks += plan->kernel == kernels->walk[size_slot(size)];
    coverage.diagonals += plan->diagonal;
    coverage.strided += plan->sides[DST].step != size || plan->sides[SRC].step != size;
    coverage.members_as_side += body->group.count > 1;
}

static void add_bodies(const BodyList *bodies, const Task *task, const Kernels *kernels) {
    for (int i = 0; i < bodies->count; i++) {
        const Body *body = &bodies->items[i];
        coverage.tiles[body->kind][task->epilogue_count > 0][task->store][task->prefetch]++;
        if (body->kind == BODY_REVERSE || body->kind == BODY_INTERLEAVE ||
            body->kind == BODY_DEINTERLEAVE)
            coverage.streamed_rows[body->kind] += body->stream != NULL;
        if (body->kind == BODY_STREAMED_TRANSPOSE) {
            coverage.streamed_columns[body->streamed->is_lined_up]++;
            coverage.joined_columns += body->streamed->neighbour > 0;
            coverage.touching_rows += body->streamed->rows_touch;
        }
        if (body->kind == BODY_TRANSPOSE)
            add_transpose(body, kernels);
    }
}

static void add_tile(const TilePlan *tile, const Task *task, const Kernels *kernels) {
    coverage.tiles[NO_BODY][task->epilogue_count > 0][task->store][task->prefetch] +=
        !tile->bodies.count && !tile->loads.count;
    add_bodies(&tile->rare_loads, task, kernels);
    add_bodies(&tile->loads, task, kernels);
    add_bodies(&tile->bodies, task, kernels);
    coverage.rare_loads += tile->rare_loads.count;
    for (int e = 0; e < task->epilogue_count; e++)
        coverage.tabulated += tile->rows[e].looked_up != NULL;
}

static void add_epilogue(const Epilogue *epilogue) {
    const ValueList *list = &epilogue->list;
    coverage.chains += epilogue->last_chain != NULL;
    coverage.uniform_rows += epilogue->uniform_count == epilogue->count;
    for (int i = 0; i < epilogue->uniform_count; i++)
        coverage.repeats += epilogue->instructions[i].kind == VALUE_IS_REPEATED;
    coverage.picks += epilogue->spacing > 0;
    coverage.several_results += list->port_count[DST] > 1;
    coverage.staged_results += list->ports[DST]->is_staged;
    for (int p = 1; p < list->port_count[SRC]; p++)
        coverage.other_sources[!list->ports[SRC][p].step] += !list->ports[SRC][p].is_staged;
}

static void add_task(const Task *task, const Kernels *kernels) {
    Group group = task->group;
    coverage.panels_of_tiles += task->tiling.tile_rank && task->tiling.panel_rank;
    for (int i = 0; i < group.rank; i++)
        coverage.long_micropanels += task->tiling.cuts[i].micropanel > task->tiling.cuts[i].tile;
    if (group.count > 1) {
        coverage.shared[group.shared]++;
        coverage.own_loops[group.shared] += group.members[1].rank > group.rank;
        coverage.hulls_with_steps += task->shares_steps;
    }
    coverage.several_epilogues += task->epilogue_count > 1;
    for (int e = 0; e < task->epilogue_count; e++)
        add_epilogue(&task->epilogues[e]);
    for (int shape = 0; shape < 1 << task->tiling.ragged_count; shape++) {
        coverage.shapes[shape]++;
        add_tile(&task->tiles[shape], task, kernels);
    }
}

void coverage_add(const rst_plan *plan) {
    const CpuProgram *program = (const CpuProgram *)plan->program;
    for (int p = 0; p < program->pass_count; p++) {
        const CpuPass *pass = &program->passes[p];
        coverage.scratch_passes += pass->staged != NULL;
        coverage.threaded_passes += pass_threads(pass, program->machine, &plan->resources) > 1;
        for (int64_t t = 0; t < pass->task_count; t++)
            add_task(&pass->tasks[t], &program->machine->kernels);
    }
}

int bodies_covered(BodyKind kind) {
    int count = 0;
    for (int i = 0; i < 2 * STORE_MODES * PREFETCH_MODES; i++)
        count += coverage.tiles[kind][i % 2][i / 2 % STORE_MODES][i / 2 / STORE_MODES];
    return count;
}

/* ---- Choosing ---- */

static Machine real_machine;
static int forced_body = UNFORCED, forced_store = UNFORCED, forced_prefetch = UNFORCED;

void force_choices(int body, int store, int prefetch) {
    forced_body = body;
    forced_store = store;
    forced_prefetch = prefetch;
}

static Machine *change_machine(void) {
    rst_error error;
    Machine *machine = machine_get(&error);
    assert_non_null(machine);
    machine_add_steps();
    if (!real_machine.family)
        real_machine = *machine;
    *machine = real_machine;
    return machine;
}

void stop_pretending(void) {
    change_machine();
}

void pretend_large(void) {
    Machine *machine = change_machine();
    machine->far_traffic = machine->doubtful_traffic = machine->stream_traffic = 0;
    machine->tuning.thread_traffic = 64;
}

/* Any value that a user may give must work. Small ones make many tiles of a small tensor. */
static int64_t random_setting(int64_t usual, int64_t least, int64_t greatest) {
    return clamp64(
        PICK(usual, usual, least, greatest, usual / 8, random_in(least, 2 * usual + least)), least,
        greatest);
}

static int forced_or_random(int forced, int64_t choice) {
    return forced != UNFORCED ? forced : one_in(4) ? (int)choice : UNFORCED;
}

void pretend_anything(void) {
    Machine *machine = change_machine();
    int best = real_machine.isa, isa = one_in(4) ? (int)random_in(0, best) : best;
    kernels_init(&machine->kernels, isa);
    kernels_add_steps(&machine->kernels, isa);
    machine->isa = isa;
    machine->far_traffic = PICK(0, INT64_MAX);
    machine->doubtful_traffic = PICK(0, INT64_MAX);
    machine->stream_traffic = PICK(0, INT64_MAX);
    if (one_in(2)) {
#define RANDOMIZE(name, least, greatest)                                                           \
    machine->tuning.name = random_setting(machine->tuning.name, least, greatest);
        TUNING_FIELDS(RANDOMIZE)
    }
    machine->tuning.thread_traffic = PICK(16, 1024, 1 << 16, 1 << 21);
    machine->forced.body =
        forced_or_random(forced_body, PICK(BODY_MOVE, BODY_TRANSPOSE, BODY_TWO_STAGE));
    machine->forced.store = forced_or_random(forced_store, random_in(0, STORE_MODES - 1));
    machine->forced.prefetch = forced_or_random(forced_prefetch, random_in(0, PREFETCH_MODES - 1));
}
