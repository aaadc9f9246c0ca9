/* The back end's entry, and what it says about itself and its programs. */
#include "cpu/cpu.h"

#include "cpu/pool.h"
#include "cpu/program.h"

enum { MOST_LISTED = 24 };

static void explain_buffer(const Job *job, const Copy *copy, End end, Text *text) {
    int buffer = copy->buffer[end];
    if (buffer < 0)
        text_add(text, buffer == SCRATCH ? "scratch" : "a constant");
    else if (end == SRC && job->input_names && job->input_names[buffer])
        text_add(text, "%s", job->input_names[buffer]);
    else
        text_add(text, "%s %d", end == SRC ? "input" : "output", buffer);
}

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
        explain_buffer(job, copy, end, text);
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
        if (pass->staged)
            text_add(text, "; stages a value of shape %s, because %s",
                     tuple_text(pass->staged->shape, pass->staged->rank).text, pass->reason);
        text_add(text, "\n");
        explain_tasks(base->job, pass, text);
    }
}

static bool describe(rst_device *device, rst_error *error) {
    const Machine *machine = machine_get(error);
    if (!machine)
        return false;
    Text text = text_over(device->description, sizeof device->description);
    text_add(&text, "%s kernels, caches of %s and %s", machine->isa,
             bytes_text(machine->near_cache).text, bytes_text(machine->last_cache).text);
    device->threads = POOL_HAS_THREADS ? machine_threads(machine) : 1;
    return true;
}

const Backend cpu_backend = {"cpu", describe, cpu_prepare, cpu_run, explain};
