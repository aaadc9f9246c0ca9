/* The back end's entry. */
#include "cpu/cpu.h"

#include "cpu/exec/run.h"
#include "cpu/explain.h"
#include "cpu/in_place/in_place.h"
#include "os/threads.h"

static const Program *prepare(const Job *job, const Resources *resources, Arena *arena) {
    (void)resources;
    const Machine *machine = machine_get(arena->error);
    return machine ? program_plan(job, machine, arena) : NULL;
}

static bool describe(int64_t *index, rst_device *device, rst_error *error) {
    const Machine *machine = (*index)-- ? NULL : machine_get(error);
    if (!machine)
        return false;
    Text text = text_over(device->description, sizeof device->description);
    text_add(&text, "%s kernels, caches of %s and %s, %s tuning", isas[machine->isa].name,
             bytes_text(machine->near_cache).text, bytes_text(machine->last_cache).text,
             machine->family);
    device->threads = HAS_THREADS ? machine_threads(machine) : 1;
    return true;
}

const Backend cpu_backend = {
    .name = "cpu",
    .memories = HOST_ONLY,
    .describe = describe,
    .prepare = prepare,
    .run = cpu_run,
    .explain = cpu_explain,
    .count_memory = cpu_count_memory,
#ifndef __wasm__ /* JavaScript's arrays are copied in and out, so they never overlap */
    .run_in_place = cpu_run_in_place,
#endif
};
