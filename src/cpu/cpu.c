/* The back end's entry, and what it says about itself and its programs. */
#include "cpu/cpu.h"

#include "cpu/pool.h"
#include "cpu/program.h"
#include "lower/lower.h"

enum { MOST_LISTED = 24 };

static void explain_copy(const Job *job, const Copy *copy, Text *text) {
    int64_t counts[MAX_DIMS], strides[2][MAX_DIMS];
    for (int i = 0; i < copy->rank; i++) {
        const Dim *dim = &copy->dims[copy->rank - 1 - i];
        counts[i] = dim->count;
        strides[DST][i] = dim->stride[DST];
        strides[SRC][i] = dim->stride[SRC];
    }
    text_add(text, "    %s x %" PRId64 " B", tuple_text(counts, copy->rank).text, copy->size);
    for (End end = DST; end <= SRC; end++) {
        text_add(text, end == DST ? " to " : ", from ");
        text_add(text, "%s", buffer_text(job, copy->buffer[end], end == SRC).text);
        text_add(text, " at %" PRId64 " by %s", copy->offset[end],
                 tuple_text(strides[end], copy->rank).text);
    }
    text_add(text, "\n");
}

static void explain_tasks(const Job *job, const CpuPass *pass, Text *text) {
    int64_t listed = 0, omitted = 0;
    for (int64_t i = 0; i < pass->task_count; i++) {
        const Task *task = &pass->tasks[i];
        if (listed < MOST_LISTED) {
            text_add(text, "  ");
            task->strategy->explain(task, text);
            text_add(text, ": %s\n", bytes_text(task->bytes).text);
        }
        omitted += !task->group.count && listed++ >= MOST_LISTED;
        for (int m = 0; m < task->group.count; m++) {
            if (listed++ < MOST_LISTED)
                explain_copy(job, &task->group.members[m], text);
            else
                omitted++;
        }
    }
    if (omitted)
        text_add(text, "    and %" PRId64 " more\n", omitted);
}

static void explain(const Program *base, const Resources *resources, Text *text) {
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
}

static bool describe(int64_t *index, rst_device *device, rst_error *error) {
    const Machine *machine = (*index)-- ? NULL : machine_get(error);
    if (!machine)
        return false;
    Text text = text_over(device->description, sizeof device->description);
    text_add(&text, "%s kernels, caches of %s and %s", machine->isa,
             bytes_text(machine->near_cache).text, bytes_text(machine->last_cache).text);
    device->threads = POOL_HAS_THREADS ? machine_threads(machine) : 1;
    return true;
}

const Backend cpu_backend = {"cpu", HOST_ONLY, describe, cpu_prepare, cpu_run, explain, NULL};
