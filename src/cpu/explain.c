#include "cpu/explain.h"

#include "cpu/exec/run.h"
#include "cpu/in_place/in_place.h"

enum { MAX_LISTED = 24 }; /* the nests of a pass */

static void explain_body(const Body *body, Text *text) {
    static const char *const names[BODY_KINDS] = {
        "fill", "reverse",   "interleave", "deinterleave",        "shuffle", "move",
        "copy", "transpose", "transpose",  "two-stage transpose", "gather"};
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

static void explain_steps(const Epilogue *epilogue, Text *text) {
    static const char *const names[STEP_KINDS] = {
        "",           "swap bytes",    "cast to",    "rint",      "add",
        "subtract",   "subtract from", "multiply",   "divide",    "divide into",
        "clip below", "clip above",    "clip below", "clip above"};
    for (int s = 0; s < epilogue->step_count; s++) {
        const Node *node = epilogue->steps[s].visit->node;
        text_add(text, "%s%s", s ? ", " : "",
                 epilogue->steps[s].is_clip ? "clip" : names[node->step]);
        if (node->step == STEP_CAST)
            text_add(text, " %s", rst_dtype_name(node->dtype));
    }
    text_add(text, "%s", epilogue->is_chain ? " in registers" : "");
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

/* The bodies are those of a whole tile, each kind once. */
static void explain_task(const Task *task, Text *text) {
    static const char *const stores[STORE_MODES] = {"", ", staged and streamed", ", streamed",
                                                    ", staged and scattered"};
    const TilePlan *tile = task->tiles;
    unsigned kinds = 0;
    text_add(text, "  ");
    for (int i = 0; i < tile->bodies.count; i++) {
        const Body *body = &tile->bodies.items[i];
        if (kinds >> body->kind & 1)
            continue;
        text_add(text, "%s", kinds ? " and " : "");
        explain_body(body, text);
        kinds |= 1U << body->kind;
    }
    if (tile->epilogue) {
        text_add(text, "%s", kinds ? ", then " : "");
        explain_steps(tile->epilogue, text);
    }
    explain_tiling(&task->tiling, text);
    text_add(text, "%s%s: %s\n", task->prefetch ? ", prefetched" : "", stores[task->store],
             bytes_text(task->bytes).text);
}

static void explain_nest(const Job *job, const LoopNest *nest, Text *text) {
    int64_t counts[MAX_DIMS], strides[2][MAX_DIMS];
    for (int i = 0; i < nest->rank; i++) {
        const Dim *dim = &nest->dims[nest->rank - 1 - i];
        counts[i] = dim->count;
        strides[DST][i] = dim->stride[DST];
        strides[SRC][i] = dim->stride[SRC];
    }
    text_add(text, "    %s x %" PRId64 " B", tuple_text(counts, nest->rank).text, nest->size);
    for (End end = DST; end <= SRC; end++) {
        text_add(text, end == DST ? " to " : ", from ");
        text_add(text, "%s", buffer_text(job, nest_buffer(nest, end), end == SRC).text);
        text_add(text, " at %" PRId64 " by %s", nest->offset[end],
                 tuple_text(strides[end], nest->rank).text);
    }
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
    text_add(text, "cpu, %s kernels: %d pass%s", program->machine->isa, program->pass_count,
             program->pass_count == 1 ? "" : "es");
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
#if !COMPACT
    in_place_explain(program, resources, text);
#endif
}
