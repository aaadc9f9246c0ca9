#include "cpu/explain.h"

#include "cpu/exec/run.h"
#include "cpu/in_place/in_place.h"

enum { MAX_LISTED = 24 }; /* the nests of a pass */

static void explain_body(const Body *body, Text *text) {
    static const char *const names[BODY_KINDS] = {
        "fill", "reverse",   "interleave", "deinterleave",        "shuffle", "move",
        "copy", "transpose", "transpose",  "two-stage transpose", "gather",  "gather"};
    text_add(text, "%s", names[body->kind]);
    if (body->kind == BODY_TRANSPOSE)
        text_add(text, " of %" PRId64 " x %" PRId64, body->transpose->sides[DST].count,
                 body->transpose->sides[SRC].count);
    if (body->kind == BODY_STREAMED_TRANSPOSE)
        text_add(text, " of %" PRId64 " x %" PRId64, body->streamed->rows, body->streamed->columns);
    if (body->kind == BODY_TWO_STAGE)
        text_add(text, " from runs of %" PRId64 " to runs of %" PRId64,
                 body->two_stage->runs[SRC].length, body->two_stage->runs[DST].length);
}

/* Each kind once. */
static void explain_bodies(const BodyList *bodies, const char **before, Text *text) {
    unsigned kinds = 0;
    for (int i = 0; i < bodies->count; i++) {
        const Body *body = &bodies->items[i];
        if (kinds >> body->kind & 1)
            continue;
        text_add(text, "%s", kinds ? " and " : *before);
        explain_body(body, text);
        kinds |= 1U << body->kind;
        *before = ", then ";
    }
}

static void explain_steps(const Epilogue *epilogue, const char **before, Text *text) {
    const Instruction *first = epilogue->instructions, *chain_end = NULL;
    for (const Instruction *step = first; step < first + min64(epilogue->count, MAX_LISTED);
         step++) {
        if (step->kind == VALUE_IS_REPEATED)
            continue;
        chain_end = step->chain ? step + step->chained - 1 : chain_end;
        if (step->kind == STEP_CAST)
            text_add(text, "%scast to %s", *before,
                     rst_dtype_name(epilogue->list.values[step->result].node->dtype));
        else
            text_add(text, "%s%s", *before, epilogue->list.values[step->result].node->who);
        text_add(text, "%s", step == chain_end ? " in registers" : "");
        *before = ", ";
    }
    if (epilogue->count > MAX_LISTED)
        text_add(text, " and %d more steps", epilogue->count - MAX_LISTED);
    *before = ", then ";
}

static void explain_tiling(const Tiling *tiling, Text *text) {
    int64_t tile[MAX_DIMS], panel[MAX_DIMS];
    for (int i = 0; i < tiling->rank; i++) {
        tile[tiling->rank - 1 - i] = tiling->cuts[i].tile;
        panel[tiling->rank - 1 - i] = tiling->cuts[i].panel;
    }
    if (tiling->tile_rank || tiling->panel_rank)
        text_add(text, ", in tiles of %s", tuple_text(tile, tiling->rank).text);
    if (tiling->tile_rank)
        text_add(text, " and panels of %s", tuple_text(panel, tiling->rank).text);
}

/* The bodies are those of a whole tile. */
static void explain_task(const Task *task, Text *text) {
    static const char *const stores[STORE_MODES] = {"", ", staged and streamed", ", streamed",
                                                    ", staged and scattered"};
    const TilePlan *tile = task->tiles;
    const char *before = "  ";
    explain_bodies(&tile->loads, &before, text);
    for (int e = 0; e < min64(task->epilogue_count, MAX_LISTED); e++) {
        explain_steps(&task->epilogues[e], &before, text);
        bool is_tabulated = tile->rows[e].looked_up && task->store != STORE_DIRECT;
        text_add(text, "%s", is_tabulated ? ", by a table of all bytes" : "");
    }
    explain_bodies(&tile->bodies, &before, text);
    explain_tiling(&task->tiling, text);
    text_add(text, "%s%s: %s\n", task->prefetch ? ", prefetched" : "", stores[task->store],
             bytes_text(task->bytes).text);
}

static void explain_end(const Job *job, const LoopNest *nest, End end, Text *text) {
    int64_t strides[MAX_DIMS];
    for (int i = 0; i < nest->rank; i++)
        strides[i] = nest->dims[nest->rank - 1 - i].stride[end];
    text_add(text, "%s at %" PRId64 " by %s",
             buffer_text(job, nest_buffer(nest, end), end == SRC).text, nest->offset[end],
             tuple_text(strides, nest->rank).text);
}

static void explain_nest(const Job *job, const LoopNest *nest, Text *text) {
    int64_t counts[MAX_DIMS];
    for (int i = 0; i < nest->rank; i++)
        counts[i] = nest->dims[nest->rank - 1 - i].count;
    text_add(text, "    %s x %" PRId64 " B to ", tuple_text(counts, nest->rank).text, nest->size);
    explain_end(job, nest, DST, text);
    const Formula *formula = nest->region->route.formula;
    text_add(text, ", from ");
    if (!formula)
        explain_end(job, nest, SRC, text);
    for (int t = 0, listed = 0; formula && t < formula->count; t++)
        if (formula->terms[t].read)
            text_add(text, "%s%s", listed++ ? ", " : "",
                     buffer_text(job, formula->terms[t].read->route.src, true).text);
    text_add(text, "\n");
}

static void explain_tasks(const Job *job, const CpuPass *pass, Text *text) {
    int64_t listed = 0;
    for (int64_t i = 0; i < pass->task_count; i++) {
        const Task *task = &pass->tasks[i];
        if (listed < MAX_LISTED)
            explain_task(task, text);
        for (int m = 0; m < task->group.count && listed < MAX_LISTED; m++, listed++)
            explain_nest(job, &task->group.members[m], text);
    }
    if (listed < pass->region_count)
        text_add(text, "    and %" PRId64 " more\n", pass->region_count - listed);
}

void cpu_explain(const Program *base, const Resources *resources, Text *text) {
    const CpuProgram *program = (const CpuProgram *)base;
    text_add(text, "cpu, %s kernels: %d pass%s", isas[program->machine->isa].name,
             program->pass_count, program->pass_count == 1 ? "" : "es");
    if (base->scratch_bytes)
        text_add(text, ", staged through %s of scratch", bytes_text(base->scratch_bytes).text);
    text_add(text, "\n");
    for (int i = 0; i < program->pass_count; i++) {
        const CpuPass *pass = &program->passes[i];
        int threads = pass_threads(pass, program->machine, resources);
        text_add(text, "pass %d: %" PRId64 " region%s, %s read, %s written, %d thread%s", i + 1,
                 pass->region_count, plural(pass->region_count), bytes_text(pass->read).text,
                 bytes_text(pass->written).text, threads, plural(threads));
        explain_staging(pass->staged, pass->reason, text);
        explain_tasks(base->job, pass, text);
    }
#ifndef __wasm__
    in_place_explain(program, resources, text);
#endif
}
