/* From an epilogue's values to its instructions: which run once for a row, which are chained in
 * registers, and where the others keep their results. */
#include "cpu/plan/epilogue.h"

enum { CELL_BYTES = 16 }; /* for one element of any number */

typedef struct {
    RowValue value; /* its operands may have changed places */
    bool is_uniform;
    bool is_chained;    /* its one user carries on from it in registers */
    int uses, repeated; /* the second is the value that repeats it, or 0 */
    int chunk;
} Note;

typedef struct {
    Epilogue *epilogue;
    const Kernels *kernels;
    Arena *arena;
    Note *notes;
    int note_count, chunk_count, free_count;
    int *free_chunks;
    Instruction *instructions;
} Compiler;

static bool is_computed(const RowValue *value) {
    return value->kind != VALUE_IS_READ && value->kind != VALUE_IS_CONSTANT;
}

static bool is_binary(const RowValue *value) {
    return value->kind >= STEP_ADD && value->kind < STEP_WHERE;
}

/* False if no kernel would serve. */
static bool mirror(RowValue *value, const Kernels *kernels) {
    StepKind kind = is_binary(value) ? step_mirrored((StepKind)value->kind) : STEP_KINDS;
    if (kind == STEP_KINDS || !kernels->step[kind][value->from][1])
        return false;
    *value = (RowValue){
        (int)kind,   value->from, value->to,  {value->operands[1], value->operands[0], NO_TERM},
        value->size, NULL,        value->node};
    return true;
}

/* ---- Values that are the same all along a row ---- */

static int repeated(Compiler *compiler, int value) {
    Note *note = &compiler->notes[value];
    if (note->is_uniform && !note->repeated) {
        note->repeated = compiler->note_count++;
        compiler->notes[note->repeated].value = (RowValue){
            VALUE_IS_REPEATED, .operands = {value, NO_TERM, NO_TERM}, .size = note->value.size};
    }
    return note->is_uniform ? note->repeated : value;
}

/* A kernel may take one such value as its second operand. Any other must be repeated. */
static void sort_operands(Compiler *compiler, Note *note) {
    RowValue *value = &note->value;
    note->is_uniform = true;
    for (int i = 0; i < MAX_STEP_OPERANDS && value->operands[i] != NO_TERM; i++)
        note->is_uniform &= compiler->notes[value->operands[i]].is_uniform;
    if (note->is_uniform)
        return;
    if (compiler->notes[value->operands[0]].is_uniform)
        mirror(value, compiler->kernels);
    bool takes_one = is_binary(value) ? compiler->kernels->step[value->kind][value->from][0] != NULL
                                      : value->kind != STEP_WHERE;
    for (int i = 0; i < MAX_STEP_OPERANDS && value->operands[i] != NO_TERM; i++)
        if (i != 1 || !takes_one)
            value->operands[i] = repeated(compiler, value->operands[i]);
}

static void count_uses(Compiler *compiler, const RowValue *user) {
    for (int i = 0; i < MAX_STEP_OPERANDS && user->operands[i] != NO_TERM; i++) {
        Note *note = &compiler->notes[user->operands[i]];
        if (!note->uses++ && note->value.kind == VALUE_IS_REPEATED)
            compiler->notes[note->value.operands[0]].uses++;
    }
}

static void study_values(Compiler *compiler) {
    const ValueList *list = &compiler->epilogue->list;
    Note *notes = compiler->notes;
    for (int i = 0; i < list->port_count[SRC]; i++)
        notes[list->ports[SRC][i].value].is_uniform =
            port_is_uniform(&list->ports[SRC][i], compiler->epilogue->row_rank);
    for (int v = 0; v < list->count; v++) {
        notes[v].value = list->values[v];
        if (notes[v].value.kind != VALUE_IS_READ)
            sort_operands(compiler, &notes[v]);
    }
    for (Port *port = list->ports[DST]; port < list->ports[DST] + list->port_count[DST]; port++) {
        port->slot = repeated(compiler, port->value);
        count_uses(compiler, &(RowValue){.operands = {port->slot, NO_TERM}});
    }
    for (int v = list->count; v--;)
        if (notes[v].uses)
            count_uses(compiler, &notes[v].value);
}

/* ---- Chains ---- */

static bool is_link(const Compiler *compiler, const RowValue *value) {
    int kind = value->kind;
    if (value->from != NUMBER_F32 || value->to != NUMBER_F32)
        return false;
    if (kind == STEP_AT_LEAST || kind == STEP_AT_MOST) {
        const uint8_t *bound = compiler->notes[value->operands[1]].value.constant;
        return bound && !__builtin_isnan(*(const float *)bound);
    }
    return kind == STEP_RINT || kind == STEP_ADD || kind == STEP_SUBTRACT ||
           kind == STEP_MULTIPLY || kind == STEP_DIVIDE || kind == STEP_AND || kind == STEP_XOR;
}

static bool starts_chain(const Compiler *compiler, const RowValue *value) {
    return is_link(compiler, value) ||
           (value->kind == STEP_CAST && value->to == NUMBER_F32 && chain_loads(value->from));
}

static bool ends_chain(const Compiler *compiler, const RowValue *value) {
    return is_link(compiler, value) ||
           (value->kind == STEP_CAST && value->from == NUMBER_F32 && chain_stores(value->to));
}

static bool can_carry_on(const Compiler *compiler, int value) {
    const Note *note = &compiler->notes[value];
    return note->uses == 1 && !note->is_uniform && starts_chain(compiler, &note->value);
}

static void find_chains(Compiler *compiler) {
    for (Note *note = compiler->notes; note < compiler->notes + compiler->note_count; note++) {
        RowValue *value = &note->value;
        if (!note->uses || note->is_uniform || !ends_chain(compiler, value))
            continue;
        if ((value->kind == STEP_ADD || value->kind == STEP_MULTIPLY) &&
            !can_carry_on(compiler, value->operands[0]) &&
            can_carry_on(compiler, value->operands[1]))
            mirror(value, compiler->kernels);
        compiler->notes[value->operands[0]].is_chained = can_carry_on(compiler, value->operands[0]);
    }
}

static bool add_chain(Compiler *compiler, Instruction *first, int count) {
    const RowValue *head = &compiler->notes[first->result].value;
    const RowValue *tail = &compiler->notes[first[count - 1].result].value;
    if (!compiler->kernels->chain || !(starts_chain(compiler, head) || ends_chain(compiler, head)))
        return true;
    Link *links = ARENA_NEW(compiler->arena, Link, count);
    Chain chain = {head->from, tail->to, links, 0};
    for (const Instruction *step = first; links && step < first + count; step++)
        if (step->kind != STEP_CAST)
            links[chain.count++] =
                (Link){(StepKind)step->kind, !compiler->notes[step->operands[1]].is_uniform,
                       step->operands[1]};
    first->chained = count;
    return links && (first->chain = arena_copy(compiler->arena, &chain, 1, sizeof chain));
}

/* ---- Instructions ---- */

static Instruction instruction_for(const Compiler *compiler, int number) {
    const Kernels *kernels = compiler->kernels;
    const Note *note = &compiler->notes[number];
    const RowValue *value = &note->value;
    Instruction instruction = {.kind = value->kind, .size = value->size, .result = number};
    for (int i = 0; i < MAX_STEP_OPERANDS; i++) /* one that it lacks may be any pointer */
        instruction.operands[i] = value->operands[value->operands[i] == NO_TERM ? 0 : i];
    bool each =
        is_binary(value) && (note->is_uniform || !compiler->notes[value->operands[1]].is_uniform);
    if (value->kind == STEP_WHERE)
        instruction.select = kernels->select[value->size];
    else if (value->kind != VALUE_IS_REPEATED)
        instruction.step = value->kind == VALUE_IS_CLIPPED ? kernels->clip[value->to]
                           : value->kind == STEP_CAST
                               ? kernels->cast[value->from][value->to]
                               : kernels->step[value->kind][value->from][each];
    return instruction;
}

static int take_chunk(Compiler *compiler) {
    return compiler->free_count ? compiler->free_chunks[--compiler->free_count]
                                : compiler->chunk_count++;
}

static void release(Compiler *compiler, int value) {
    Note *note = &compiler->notes[value];
    if (!--note->uses && is_computed(&note->value) && !note->is_uniform &&
        note->value.kind != VALUE_IS_REPEATED)
        compiler->free_chunks[compiler->free_count++] = note->chunk;
}

/* For a value and those that are chained to it. Their steps also run one by one, on a short row. No
 * chunk that a chain reads is used again before its end. */
static bool add_instructions(Compiler *compiler, int last) {
    Epilogue *epilogue = compiler->epilogue;
    Note *notes = compiler->notes;
    int count = 1;
    for (int v = last; notes[v = notes[v].value.operands[0]].is_chained;)
        count++;
    Instruction *first = compiler->instructions + epilogue->count;
    for (int i = count, v = last; i--; v = notes[v].value.operands[0])
        first[i] = instruction_for(compiler, v);
    for (int i = 0; i < count; i++) {
        notes[first[i].result].chunk = take_chunk(compiler);
        epilogue->is_slow |= first[i].kind == STEP_DIVIDE || first[i].kind == STEP_DIVIDE_INTO;
        if (i)
            release(compiler, first[i].operands[0]);
    }
    for (int i = 0; i < count; i++)
        for (int o = i > 0; o < MAX_STEP_OPERANDS; o++)
            if (notes[first[i].result].value.operands[o] != NO_TERM)
                release(compiler, first[i].operands[o]);
    epilogue->count += count;
    epilogue->work += first[count - 1].size;
    bool is_added = add_chain(compiler, first, count);
    epilogue->last_chain = first->chain ? first : NULL;
    return is_added;
}

/* The chunks come first in the scratch, and then a cell for each uniform value. */
static void place_results(Compiler *compiler, int widest) {
    Epilogue *epilogue = compiler->epilogue;
    int bytes = (EPILOGUE_BYTES - epilogue->uniform_count * CELL_BYTES) / compiler->chunk_count;
    bytes = (int)min64(bytes - bytes % (bytes < CACHE_LINE ? CELL_BYTES : CACHE_LINE), CHUNK_BYTES);
    epilogue->chunk = bytes / widest;
    epilogue->chunk -= epilogue->chunk < CHAIN_ELEMENTS ? 0 : epilogue->chunk % CHAIN_ELEMENTS;
    for (int i = 0; i < epilogue->count; i++) {
        const Note *note = &compiler->notes[compiler->instructions[i].result];
        compiler->instructions[i].place =
            note->is_uniform ? compiler->chunk_count * bytes + i * CELL_BYTES : note->chunk * bytes;
    }
}

bool instructions_plan(Epilogue *epilogue, const Planner *planner) {
    int count = epilogue->list.count, widest = 1;
    Compiler compiler = {epilogue,
                         &planner->machine->kernels,
                         planner->arena,
                         ARENA_NEW(planner->arena, Note, 2 * (int64_t)count),
                         count,
                         .free_chunks = ARENA_NEW(planner->arena, int, count),
                         .instructions =
                             ARENA_NEW(planner->arena, Instruction, 2 * (int64_t)count)};
    if (!compiler.notes || !compiler.free_chunks || !compiler.instructions)
        return false;
    *epilogue =
        (Epilogue){epilogue->list, epilogue->row_rank, .instructions = compiler.instructions};
    study_values(&compiler);
    if (compiler.kernels->chain)
        find_chains(&compiler);

    for (int v = 0; v < compiler.note_count; v++) {
        Note *note = &compiler.notes[v];
        if (!note->uses || !is_computed(&note->value))
            continue;
        widest = note->is_uniform ? widest : (int)max64(widest, note->value.size);
        if (v >= count)
            note->chunk = take_chunk(&compiler);
        if (note->is_uniform || v >= count)
            compiler.instructions[epilogue->count++] = instruction_for(&compiler, v);
    }
    epilogue->uniform_count = epilogue->count;
    epilogue->repeats = compiler.chunk_count > 0;
    for (int v = 0; v < count; v++) {
        const Note *note = &compiler.notes[v];
        if (note->uses && is_computed(&note->value) && !note->is_uniform && !note->is_chained &&
            !add_instructions(&compiler, v))
            return false;
    }
    place_results(&compiler, widest);
    return true;
}
