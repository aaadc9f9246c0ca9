/* Finding and checking the indices of a run, before anything is written. */
#include "graph/indices.h"

#include "base/bump.h"
#include "base/numbers/element.h"
#include "cpu/exec/run.h"

/* Whether they all lie from `least` to `greatest`. A type too narrow to leave that is not read. */
static bool all_within(const IndexArray *array, const Node *integers, int64_t least,
                       int64_t greatest, const Kernels *kernels) {
    rst_dtype dtype = array->width == 8 ? RST_INT64 : integers->dtype;
    int64_t lowest = integer_least(dtype), highest = (int64_t)integer_greatest(dtype);
    return !integers->elements || (least <= lowest && greatest >= highest) ||
           kernels->check_range[array->width](array->data, integers->elements, max64(least, lowest),
                                              min64(greatest, highest));
}

static bool check(IndexArray *array, const IndexSource *source, const Kernels *kernels,
                  rst_error *error) {
    const Node *take = source->take, *integers = source->integers;
    int64_t extent = take->operands[0]->shape[take->take.axis];
    array->has_negatives = !all_within(array, integers, 0, extent - 1, kernels);
    if (!array->has_negatives ||
        all_within(array, integers, take->take.from_start_only ? 0 : -extent, extent - 1, kernels))
        return true;
    for (int64_t i = 0; i < integers->elements; i++)
        if (!index_check(element_integer(array->data + i * array->width, integers->dtype), i,
                         &take->take, extent, error))
            return false;
    return true;
}

static bool find_array(IndexArray *arrays, const IndexSource *source, const Machine *machine,
                       const Resources *resources, const rst_tensor *inputs, Arena *arena) {
    rst_dtype dtype = source->integers->dtype;
    rst_tensor tensor = source->program ? (rst_tensor){0} : inputs[source->input];
    if (source->program &&
        !((tensor.data = arena_buffer(arena, source->program->job->outputs->layout.high)) &&
          program_run((const CpuProgram *)source->program, resources, inputs, &tensor, arrays,
                      arena->error)))
        return false;
    IndexArray *array = &arrays[source->take->take.slot];
    *array = (IndexArray){tensor.data, (int)dtype_size(dtype),
                          dtype_family(dtype) == FAMILY_SIGNED || dtype == RST_UINT64, false};
    return check(array, source, &machine->kernels, arena->error);
}

const IndexArray *index_arrays_find(const CpuProgram *program, const Resources *resources,
                                    Operands operands, Arena *arena) {
    const Job *job = program->base.job;
    IndexArray *arrays = ARENA_NEW(arena, IndexArray, job_slot_count(job));
    if (!arrays ||
        !(program->index_sources || operands.indices || indices_read(&operands, job, arena)))
        return NULL;
    for (int i = 0; i < job->take_count; i++) {
        int slot = job->takes[i]->take.slot;
        if (!program->index_sources)
            arrays[slot] = resolved_indices(operands.indices[slot]);
        else if (!find_array(arrays, &program->index_sources[i], program->machine, resources,
                             operands.inputs, arena))
            return NULL;
    }
    return arrays;
}

void index_arrays_count_memory(const CpuProgram *program, int64_t *used) {
    const Job *job = program->base.job;
    bump_count(used, job_slot_count(job), sizeof(IndexArray));
    if (!program->index_sources)
        indices_count_memory(job, used);
    for (int i = 0; program->index_sources && i < job->take_count; i++) {
        const Program *computing = program->index_sources[i].program;
        if (computing) {
            bump_count(used, computing->job->outputs->layout.high, 1);
            bump_count(used, computing->scratch_bytes, 1);
        }
    }
}
