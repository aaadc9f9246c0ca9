/* restride map */
#include <stdio.h>
#include <string.h>

#include "files/map/mapping.h"
#include "input.h"

enum { MOST_LISTED = 4 };

static bool read_rules(Rules *rules, const CommandLine *line) {
    for (const RuleOption *option = line->rules; option < line->rules + line->rule_count;
         option++) {
        const Rule *last = rules->last;
        const char *text = option->is_file ? source_text(rules->files, option->text) : option->text;
        if (!text || !(option->is_file ? rules_add_lines(rules, text, option->text)
                                       : rules_add(rules, text)))
            return false;
        if (rules->last == last)
            return file_refuse(rules->files, option->text, "has no rules");
    }
    return true;
}

static bool add_inputs(Mapping *mapping, Inputs inputs, const Output *output) {
    FileStatus old;
    bool replaces = output->target && os_status(output->target, &old);
    for (int i = 0; i < inputs.count; i++) {
        const Archive *archive = input_list(mapping->files, &inputs.items[i]);
        if (!archive || !mapping_add(mapping, archive))
            return false;
        if (inputs.items[i].pick && replaces && source_is(archive->source, &old))
            return file_refuse(mapping->files, output->path,
                               "would lose the tensors that are not picked; give the whole file");
    }
    archives_check_sets(mapping->files);
    return true;
}

/* An archive stays what it is, unless the output says otherwise. */
static const Format *choose_format(const CommandLine *line, const Output *output,
                                   const Mapping *mapping) {
    const Format *named =
        line->format ? line->format : format_of_path(output->path, strlen(output->path));
    if (named)
        return named;
    const Format *first = mapping->count ? mapping->tensors[0]->entry->archive->format : NULL;
    return first && first->has_names ? first : &formats[NPZ];
}

static bool add_products(Products *products, Output *output, const Mapping *mapping,
                         const CommandLine *line) {
    const Format *format = choose_format(line, output, mapping);
    Item *items = ARENA_NEW(&mapping->files->arena, Item, mapping->count);
    for (int64_t i = 0; items && i < mapping->count; i++) {
        const Tensor *tensor = mapping->tensors[i];
        items[i] = (Item){tensor->name,
                          tensor->tensor,
                          i,
                          tensor->entry,
                          .is_compressed = line->compress || (tensor->entry->is_compressed &&
                                                              format == &formats[NPZ]),
                          .colours = tensor_colours(tensor)};
    }
    return items && products_add(products, output, format, items, mapping->count);
}

/* The tensors of the input that it is made from, with the rules on the way. */
/* NOLINTNEXTLINE(misc-no-recursion): the depth of uses is bounded */
static void print_origin(const Tensor *tensor, int *room) {
    const Use *use = tensor->use;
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

static void print_item(const Mapping *mapping, const Item *item) {
    const Tensor *tensor = mapping->tensors[item->origin];
    printf("  ");
    print_name(item->name);
    printf(": ");
    print_tensor(mapping->files, &tensor->tensor);
    bool is_copy =
        !tensor->use && (!tensor->entry->name || !strcmp(tensor->entry->name, item->name));
    printf(is_copy ? ", copied" : tensor->use ? ", from " : ", renamed from ");
    if (!is_copy)
        print_origin(tensor, &(int){MOST_LISTED});
    printf("\n");
}

static void print_products(const Products *products, const Mapping *mapping) {
    for (const Product *product = products->first; product; product = product->next) {
        int64_t bytes = product->header_size;
        for (int64_t i = 0; i < product->count; i++)
            bytes += product->items[i].bytes;
        printf("would write ");
        print_name(product->output->path);
        printf(": %s, %s\n", product->format->title, bytes_text(bytes).text);
        for (int64_t i = 0; i < product->count; i++)
            print_item(mapping, &product->items[i]);
    }
    for (int64_t i = 0; i < mapping->dropped_count; i++) {
        printf("would drop ");
        print_name(mapping->dropped[i]);
        printf("\n");
    }
}

Exit command_map(const CommandLine *line, Files *files) {
    if (!line->operand_count || line->output_count > 1 || (!line->output_count && !line->dry_run))
        return report(EXIT_WRONG_CALL,
                      "map needs its files and one -o, as in in.npz -r '*.weight: x.T' -o out.npz");
    if (line->output_count && output_name(line, *line->outputs))
        return report(EXIT_WRONG_CALL, "%s: map names tensors by its rules, not after the output",
                      *line->outputs);
    Inputs inputs;
    Exit exit = inputs_parse(&inputs, files, line->operands, line->operand_count, false);
    if (exit)
        return exit;
    Rules rules = {.files = files};
    Mapping mapping = {.files = files, .most = USUAL_MOST_TENSORS, .options = RST_OPTIONS_INIT};
    mapping.options.threads = line->threads;
    Output *output = read_rules(&rules, line)
                         ? output_find(files, line->output_count ? *line->outputs : "-")
                         : NULL;
    if (!output || !add_inputs(&mapping, inputs, output) || !mapping_apply(&mapping, &rules))
        return report_error(&files->error, mapping.blamed);

    Products products = {.files = files, .shard_size = line->shard_size};
    if (!add_products(&products, output, &mapping, line))
        return report_files(files);
    exit = write_products(line, &products, (Recipe){.plan = mapping_plan, .context = &mapping});
    if (!exit && line->dry_run)
        print_products(&products, &mapping);
    return exit;
}
