#include "graph/indices.h"

#include <string.h>

#include "base/bump.h"
#include "base/numbers/element.h"

/* From the end, so that no integer is overwritten before it is read. */
static void widen(int64_t *table, const uint8_t *integers, rst_dtype dtype, int64_t count) {
    if (dtype_size(dtype) == 8 && count)
        memmove(table, integers, (size_t)count * sizeof *table);
    for (int64_t i = count, size = dtype_size(dtype); size < 8 && i--;) {
        int32_t usual;
        table[i] = dtype == RST_INT32
                       ? *(int32_t *)memcpy(&usual, integers + i * size, sizeof usual)
                       : element_integer(integers + i * size, dtype);
    }
}

bool index_check(int64_t index, int64_t position, const Take *take, int64_t extent,
                 rst_error *error) {
    return (index >= (take->from_start_only ? 0 : -extent) && index < extent) ||
           fail(error, RST_ERROR_INDEX,
                "%s: index %" PRId64 ", at position %" PRId64
                ", is out of range for axis %d of extent %" PRId64,
                take->who, index, position, take->axis, extent);
}

bool indices_resolve(int64_t *table, const uint8_t *integers, rst_dtype dtype, int64_t count,
                     const Take *take, int64_t extent, rst_error *error) {
    widen(table, integers, dtype, count);
    for (int64_t i = 0; i < count; i++) {
        if (!index_check(table[i], i, take, extent, error))
            return false;
        table[i] += table[i] < 0 ? extent : 0;
    }
    return true;
}

static int64_t *read_table(const Node *take, const Operands *operands, const Job *job,
                           Arena *arena) {
    const Node *indices = take->operands[1];
    int64_t *table = ARENA_NEW(arena, int64_t, indices->elements);
    Evaluator evaluator = {job->inputs, .operands = operands};
    if (!table || !evaluator_reserve(&evaluator, indices->depth, arena))
        return NULL;
    const uint8_t *integers = (uint8_t *)table;
    if (indices->kind == NODE_INPUT && job->inputs[indices->input.index].c_order)
        integers = operands->inputs[indices->input.index].data;
    else
        evaluate_all(&evaluator, indices, (uint8_t *)table);
    return indices_resolve(table, integers, indices->dtype, indices->elements, &take->take,
                           take->operands[0]->shape[take->take.axis], arena->error)
               ? table
               : NULL;
}

/* Slots rise with the ids of nodes, so the takes inside some indices are read before those are. */
bool indices_read(Operands *operands, const Job *job, Arena *arena) {
    const int64_t **tables = ARENA_NEW(arena, const int64_t *, job_slot_count(job));
    operands->indices = tables;
    for (int i = 0; tables && i < job->take_count; i++)
        if (!(tables[job->takes[i]->take.slot] = read_table(job->takes[i], operands, job, arena)))
            return false;
    return tables != NULL;
}

void indices_count_memory(const Job *job, int64_t *used) {
    bump_count(used, job_slot_count(job), sizeof(const int64_t *));
    for (int i = 0; i < job->take_count; i++) {
        const Node *indices = job->takes[i]->operands[1];
        bump_count(used, indices->elements, sizeof(int64_t));
        evaluator_count_memory(indices->depth, used);
    }
}

void indices_narrow(uint8_t *narrow, const int64_t *table, int64_t count) {
    for (int64_t i = 0; i < count; i++, narrow += sizeof(uint32_t))
        memcpy(narrow, &(uint32_t){(uint32_t)table[i]}, sizeof(uint32_t));
}
