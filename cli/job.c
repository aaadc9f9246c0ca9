#include "job.h"

#include <string.h>

/* Several inputs without a name are the list x. */
static const char *name_of(const Input *input, int unnamed, Files *files) {
    const char *name = input->name ? input->name : "x";
    return input->is_item || (!input->name && unnamed > 1) ? files_print(files, "%s[]", name)
                                                           : name;
}

static bool add_input(CommandJob *job, const Input *input, rst_named_value *named, Files *files) {
    int index = job->input_count++;
    rst_tensor *tensor = &job->tensors[index];
    if (!input->path) {
        *tensor = input->given;
        named->value = rst_input(job->graph, named->name, tensor->dtype,
                                 (rst_dims){tensor->shape, tensor->rank});
        return true;
    }
    const Archive *archive = input_open(files, input);
    Entry *entry = job->entries[index] = archive ? archive_pick(archive, input->pick) : NULL;
    if (entry) {
        *tensor = entry->tensor;
        named->value = entry_input(entry, job->graph, named->name);
    }
    return entry != NULL;
}

static Exit build_graph(CommandJob *job, Inputs inputs, Files *files) {
    rst_named_value *named = ARENA_NEW(&files->arena, rst_named_value, inputs.count);
    job->entries = ARENA_NEW(&files->arena, Entry *, inputs.count);
    job->tensors = ARENA_NEW(&files->arena, rst_tensor, inputs.count);
    if (!named || !job->entries || !job->tensors || !inputs_check_lists(inputs, files))
        return report_files(files);
    int unnamed = 0;
    for (int i = 0; i < inputs.count; i++)
        unnamed += !inputs.items[i].name;
    job->graph = rst_graph_new(NULL);
    for (int i = 0; i < inputs.count; i++)
        if (!(named[i].name = name_of(&inputs.items[i], unnamed, files)) ||
            !add_input(job, &inputs.items[i], &named[i], files))
            return report_files(files);
    archives_check_sets(files);
    job->results = rst_parse_with(job->graph, job->expression, named, inputs.count);
    rst_error error;
    if (rst_graph_status(job->graph, &error) == RST_OK)
        return EXIT_OK;
    types_name_in(files, &error);
    return report_error(&error, job->expression);
}

/* A back end that is named always runs, however small the job. */
static Exit open_device(CommandJob *job, int device) {
    if (strcmp(job->backend, "gles") != 0 && strcmp(job->backend, "gles-fragment") != 0)
        return device == RST_GLES_BEST
                   ? EXIT_OK
                   : report(EXIT_WRONG_CALL, "--device needs --backend gles or gles-fragment");
    rst_gles_options options = RST_GLES_OPTIONS_INIT;
    options.device = device;
    options.cpu_threshold = 0;
    rst_error error;
    return (job->gles = rst_gles_open(&options, &error)) ? EXIT_OK : report_error(&error, NULL);
}

Exit job_open(CommandJob *job, const CommandLine *line, Files *files, bool needs_files) {
    *job = (CommandJob){.backend = line->backend ? line->backend : "cpu"};
    if (line->operand_count < 1)
        return report(EXIT_WRONG_CALL,
                      "an expression and its inputs are needed, as in 'flip(x, 0)' x=in.npy");
    Inputs inputs;
    Exit exit = inputs_parse(&inputs, files, line->operands + 1, line->operand_count - 1, true);
    for (int i = 0; !exit && needs_files && i < inputs.count; i++)
        if (!inputs.items[i].path)
            exit = report(EXIT_WRONG_CALL, "%s: run needs a file, not a type and a shape",
                          inputs.items[i].operand);
    const char *text = line->operands[0];
    if (!exit &&
        !(job->expression = *text == '@' ? source_text(files, text + 1, RST_MAX_TEXT) : text))
        exit = report_files(files);
    exit = exit ? exit : build_graph(job, inputs, files);
    return exit ? exit : open_device(job, line->device);
}

rst_options job_options(const CommandJob *job, const char *backend, int threads) {
    rst_options options = RST_OPTIONS_INIT;
    options.backend = backend;
    options.threads = threads;
    options.inputs = job->tensors;
    options.gles = job->gles;
    return options;
}

Exit job_plan(const CommandJob *job, const char *backend, int threads, rst_plan **plan) {
    rst_options options = job_options(job, backend, threads);
    rst_error error;
    *plan = rst_plan_new(job->results.values, job->results.count, &options, &error);
    return *plan ? EXIT_OK : report_error(&error, job->expression);
}

void job_close(CommandJob *job) {
    rst_plan_free(job->plan);
    rst_gles_close(job->gles);
    rst_graph_free(job->graph);
}
