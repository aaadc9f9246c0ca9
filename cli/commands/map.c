/* restride map */
#include <stdio.h>
#include <string.h>

#include "files/map/mapping.h"
#include "input.h"

enum { MAX_LISTED = 4 };

static bool read_rules(Rules *rules, const CommandLine *line) {
    for (const RuleOption *option = line->rules; option < line->rules + line->rule_count;
         option++) {
        const Rule *last = rules->last;
        const char *text =
            option->is_file ? source_text(rules->files, option->text, LONGEST_TEXT) : option->text;
        if (!text || !(option->is_file ? rules_add_lines(rules, text, option->text)
                                       : rules_add(rules, text)))
            return false;
        if (rules->last == last)
            return file_refuse(rules->files, option->text, "has no rules");
    }
    return true;
}

static bool find_outputs(AtomicFile **outputs, Files *files, const CommandLine *line) {
    for (int i = 0; i < max64(line->output_count, 1); i++)
        if (!(outputs[i] = atomic_file_find(files, line->output_count ? line->outputs[i] : "-")))
            return false;
    return true;
}

static bool spares_unpicked(Files *files, const Archive *archive) {
    FileStatus old;
    for (const AtomicFile *output = files->outputs; output; output = output->next)
        if (output->target && os_status(output->target, &old) && source_is(archive->source, &old))
            return file_refuse(files, output->path,
                               "would lose the tensors that are not picked; give the whole file");
    return true;
}

static bool open_inputs(Mapping *mapping, Inputs inputs) {
    Files *files = mapping->files;
    const Archive **archives = ARENA_NEW(&files->arena, const Archive *, inputs.count);
    if (!archives || (mapping->rules->last_merge && !inputs_check_lists(inputs, files)))
        return false;
    for (int i = 0; i < inputs.count; i++)
        if (!(archives[i] = input_list(files, &inputs.items[i])) ||
            (inputs.items[i].pick && !spares_unpicked(files, archives[i])))
            return false;
    mapping->inputs = archives;
    mapping->input_count = inputs.count;
    archives_check_sets(files);
    return true;
}

/* An archive stays what it is, unless the output says otherwise. PyTorch's format is not written,
 * so it becomes safetensors, or is refused for a name such as model.pt. */
static const Format *choose_format(const CommandLine *line, const AtomicFile *output,
                                   const Mapping *mapping) {
    const Format *named =
        line->format ? line->format : format_of_path(output->path, strlen(output->path));
    if (named)
        return named;
    const Format *first = mapping->count ? mapping->tensors[0]->entry->archive->format : NULL;
    if (first == &formats[PYTORCH] && !path_belies_format(output->path, first))
        return &formats[SAFETENSORS];
    return first && first->has_names ? first : &formats[NPZ];
}

/* Each output has its own part of what was split, and all of the rest. */
static bool add_output_files(OutputFiles *output_files, AtomicFile *output, int part,
                             const Mapping *mapping, const CommandLine *line) {
    const Format *format = choose_format(line, output, mapping);
    OutputTensor *items = NULL;
    int64_t count = 0;
    for (int64_t i = 0; i < mapping->count; i++) {
        const MappedTensor *tensor = mapping->tensors[i];
        if (tensor->part != WHOLE && tensor->part != part)
            continue;
        if (!(items = arena_grow(&mapping->files->arena, items, count, sizeof(OutputTensor))))
            return false;
        items[count++] =
            (OutputTensor){tensor->name,
                           tensor->tensor,
                           i,
                           tensor->entry,
                           .is_compressed = line->compress || (tensor->entry->is_compressed &&
                                                               format == &formats[NPZ]),
                           .colours = tensor_colours(tensor)};
    }
    return output_files_add(output_files, output, format, items, count);
}

/* The tensors of the input that it is made from, with the rules on the way. */
/* NOLINTNEXTLINE(misc-no-recursion): the depth of uses is bounded */
static void print_origin(const MappedTensor *tensor, int *room) {
    const RuleUse *use = tensor->use;
    if (!use) {
        print_name(tensor->entry->name ? tensor->entry->name
                                       : tensor->entry->archive->source->path);
        --*room;
        return;
    }
    printf("[");
    print_name(use->rule->place);
    for (int i = 0; i < use->input_count; i++) {
        printf(i ? ", " : ": ");
        if (*room <= 0) {
            printf("...");
            break;
        }
        print_origin(use->inputs[i], room);
    }
    printf("]");
}

static void print_item(const Mapping *mapping, const OutputTensor *item) {
    const MappedTensor *tensor = mapping->tensors[item->origin];
    printf("  ");
    print_name(item->name);
    printf(": ");
    print_tensor(mapping->files, &tensor->tensor);
    bool is_copy =
        !tensor->use && (!tensor->entry->name || !strcmp(tensor->entry->name, item->name));
    printf(is_copy ? ", copied" : tensor->use ? ", from " : ", renamed from ");
    if (!is_copy)
        print_origin(tensor, &(int){MAX_LISTED});
    printf("\n");
}

static void print_output_files(const OutputFiles *output_files, const Mapping *mapping) {
    for (const OutputFile *output_file = output_files->first; output_file;
         output_file = output_file->next) {
        int64_t bytes = output_file->header_size;
        for (int64_t i = 0; i < output_file->count; i++)
            bytes += output_file->items[i].bytes;
        printf("would write ");
        print_name(output_file->output->path);
        printf(": %s, %s\n", output_file->format->title, bytes_text(bytes).text);
        for (int64_t i = 0; i < output_file->count; i++)
            print_item(mapping, &output_file->items[i]);
    }
    for (int64_t i = 0; i < mapping->dropped_count; i++) {
        printf("would drop ");
        print_name(mapping->dropped[i]);
        printf("\n");
    }
}

static Exit check_call(const CommandLine *line, const Rules *rules) {
    if (!line->operand_count || (!line->output_count && !line->dry_run))
        return report(EXIT_WRONG_CALL,
                      "map needs its files and one -o, as in in.npz -r '*.weight: x.T' -o out.npz");
    if (line->output_count > 1 && !rules->splits)
        return report(EXIT_WRONG_CALL, "map needs its files and one -o; several are for a rule "
                                       "such as 'split *.weight along 0'");
    for (int i = 0; i < line->output_count; i++)
        if (atomic_file_name(line, line->outputs[i]))
            return report(EXIT_WRONG_CALL,
                          "%s: map names tensors by its rules, not after the output",
                          line->outputs[i]);
    return EXIT_OK;
}

Exit command_map(const CommandLine *line, Files *files) {
    Rules rules = {files, .part_count = (int)max64(line->output_count, 1)};
    Inputs inputs;
    Exit exit = read_rules(&rules, line) ? check_call(line, &rules) : report_files(files);
    exit = exit ? exit : inputs_parse(&inputs, files, line->operands, line->operand_count, false);
    if (exit)
        return exit;
    Mapping mapping = {files, &rules, .most = USUAL_MAX_TENSORS, .options = RST_OPTIONS_INIT};
    mapping.options.threads = line->threads;
    AtomicFile **outputs = ARENA_NEW(&files->arena, AtomicFile *, rules.part_count);
    if (!outputs || !find_outputs(outputs, files, line) || !open_inputs(&mapping, inputs) ||
        !mapping_apply(&mapping))
        return report_error(&files->error, mapping.blamed);

    OutputFiles output_files = {files, .shard_size = line->shard_size, .metadata = mapping.metadata,
                                .axes = line->axes};
    for (int i = 0; i < rules.part_count; i++)
        if (!add_output_files(&output_files, outputs[i], i, &mapping, line))
            return report_files(files);
    exit = write_output_files(line, &output_files,
                              (OutputPlanner){.plan = mapping_plan, .context = &mapping});
    if (!exit && line->dry_run)
        print_output_files(&output_files, &mapping);
    return exit;
}
