/* From an epilogue's values to its instructions: which run once for a row, which are chained in
 * registers, and where the others keep their results. */
#include <math.h>

#include "cpu/plan/epilogue/epilogue.h"

enum {
    CELL_BYTES = 16,                                /* for one element of any number */
    PASSING_BYTES = CHAIN_ELEMENTS * sizeof(float), /* for a row that is too short for a chain */
};

typedef struct {
    RowValue value; /* its operands may have changed places */
    bool is_uniform, is_spaced;
    bool is_chained;    /* its one user carries on from it in registers */
    int uses, repeated; /* the second is the value that repeats it, or 0 */
    int chunk;
} ValueInfo;

typedef struct {
    Epilogue *epilogue;
    const Kernels *kernels;
    Arena *arena;
    ValueInfo *notes;
    int note_count, chunk_count, free_count;
    int *free_chunks;
    Instruction *instructions;
    Instruction *open; /* the first of a chain that later values may join */
} EpilogueCompiler;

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

static int repeated(EpilogueCompiler *compiler, int value) {
    ValueInfo *note = &compiler->notes[value];
    if (note->is_uniform && !note->repeated) {
        note->repeated = compiler->note_count++;
        compiler->notes[note->repeated].value = (RowValue){
            VALUE_IS_REPEATED, .operands = {value, NO_TERM, NO_TERM}, .size = note->value.size};
    }
    return note->is_uniform ? note->repeated : value;
}

/* A kernel may take one such value as its second operand. Any other must be repeated. */
static void sort_operands(EpilogueCompiler *compiler, ValueInfo *note) {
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

static void count_uses(EpilogueCompiler *compiler, const RowValue *user) {
    for (int i = 0; i < MAX_STEP_OPERANDS && user->operands[i] != NO_TERM; i++) {
        ValueInfo *note = &compiler->notes[user->operands[i]];
        if (!note->uses++ && note->value.kind == VALUE_IS_REPEATED)
            compiler->notes[note->value.operands[0]].uses++;
    }
}

static void study_values(EpilogueCompiler *compiler) {
    const ValueList *list = &compiler->epilogue->list;
    ValueInfo *notes = compiler->notes;
    for (const Port *port = list->ports[SRC]; port < list->ports[SRC] + list->port_count[SRC];
         port++) {
        notes[port->value].is_uniform = !port->step;
        notes[port->value].is_spaced = port->step > port->nest.size;
    }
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

static bool is_link(const EpilogueCompiler *compiler, const RowValue *value) {
    int kind = value->kind;
    if (value->from != NUMBER_F32 || value->to != NUMBER_F32)
        return false;
    const uint8_t *constant =
        is_binary(value) ? compiler->notes[value->operands[1]].value.constant : NULL;
    if (kind == STEP_AT_LEAST || kind == STEP_AT_MOST)
        return constant && !isnan(*(const float *)constant);
    return kind == STEP_RINT || kind == STEP_ADD || kind == STEP_SUBTRACT ||
           kind == STEP_MULTIPLY || kind == STEP_DIVIDE ||
           (constant && (kind == STEP_AND || kind == STEP_XOR));
}

static const Float8Format *format_of(const EpilogueCompiler *compiler, const RowValue *value) {
    return value->from == NUMBER_F8
               ? (const Float8Format *)compiler->notes[value->operands[1]].value.constant
               : NULL;
}

static bool starts_chain(const EpilogueCompiler *compiler, const RowValue *value) {
    if (value->kind != STEP_CAST || value->to != NUMBER_F32)
        return is_link(compiler, value);
    return value->from == NUMBER_F8 ? chain_loads_float8(format_of(compiler, value))
                                    : chain_casts(value->from);
}

static bool ends_chain(const EpilogueCompiler *compiler, const RowValue *value) {
    return is_link(compiler, value) ||
           (value->kind == STEP_CAST && value->from == NUMBER_F32 && chain_casts(value->to));
}

static bool can_carry_on(const EpilogueCompiler *compiler, int value) {
    const ValueInfo *note = &compiler->notes[value];
    return note->uses == 1 && !note->is_uniform && starts_chain(compiler, &note->value);
}

static void find_chains(EpilogueCompiler *compiler) {
    for (ValueInfo *note = compiler->notes; note < compiler->notes + compiler->note_count; note++) {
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

static bool is_in_chain(const EpilogueCompiler *compiler, int number) {
    const RowValue *value = &compiler->notes[number].value;
    return compiler->kernels->chain &&
           (starts_chain(compiler, value) || ends_chain(compiler, value));
}

/* Whether the open chain can keep its result, and go on to load the operand of this value. */
static bool can_extend_chain(const EpilogueCompiler *compiler, int number) {
    return compiler->open && is_in_chain(compiler, number) &&
           compiler->notes[compiler->open[compiler->open->chained - 1].result].value.to ==
               NUMBER_F32 &&
           compiler->notes[number].value.from != NUMBER_F8;
}

/* The link that adds the value which `keep` keeps, if nothing else uses that; or NULL. */
static Link *only_sum_of(const EpilogueCompiler *compiler, const Link *keep, Link *stop) {
    Link *user = NULL;
    for (Link *link = (Link *)keep + 1; link < stop; link++) {
        if (link->operand == keep->operand && (user || link->kind != LINK_WITH_EACH(STEP_ADD)))
            return NULL;
        user = link->operand == keep->operand ? link : user;
    }
    return compiler->notes[keep->operand].uses ? NULL : user;
}

/* A term that is only loaded and scaled need not be kept for its sum. Returns the new end. */
static Link *fold_terms(const EpilogueCompiler *compiler, Link *links, Link *stop) {
    enum { TERM = 3 };
    Link *kept = links;
    for (const Link *link = links; link < stop; link++) {
        bool is_term = stop - link > TERM && link[1].kind == LINK_WITH_ONE(STEP_MULTIPLY) &&
                       link[2].kind == LINK_KEEP &&
                       (link->kind == LINK_LOAD(NUMBER_F32) || link->kind == LINK_LOAD(NUMBER_U8) ||
                        link->kind == LINK_PICK);
        Link *sum = is_term ? only_sum_of(compiler, link + 2, stop) : NULL;
        if (sum) {
            *sum = (Link){LINK_ADD_SCALED(link->kind), link->operand, link[1].operand};
            link += TERM - 1;
        } else {
            *kept++ = *link;
        }
    }
    return kept;
}

/* Once its operands are released. */
static bool link_chain(EpilogueCompiler *compiler, Instruction *first) {
    const ValueInfo *notes = compiler->notes;
    const Instruction *last = first + first->chained - 1;
    Link *links = ARENA_NEW(compiler->arena, Link, 3 * (int64_t)first->chained), *link = links;
    if (!links)
        return false;
    for (const Instruction *step = first; step <= last; step++) {
        int load = step->spacing ? LINK_PICK : LINK_LOAD(notes[step->result].value.from);
        bool with_one = step->kind == STEP_RINT || notes[step->operands[1]].is_uniform;
        int apply = with_one ? LINK_WITH_ONE(step->kind) : LINK_WITH_EACH(step->kind);
        if (!notes[step->operands[0]].is_chained)
            *link++ = (Link){load, .operand = step->operands[0]};
        if (step->kind != STEP_CAST)
            *link++ = (Link){apply, .operand = step->operands[1]};
        if (step != last && !notes[step->result].is_chained)
            *link++ = (Link){LINK_KEEP, .operand = step->result};
    }
    Chain chain = {links,
                   (int)(fold_terms(compiler, links, link) - links),
                   last->result,
                   notes[last->result].value.to,
                   format_of(compiler, &notes[first->result].value),
                   compiler->epilogue->spacing};
    return (first->chain = arena_copy(compiler->arena, &chain, 1, sizeof chain)) != NULL;
}

/* ---- Instructions ---- */

static Instruction instruction_for(const EpilogueCompiler *compiler, int number) {
    const Kernels *kernels = compiler->kernels;
    const ValueInfo *note = &compiler->notes[number];
    const RowValue *value = &note->value;
    Instruction instruction = {.kind = value->kind, .size = value->size, .result = number};
    for (int i = 0; i < MAX_STEP_OPERANDS; i++) /* one that it lacks may be any pointer */
        instruction.operands[i] = value->operands[value->operands[i] == NO_TERM ? 0 : i];
    bool each =
        is_binary(value) && (note->is_uniform || !compiler->notes[value->operands[1]].is_uniform);
    instruction.spacing =
        compiler->notes[value->operands[0]].is_spaced ? (int)compiler->epilogue->spacing : 0;
    if (value->kind == STEP_WHERE)
        instruction.select = kernels->select[value->size];
    else if (value->kind != VALUE_IS_REPEATED)
        instruction.step = value->kind == VALUE_IS_CLIPPED ? kernels->clip[value->to]
                           : value->kind == STEP_CAST
                               ? kernels->cast[value->from][value->to]
                               : kernels->step[value->kind][value->from][each];
    return instruction;
}

static int take_chunk(EpilogueCompiler *compiler) {
    return compiler->free_count ? compiler->free_chunks[--compiler->free_count]
                                : compiler->chunk_count++;
}

static void release_operands(EpilogueCompiler *compiler, int user) {
    const int *operands = compiler->notes[user].value.operands;
    for (int i = 0; i < MAX_STEP_OPERANDS && operands[i] != NO_TERM; i++) {
        ValueInfo *note = &compiler->notes[operands[i]];
        if (!--note->uses && is_computed(&note->value) && !note->is_uniform && !note->is_chained &&
            note->value.kind != VALUE_IS_REPEATED)
            compiler->free_chunks[compiler->free_count++] = note->chunk;
    }
}

/* Ends the open chain, if there is one. No chunk that it reads or keeps is used again before that.
 */
static bool close_chain(EpilogueCompiler *compiler) {
    Instruction *first = compiler->open;
    for (int i = 0; first && i < first->chained; i++)
        release_operands(compiler, first[i].result);
    compiler->open = NULL;
    compiler->epilogue->work += first ? first[first->chained - 1].size : 0;
    return !first || link_chain(compiler, first);
}

/* For a value and those that are chained to it. A short row runs even their steps one by one. */
static bool add_instructions(EpilogueCompiler *compiler, int last) {
    Epilogue *epilogue = compiler->epilogue;
    ValueInfo *notes = compiler->notes;
    int count = 1, head = last;
    for (; notes[notes[head].value.operands[0]].is_chained; count++)
        head = notes[head].value.operands[0];
    if (!can_extend_chain(compiler, head) && !close_chain(compiler))
        return false;
    Instruction *first = compiler->instructions + epilogue->count;
    epilogue->count += count;
    for (int i = count, v = last; i--; v = notes[v].value.operands[0]) {
        first[i] = instruction_for(compiler, v);
        bool divides = first[i].kind == STEP_DIVIDE || first[i].kind == STEP_DIVIDE_INTO;
        epilogue->is_slow |= divides;
        epilogue->is_slowest |= divides && notes[v].value.to == NUMBER_F64;
    }
    notes[last].chunk = take_chunk(compiler);
    if (is_in_chain(compiler, head)) {
        compiler->open = compiler->open ? compiler->open : first;
        compiler->open->chained += count;
    } else {
        release_operands(compiler, last);
        epilogue->work += first->size;
    }
    epilogue->last_chain = compiler->open;
    return true;
}

/* In the scratch come the values that pass along a chain, which are only ever few; a cell for each
 * uniform value; and the chunks. */
static void place_results(EpilogueCompiler *compiler, int widest) {
    Epilogue *epilogue = compiler->epilogue;
    int cells = 2 * PASSING_BYTES,
        chunks = cells + (int)ceil_div((int64_t)epilogue->uniform_count * CELL_BYTES, CACHE_LINE) *
                             CACHE_LINE;
    int bytes = (EPILOGUE_BYTES - chunks) / (int)max64(compiler->chunk_count, 1);
    bytes = (int)min64(bytes - bytes % (bytes < CACHE_LINE ? CELL_BYTES : CACHE_LINE), CHUNK_BYTES);
    epilogue->chunk = bytes / widest;
    epilogue->chunk -= epilogue->chunk < CHAIN_ELEMENTS ? 0 : epilogue->chunk % CHAIN_ELEMENTS;
    for (int i = 0; i < epilogue->count; i++) {
        const ValueInfo *note = &compiler->notes[compiler->instructions[i].result];
        compiler->instructions[i].place = note->is_chained   ? i % 2 * PASSING_BYTES
                                          : note->is_uniform ? cells + i * CELL_BYTES
                                                             : chunks + note->chunk * bytes;
    }
}

static bool is_one_call(const Epilogue *epilogue) {
    const Instruction *first = epilogue->instructions + epilogue->uniform_count;
    int count = epilogue->count - epilogue->uniform_count;
    bool is_one = count && count == max64(first->chained, 1) &&
                  epilogue->list.port_count[DST] == 1 && epilogue->chunk >= CHAIN_ELEMENTS;
    for (const Instruction *step = epilogue->instructions; step < first; step++)
        is_one &= step->kind != VALUE_IS_REPEATED;
    for (int i = 0; is_one && first->chain && i < first->chain->count; i++)
        is_one = first->chain->links[i].kind != LINK_KEEP;
    return is_one;
}

bool instructions_plan(Epilogue *epilogue, const Planner *planner) {
    int count = epilogue->list.count, widest = 1;
    EpilogueCompiler compiler = {epilogue,
                                 &planner->machine->kernels,
                                 planner->arena,
                                 ARENA_NEW(planner->arena, ValueInfo, 2 * (int64_t)count),
                                 count,
                                 .free_chunks = ARENA_NEW(planner->arena, int, count),
                                 .instructions =
                                     ARENA_NEW(planner->arena, Instruction, 2 * (int64_t)count)};
    if (!compiler.notes || !compiler.free_chunks || !compiler.instructions)
        return false;
    *epilogue = (Epilogue){epilogue->list, epilogue->row_rank, epilogue->spacing,
                           .instructions = compiler.instructions};
    study_values(&compiler);
    if (compiler.kernels->chain)
        find_chains(&compiler);

    for (int v = 0; v < compiler.note_count; v++) {
        ValueInfo *note = &compiler.notes[v];
        if (!note->uses || !is_computed(&note->value))
            continue;
        widest =
            note->is_uniform || note->is_chained ? widest : (int)max64(widest, note->value.size);
        if (v >= count)
            note->chunk = take_chunk(&compiler);
        if (note->is_uniform || v >= count)
            compiler.instructions[epilogue->count++] = instruction_for(&compiler, v);
    }
    epilogue->uniform_count = epilogue->count;
    for (int v = 0; v < count; v++) {
        const ValueInfo *note = &compiler.notes[v];
        if (note->uses && is_computed(&note->value) && !note->is_uniform && !note->is_chained &&
            !add_instructions(&compiler, v))
            return false;
    }
    place_results(&compiler, widest);
    if (!close_chain(&compiler))
        return false;
    epilogue->is_one_call = is_one_call(epilogue);
    return true;
}
