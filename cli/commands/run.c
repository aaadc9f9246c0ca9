/* restride run */
#include <string.h>

#include "job.h"

/* A file from -o, with the results that go into it. */
typedef struct {
    AtomicFile *output;
    const Format *format;
    bool is_named; /* it was given as FILE:TENSOR */
    OutputTensor *items;
    int count;
} RunOutput;

typedef struct {
    const CommandLine *line;
    Files *files;
    CommandJob job;
    RunOutput *targets;
    int target_count;
} RunCommand;

static RunOutput *find_target(RunCommand *run, const char *path, bool is_named) {
    for (RunOutput *target = run->targets; is_named && target < run->targets + run->target_count;
         target++)
        if (target->is_named && !strcmp(target->output->path, path))
            return target;
    RunOutput *target = &run->targets[run->target_count++];
    *target = (RunOutput){atomic_file_find(run->files, path),
                          atomic_file_format(run->line, path, strlen(path)), is_named, NULL, 0};
    return target->output ? target : NULL;
}

/* Without a name, it has that which NumPy would give it. */
static bool add_item(RunCommand *run, RunOutput *target, const char *name, int result) {
    Files *files = run->files;
    for (int i = 0; name && i < target->count; i++)
        if (!strcmp(target->items[i].name, name))
            return file_refuse(files, target->output->path, "two outputs are named '%.120s'", name);
    name = name ? name : files_print(files, "arr_%d", target->count);
    if (!name || !(target->items = arena_grow(&files->arena, target->items, target->count,
                                              sizeof(OutputTensor))))
        return false;
    target->items[target->count++] =
        (OutputTensor){name, .origin = result, .is_compressed = run->line->compress};
    return true;
}

static bool find_targets(RunCommand *run) {
    const CommandLine *line = run->line;
    if (!(run->targets = ARENA_NEW(&run->files->arena, RunOutput, line->output_count)))
        return false;
    for (int i = 0; i < line->output_count; i++) {
        const char *operand = line->outputs[i], *colon = atomic_file_name(line, operand);
        const char *path =
            colon ? files_print(run->files, "%.*s", (int)(colon - operand), operand) : operand;
        RunOutput *target = path ? find_target(run, path, colon != NULL) : NULL;
        if (!target || !add_item(run, target, colon ? colon + 1 : NULL, i))
            return false;
    }
    return true;
}

/* The archive that a target replaces, if the user may think that it adds to it. */
static const Archive *find_old(Files *files, const RunOutput *target) {
    FileStatus status;
    if (!target->output->target || !os_status(target->output->target, &status))
        return NULL;
    const Archive *inputs = files->archives;
    for (const Archive *input = inputs; !target->is_named && input; input = input->next)
        if (input->count > 1 && source_is(input->source, &status))
            return input;
    Archive *old = target->is_named ? archive_open(files, target->output->path) : NULL;
    for (Archive *opened = files->archives; opened != inputs; opened = opened->next)
        opened->metadata.count = 0;              /* it is no input */
    if (files->error.status != RST_ERROR_MEMORY) /* what cannot be read has no tensors to lose */
        files->error.status = RST_OK;
    return old;
}

static bool spares_tensors(Files *files, const RunOutput *target) {
    const Archive *old = find_old(files, target);
    for (int64_t i = 0; old && old->by_name && i < old->count; i++) {
        int same = 0;
        while (same < target->count && strcmp(target->items[same].name, old->entries[i]->name) != 0)
            same++;
        if (same == target->count)
            return file_refuse(
                files, target->output->path,
                "would lose its tensor '%.120s'; remove the file first, or use restride map",
                old->entries[i]->name);
    }
    return !files->error.status;
}

/* A lone archive takes all the results. */
static bool add_output_files(RunCommand *run, OutputFiles *output_files) {
    const CommandJob *job = &run->job;
    int count = job->results.count;
    RunOutput *first = run->targets;
    while (run->line->output_count == 1 && first->format->has_names && !first->is_named &&
           first->count < count)
        if (!add_item(run, first, NULL, first->count))
            return false;
    if (count != (run->line->output_count == 1 ? first->count : run->line->output_count))
        return fail(&run->files->error, RST_ERROR_VALUE,
                    "the expression gives %d output%s, but -o names %d", count, plural(count),
                    run->line->output_count);
    const Colours *colours = NULL;
    for (int i = 0; i < job->input_count; i++)
        colours = colours_merge(run->files, colours, job->entries[i]->colours);
    colours = colours_after(run->files, colours, job->results);
    if (run->files->error.status)
        return false;
    for (RunOutput *target = first; target < first + run->target_count; target++) {
        for (OutputTensor *item = target->items; item < target->items + target->count; item++) {
            item->tensor = rst_value_tensor(job->results.values[item->origin]);
            item->from = job->input_count ? job->entries[0] : NULL;
            item->colours = colours;
        }
        if (!spares_tensors(run->files, target) ||
            !output_files_add(output_files, target->output, target->format, target->items,
                              target->count))
            return false;
    }
    return true;
}

static bool plan_all(void *context, OutputTensor *const *items, int64_t count,
                     OutputPlan *output_plan) {
    const RunCommand *run = context;
    const CommandJob *job = &run->job;
    rst_value *values = ARENA_NEW(&run->files->arena, rst_value, count);
    for (int64_t i = 0; values && i < count; i++)
        values[i] = job->results.values[items[i]->origin];
    return values && output_plan_init(output_plan, job->entries, job->input_count, values, items,
                                      count, job_options(job, job->backend, run->line->threads));
}

static void report_backend(const CommandJob *job) {
    if (job->gles)
        report(EXIT_OK, "ran on %s; shaders launched: %" PRId64 "; %s", job->backend,
               rst_gles_get(job->gles, RST_GLES_LAUNCHED), rst_gles_description(job->gles));
    else
        report(EXIT_OK, "ran on %s", job->backend);
}

Exit command_run(const CommandLine *line, Files *files) {
    if (!line->output_count)
        return report(EXIT_WRONG_CALL, "run needs -o FILE for each output");
    RunCommand run = {.line = line, .files = files};
    if (!find_targets(&run)) /* first, so that a pipe is copied to the output's disk */
        return report_files(files);
    OutputFiles output_files = {.files = files, .shard_size = line->shard_size, .axes = line->axes};
    Exit exit = job_open(&run.job, line, files, true);
    exit = exit || add_output_files(&run, &output_files) ? exit : report_files(files);
    exit = exit ? exit
                : write_output_files(line, &output_files,
                                     (OutputPlanner){.plan = plan_all, .context = &run});
    if (!exit && line->verbose)
        report_backend(&run.job);
    job_close(&run.job);
    return exit;
}
