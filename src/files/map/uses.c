/* One use of a rule's expression: checking what it is given, and naming what it gives. */
#include <string.h>

#include "files/map/build.h"
#include "files/numbering.h"

enum { DEEPEST = 200 };

static RuleUse *use_new(const Mapping *mapping, const Match *matches, int count) {
    Files *files = mapping->files;
    bool has_parts = mapping->rules->splits || mapping->rules->last_merge;
    const Rule *rule = matches->rule;
    RuleUse use = {.rule = rule,
                   .inputs = ARENA_NEW(&files->arena, MappedTensor *, count),
                   .names = ARENA_NEW(&files->arena, const char *, count),
                   .input_count = count};
    if (!use.inputs || !use.names)
        return NULL;
    int found = 0;
    for (int i = 0; i < count; i++) {
        const Pattern *source = &rule->sources[matches[i].source];
        MappedTensor *input = use.inputs[i] = matches[i].tensor;
        found += matches[i].source == found;
        use.depth = (int)max64(use.depth, input->use ? input->use->depth + 1 : 1);
        use.colours = colours_merge(files, use.colours, tensor_colours(input));
        const char *name = rule->is_for_each ? rule->sources->name : source->name;
        bool is_list =
            rule->is_for_each ? rule->kind == RULE_MERGE : source->stars > rule->shared_stars;
        use.names[i] = is_list ? files_print(files, "%s[]", name) : name;
        if (!use.names[i] || !entry_is_tensor(input->entry))
            return NULL;
    }
    if (!rule->is_for_each && found < rule->source_count)
        file_refuse(files, rule->place,
                    "there is '%.120s', but nothing to go with it for '%.120s'%s",
                    matches->tensor->name, rule->sources[found].text,
                    has_parts ? "; tensors join only if all or none of them are in parts" : "");
    if (use.depth > DEEPEST)
        file_refuse(files, rule->place, "more than %d rules work on '%.120s'", DEEPEST,
                    matches->tensor->name);
    return files->error.status ? NULL : arena_copy(&files->arena, &use, 1, sizeof use);
}

/* The number in the text that the first star of a list took, or NULL. */
static const char *first_number(const Match *match) {
    Capture capture = match->captures[match->rule->shared_stars];
    int letters = (int)strcspn(capture.at, "0123456789");
    return letters < capture.length ? capture.at + letters : NULL;
}

/* The matches of one use, in which those of each list are together. */
static bool check_lists(Files *files, const Match *matches, int64_t count) {
    const Rule *rule = matches->rule;
    NameList previous = {0};
    for (int64_t first = 0, end = 0; !rule->is_for_each && first < count; first = end) {
        while (end < count && matches[end].source == matches[first].source)
            end++;
        if (rule->sources[matches[first].source].stars == rule->shared_stars)
            continue;
        NameList list = {rule->place, ARENA_NEW(&files->arena, const char *, end - first),
                         end - first};
        if (!list.names)
            return false;
        for (int64_t i = first; i < end; i++)
            list.names[i - first] = matches[i].tensor->name;
        numbering_check_tensors(files, list, first_number(&matches[first]));
        numbering_check_pair(files, previous, list);
        previous = list;
    }
    return true;
}

static bool check_results(const Mapping *mapping, const RuleUse *use, const char *name,
                          bool is_numbered) {
    const Rule *rule = use->rule;
    int count = use->results.count, parts = mapping->rules->part_count;
    int names = rule->is_for_each ? 1 : rule->target_count;
    if (rule->kind == RULE_SPLIT && count != parts)
        return file_refuse(mapping->files, rule->place,
                           "gives %d part%s of '%.120s', but -o names %d files", count,
                           plural(count), name, parts);
    if (rule->kind != RULE_SPLIT && !is_numbered && count != names)
        return file_refuse(mapping->files, rule->place,
                           "gives %d output%s for '%.120s', but has %d name%s%s", count,
                           plural(count), name, names, plural(names),
                           rule->kind == RULE_CHANGE ? "; put them after ->" : "");
    return count < 2 || mapping->catalog.count + count <= mapping->most ||
           file_refuse(mapping->files, rule->place,
                       "splitting '%.120s' in %d would make more than %" PRId64 " tensors", name,
                       count, mapping->most);
}

/* They take the place of the first input. */
static bool add_results(Mapping *mapping, RuleUse *use, const Match *first) {
    Files *files = mapping->files;
    const Rule *rule = use->rule;
    bool is_numbered = !rule->is_for_each && rule->targets->stars > rule->shared_stars;
    MappedTensor *last =
        check_results(mapping, use, first->tensor->name, is_numbered) ? first->tensor : NULL;
    Capture captures[MAX_STARS];
    memcpy(captures, first->captures, (size_t)rule->shared_stars * sizeof(Capture));
    for (int i = 0; last && i < use->results.count; i++) {
        Phrase number = phrase("%d", i);
        captures[rule->shared_stars] = (Capture){number.text, (int)strlen(number.text)};
        MappedTensor tensor = *first->tensor;
        if (!rule->is_for_each)
            tensor.name = pattern_fill(files, &rule->targets[is_numbered ? 0 : i], captures);
        tensor.tensor = rst_value_tensor(use->results.values[i]);
        tensor.tensor.shape =
            arena_copy(&files->arena, tensor.tensor.shape, tensor.tensor.rank, sizeof(int64_t));
        tensor.use = use;
        tensor.output = i;
        tensor.part = rule->kind == RULE_SPLIT ? i : rule->kind == RULE_MERGE ? WHOLE : tensor.part;
        last =
            tensor.tensor.shape ? catalog_add(&mapping->catalog, tensor, last, rule->place) : NULL;
    }
    return last != NULL;
}

bool mapping_compute(Mapping *mapping, const Match *matches, int64_t count) {
    Files *files = mapping->files;
    RuleUse *use = use_new(mapping, matches, (int)min64(count, RST_MAX_TENSORS + 1));
    if (!use)
        return false;
    MapGraph build = build_new(mapping, true);
    rst_error error;
    bool done = build_use(&build, use);
    if (done && rst_graph_status(build.graph, &error)) {
        types_name_in(files, &error);
        done = file_refuse(files, use->rule->place, "on '%.120s': %s", matches->tensor->name,
                           error.message);
        files->error.status = error.status;
        files->error.line = error.line;
        files->error.column = error.column;
        mapping->blamed = use->rule->expression;
    }
    use->colours = done ? colours_after(files, use->colours, use->results) : NULL;
    done = done && !files->error.status && add_results(mapping, use, matches) &&
           check_lists(files, matches, count);
    rst_graph_free(build.graph);
    return done;
}
