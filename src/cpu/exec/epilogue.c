/* Running an epilogue's instructions on the rows of a tile. */
#include <string.h>

#include "cpu/exec/workspace.h"

typedef struct {
    Workspace *workspace;
    const Epilogue *plan;
    const EpilogueRows *rows;
    const RowPort *sources, *stop; /* of the ports */
    uint8_t **slots;               /* where each value is, for the current chunk */
    bool is_one_call;              /* so it needs no chunks */
    bool streams;                  /* its one result */
} EpilogueRun;

/* How a chunk's results get to their ports. */
typedef enum { PLAINLY, BY_BUFFER, FROM_REGISTERS } ResultStore;

INLINE void apply(const Instruction *instruction, uint8_t *const *slots, int64_t count) {
    const int *operands = instruction->operands;
    if (instruction->kind == STEP_WHERE)
        instruction->select(slots[instruction->result], slots[operands[0]], slots[operands[1]],
                            slots[operands[2]], count);
    else
        instruction->step(slots[instruction->result], slots[operands[0]], slots[operands[1]],
                          count);
}

static void compute_uniform_values(const EpilogueRun *run) {
    const Epilogue *plan = run->plan;
    Block block = {min64(run->rows->length, plan->chunk), 1, .prefetcher = &IDLE_PREFETCHER};
    for (int i = 0; i < plan->uniform_count; i++) {
        const Instruction *instruction = &plan->instructions[i];
        if (instruction->kind == VALUE_IS_REPEATED)
            run->workspace->kernels->fill[instruction->size](
                run->slots[instruction->result], run->slots[instruction->operands[0]], &block);
        else
            apply(instruction, run->slots, 1);
    }
}

INLINE void compute(const EpilogueRun *run, int64_t count, ResultStore storing) {
    Workspace *workspace = run->workspace;
    const Epilogue *plan = run->plan;
    uint8_t **slots = run->slots;
    const Instruction *stop = plan->instructions + plan->count;
    for (const Instruction *next = plan->instructions + plan->uniform_count; next < stop;) {
        bool streams = STEERS_CACHE && storing == FROM_REGISTERS && next == plan->last_chain;
        /* A lone step is faster in its own kernel, but that cannot prefetch. */
        if (next->chain && count >= CHAIN_ELEMENTS &&
            (next->chained > 1 || next->chain->format || next->spacing || streams ||
             workspace->task->prefetch)) {
            (streams ? workspace->kernels->stream_chain : workspace->kernels->chain)(
                next->chain, slots, count, &workspace->prefetcher);
            next += next->chained;
        } else if (next->spacing) {
            uint8_t bytes[CHAIN_ELEMENTS];
            workspace->kernels->move(bytes, 1, slots[next->operands[0]], next->spacing, count, 1);
            next->step(slots[next->result], bytes, NULL, count);
            next++;
        } else {
            apply(next, slots, count);
            prefetch_more(&workspace->prefetcher, count * next++->size);
        }
    }
}

/* The elements [at, at + count) of a row, whose ports start at `starts`. */
INLINE void run_chunk(const EpilogueRun *run, uint8_t *const *starts, int64_t at, int64_t count,
                      ResultStore storing) {
    const RowPort *ports = run->rows->ports;
    uint8_t **slots = run->slots, *chunk = slots[ports->value];
    for (const RowPort *port = ports; port < run->stop; port++)
        if (port >= run->sources || (port->is_computed_there && storing != BY_BUFFER))
            slots[port->value] = starts[port - ports] + at * port->step;
    compute(run, count, storing);
    for (const RowPort *port = ports; storing == PLAINLY && port < run->sources; port++)
        if (!port->is_computed_there)
            memcpy(starts[port - ports] + at * port->step, slots[port->value],
                   (size_t)(count * port->step));
    if (STEERS_CACHE && storing == BY_BUFFER)
        stream_pieces(run->workspace, &(Pieces){*starts + at * ports->step, chunk, .count = 1,
                                                .bytes = count * ports->step});
    if (STEERS_CACHE && storing == FROM_REGISTERS)
        write_buffer_skip(&run->workspace->write_buffer, count * ports->step);
    slots[ports->value] = chunk;
}

static void run_span(const EpilogueRun *run, uint8_t *const *starts, int64_t at, int64_t stop,
                     ResultStore storing) {
    bool is_one_call = run->is_one_call && storing != BY_BUFFER;
    for (int64_t most = is_one_call ? stop - at : run->plan->chunk; at < stop; at += most)
        run_chunk(run, starts, at, min64(most, stop - at), storing);
}

/* A chain streams whole lines from its registers, so it computes while they drain. The ends of the
 * row go through the write buffer, to be joined to their neighbours. */
static void stream_row(const EpilogueRun *run, uint8_t *const *starts) {
    int64_t length = run->rows->length, size = run->rows->ports->step, head = length, done = length;
    if (run->plan->last_chain && run->plan->chunk >= CHAIN_ELEMENTS &&
        length >= 4 * (int64_t)CHAIN_ELEMENTS && into_line(*starts) % size == 0) {
        head = to_next_line(*starts) / size + CHAIN_ELEMENTS;
        done = head + (length - head - CHAIN_ELEMENTS) / CHAIN_ELEMENTS * CHAIN_ELEMENTS;
    }
    run_span(run, starts, 0, head, BY_BUFFER);
    run_span(run, starts, head, done, FROM_REGISTERS);
    run_span(run, starts, done, length, BY_BUFFER);
}

/* A long row starts with a short chunk, after which the stores are aligned. A chain or a cast that
 * does the whole row sees to that by itself. */
static void store_row(const EpilogueRun *run, uint8_t *const *starts) {
    int64_t length = run->rows->length, size = run->rows->ports->step;
    const Instruction *last = run->plan->instructions + run->plan->count - 1;
    bool needs_head = length * size >= 2 * (int64_t)CHUNK_BYTES && into_line(*starts) &&
                      !(run->is_one_call && (last->kind == STEP_CAST || run->plan->count > 1));
    int64_t head = needs_head ? to_next_line(*starts) / size + CHAIN_ELEMENTS : 0;
    run_span(run, starts, 0, head, PLAINLY);
    run_span(run, starts, head, length, PLAINLY);
}

/* Moves the ports on to the next row. False after the last. */
static bool next_row(const EpilogueRun *run, uint8_t **starts, int64_t *index) {
    const EpilogueRows *rows = run->rows;
    for (int i = 0; i < rows->rank; i++) {
        bool wraps = ++index[i] == rows->counts[i];
        for (const RowPort *port = rows->ports; port < run->stop; port++)
            starts[port - rows->ports] += port->pitches[i] * (wraps ? 1 - rows->counts[i] : 1);
        if (!wraps)
            return true;
        index[i] = 0;
    }
    return false;
}

/* True if any of the sources that have one element for a row has moved. */
static bool aim_uniform_sources(const EpilogueRun *run, uint8_t *const *starts) {
    bool has_moved = false;
    for (const RowPort *port = run->sources; port < run->stop; port++) {
        has_moved |= !port->step && run->slots[port->value] != starts[port - run->rows->ports];
        run->slots[port->value] = starts[port - run->rows->ports];
    }
    return has_moved;
}

/* Computes the result for each value of the one source that varies. */
static void fill_table(const EpilogueRun *run, uint8_t **starts, uint8_t *table) {
    uint8_t ramp[MAX_BYTE_TABLE];
    for (int i = 0; i < MAX_BYTE_TABLE; i++)
        ramp[i] = (uint8_t)i;
    ptrdiff_t port = run->rows->looked_up - run->rows->ports;
    uint8_t *result = starts[0], *source = starts[port];
    starts[0] = table;
    starts[port] = ramp;
    compute_uniform_values(run);
    run_span(run, starts, 0, MAX_BYTE_TABLE, PLAINLY);
    starts[0] = result;
    starts[port] = source;
}

static NOINLINE void look_up_rows(const EpilogueRun *run, uint8_t **starts, int64_t *index) {
    const EpilogueRows *rows = run->rows;
    _Alignas(CACHE_LINE) uint8_t table[MAX_BYTE_TABLE * MAX_LOOKED_UP_SIZE];
    bool is_first = true;
    do {
        if (aim_uniform_sources(run, starts) || is_first)
            fill_table(run, starts, table);
        is_first = false;
        gather_by_bytes(run->workspace, *starts, table, rows->ports->step,
                        starts[rows->looked_up - rows->ports], rows->length);
    } while (next_row(run, starts, index));
}

void epilogue_run(Workspace *workspace, const Epilogue *plan, const EpilogueRows *rows) {
    const ValueList *list = &plan->list;
    const RowPort *sources = rows->ports + list->port_count[DST];
    uint8_t *slots[MAX_SLOTS], *starts[MAX_MEMBERS + MAX_VALUES];
    const EpilogueRun run = {workspace, plan, rows, sources, sources + list->port_count[SRC], slots,
                             /* Only a chain can keep pace with the prefetcher by itself. */
                             plan->is_one_call && (plan->last_chain || !workspace->task->prefetch),
                             STEERS_CACHE && workspace->task->store == STORE_DIRECT &&
                                 rows->ports->anchor != STAGING};
    for (int v = 0; v < list->count; v++)
        slots[v] = (uint8_t *)list->values[v].constant;
    for (int i = 0; i < plan->count; i++)
        slots[plan->instructions[i].result] =
            workspace->memory + workspace->task->workspace.scratch + plan->instructions[i].place;
    const RowPort *port = rows->ports;
    do /* there is a result, at least */
        starts[port - rows->ports] = anchored(workspace, port->anchor, port->offset);
    while (++port < run.stop);

    LoopCursor cursor;
    cursor_start(&cursor, rows->rank);
    if (rows->looked_up && !(STEERS_CACHE && run.streams)) {
        look_up_rows(&run, starts, cursor.index);
        return;
    }
    bool is_first = true;
    do {
        if (plan->uniform_count && (aim_uniform_sources(&run, starts) || is_first))
            compute_uniform_values(&run);
        is_first = false;
        if (STEERS_CACHE && run.streams)
            stream_row(&run, starts);
        else if (rows->length > plan->chunk)
            store_row(&run, starts);
        else
            run_chunk(&run, starts, 0, rows->length, PLAINLY);
    } while (next_row(&run, starts, cursor.index));
}
