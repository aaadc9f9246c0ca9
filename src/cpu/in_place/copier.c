#include "cpu/in_place/copier.h"

#include <string.h>

#include "cpu/exec/run.h"

static void *refuse(void *context, size_t size) {
    (void)context, (void)size;
    return NULL;
}

static void forget_plans(UnitCopier *copier) {
    copier->kept_count = 0;
    copier->arena = arena_new(&(rst_allocator){.allocate = refuse}, &copier->error);
    arena_seed(&copier->arena, copier->seed, sizeof copier->seed);
}

void copier_init(UnitCopier *copier, uint8_t *data, uint8_t *buffer, const Machine *machine) {
    copier->data = data;
    copier->buffer = buffer;
    copier->machine = machine;
    forget_plans(copier);
}

static bool is_plan_for(const Program *program, const ByteNest *nest) {
    const Layout *to = &program->job->outputs->layout, *from = program->job->inputs;
    bool is_same = to->rank == nest->rank;
    for (int i = 0; is_same && i < nest->rank; i++) {
        const Dim *dim = &nest->dims[nest->rank - 1 - i];
        is_same = to->shape[i] == dim->count && to->strides[i] == dim->stride[DST] &&
                  from->strides[i] == dim->stride[SRC];
    }
    return is_same;
}

static const Program *plan_copy(const ByteNest *nest, const Machine *machine, Arena *arena) {
    int rank = nest->rank;
    int64_t *shape = ARENA_NEW(arena, int64_t, 3 * (int64_t)rank);
    Layout *layouts = shape ? ARENA_NEW(arena, Layout, 2) : NULL;
    for (End end = DST; layouts && end <= SRC; end++) {
        int64_t *strides = shape + (ptrdiff_t)(1 + end) * rank;
        for (int i = 0; i < rank; i++) {
            shape[rank - 1 - i] = nest->dims[i].count;
            strides[rank - 1 - i] = nest->dims[i].stride[end];
        }
        layouts[end] = (Layout){.dtype = RST_UINT8,
                                .rank = rank,
                                .shape = shape,
                                .strides = strides,
                                .elements = byte_nest_bytes(nest)};
    }
    const Job *job = layouts ? job_for_copy(&layouts[DST], &layouts[SRC], arena) : NULL;
    return job ? program_plan(job, machine, arena) : NULL;
}

/* NULL if it does not fit the copier's memory even alone. */
static const Program *find_plan(UnitCopier *copier, const ByteNest *nest) {
    for (int i = 0; i < copier->kept_count; i++)
        if (is_plan_for(copier->kept[i], nest))
            return copier->kept[i];
    if (copier->kept_count == KEPT_COPIES || arena_seed_left(&copier->arena) < MOVER_PLANS * 2 / 3)
        forget_plans(copier);
    const Program *program = plan_copy(nest, copier->machine, &copier->arena);
    if (program)
        copier->kept[copier->kept_count++] = program;
    else
        forget_plans(copier);
    return program;
}

static void copy_between(UnitCopier *copier, uint8_t *dst, uint8_t *src, ByteNest nest) {
    byte_nest_normalize(&nest);
    dst += nest.offset[DST];
    src += nest.offset[SRC];
    const Program *program = find_plan(copier, &nest);
    if (program) {
        program_run((const CpuProgram *)program, &(Resources){.threads = 1},
                    &(rst_tensor){.data = src}, &(rst_tensor){.data = dst}, NULL, &copier->error);
        return;
    }
    const Dim *row = nest.dims;
    LoopCursor cursor;
    cursor_start(&cursor, nest.rank - 1);
    do
        copier->machine->kernels.move(dst + cursor.offset[DST], row->stride[DST],
                                      src + cursor.offset[SRC], row->stride[SRC], row->count, 1);
    while (cursor_step(&cursor, row + 1, nest.rank - 1));
}

void copier_copy(UnitCopier *copier, const ByteNest *nest) {
    copy_between(copier, copier->data, copier->data, *nest);
}

/* Points one end at the buffer. */
static ByteNest with_buffer(const ByteNest *nest, End end, int64_t at) {
    ByteNest buffered = *nest;
    uint8_t order[MAX_DIMS];
    dims_order(order, nest->dims, nest->rank, SRC);
    int64_t packed = 1;
    for (int place = 0; place < nest->rank; place++) {
        const Dim *dim = &nest->dims[order[place]];
        bool is_backward = dim->stride[SRC] < 0;
        buffered.dims[order[place]].stride[end] = is_backward ? -packed : packed;
        at += is_backward ? (dim->count - 1) * packed : 0;
        packed *= dim->count;
    }
    buffered.offset[end] = at;
    return buffered;
}

void copier_save(UnitCopier *copier, const ByteNest *nest, int64_t at) {
    copy_between(copier, copier->buffer, copier->data, with_buffer(nest, DST, at));
}

void copier_restore(UnitCopier *copier, const ByteNest *nest, int64_t at) {
    copy_between(copier, copier->data, copier->buffer, with_buffer(nest, SRC, at));
}
