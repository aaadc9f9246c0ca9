#include "files/map/mapping.h"

#include <stdlib.h>
#include <string.h>

#include "files/numbering.h"

enum { DEEPEST = 200, MOST_TOGETHER = 4096 };

typedef struct {
    Tensor **items;
    int64_t count;
} List;

static bool list_add(Files *files, List *list, Tensor *tensor) {
    Tensor **items =
        tensor ? arena_grow(&files->arena, list->items, list->count, sizeof(Tensor *)) : NULL;
    if (items)
        (list->items = items)[list->count++] = tensor;
    return items != NULL;
}

static Tensor *tensor_new(Files *files, Tensor model) {
    return model.name ? arena_copy(&files->arena, &model, 1, sizeof model) : NULL;
}

bool mapping_add(Mapping *mapping, const Archive *archive) {
    Files *files = mapping->files;
    const char *file = path_name(archive->source->path), *dot = strrchr(file, '.');
    List list = {mapping->tensors, mapping->count};
    for (int64_t i = 0; i < archive->count; i++) {
        Entry *entry = archive->entries[i];
        Tensor tensor = {entry->name, entry->tensor, entry, NULL, 0, list.count};
        tensor.name = entry->name
                          ? entry->name
                          : files_print(files, "%.*s",
                                        (int)(dot ? (size_t)(dot - file) : strlen(file)), file);
        tensor.tensor.dtype =
            entry->turns_native ? type_native(tensor.tensor.dtype) : tensor.tensor.dtype;
        tensor.tensor.strides = NULL;
        if (!list_add(files, &list, tensor_new(files, tensor)))
            return false;
    }
    mapping->tensors = list.items;
    mapping->count = list.count;
    return true;
}

/* ---- Graphs */

typedef struct {
    Mapping *mapping;
    rst_graph *graph;
    bool is_trial; /* it stops at the inputs of one use, whose types and shapes are known */
    Entry **inputs;
    int64_t input_count;
} Build;

static Build build_new(Mapping *mapping, bool is_trial) {
    mapping->builds++;
    return (Build){.mapping = mapping, .graph = rst_graph_new(NULL), .is_trial = is_trial};
}

static rst_value build_tensor(Build *build, const Tensor *tensor);

/* NOLINTBEGIN(misc-no-recursion): DEEPEST bounds it */
static bool build_use(Build *build, Use *use) {
    if (use->build == build->mapping->builds)
        return true;
    rst_named_value *values = calloc((size_t)use->input_count, sizeof *values);
    for (int i = 0; values && i < use->input_count; i++)
        values[i] = (rst_named_value){use->names[i], build_tensor(build, use->inputs[i])};
    if (!values)
        return files_out_of_memory(build->mapping->files);
    use->build = build->mapping->builds;
    use->results = rst_parse_with(build->graph, use->rule->expression, values, use->input_count);
    free(values);
    return !build->mapping->files->error.status;
}

static rst_value build_tensor(Build *build, const Tensor *tensor) {
    const rst_tensor *type = &tensor->tensor;
    if (build->is_trial)
        return rst_input(build->graph, NULL, type->dtype, (rst_dims){type->shape, type->rank});
    if (tensor->use) /* the cast makes a number of Python's an array */
        return build_use(build, tensor->use) && !rst_graph_status(build->graph, NULL)
                   ? rst_astype(tensor->use->results.values[tensor->output], type->dtype)
                   : NULL;
    Entry **inputs = arena_grow(&build->mapping->files->arena, build->inputs, build->input_count,
                                sizeof(Entry *));
    if (!inputs)
        return NULL;
    (build->inputs = inputs)[build->input_count++] = tensor->entry;
    return entry_input(tensor->entry, build->graph, NULL);
}
/* NOLINTEND(misc-no-recursion) */

bool mapping_plan(void *context, Item *const *items, int64_t count, Task *task) {
    Mapping *mapping = context;
    Files *files = mapping->files;
    const Entry *entry = mapping->tensors[items[0]->origin]->entry;
    int64_t taken = 1; /* those that come from one tensor read it together */
    while (taken < min64(count, MOST_TOGETHER) &&
           mapping->tensors[items[taken]->origin]->entry == entry)
        taken++;
    rst_value *values = ARENA_NEW(&files->arena, rst_value, taken);
    Build build = build_new(mapping, false);
    for (int64_t i = 0; values && i < taken; i++)
        values[i] = build_tensor(&build, mapping->tensors[items[i]->origin]);
    bool done =
        !files->error.status && !rst_graph_status(build.graph, &files->error) &&
        task_init(task, build.inputs, build.input_count, values, items, taken, mapping->options);
    rst_graph_free(build.graph);
    return done;
}

/* ---- One rule */

typedef struct {
    Tensor *tensor;
    const Rule *rule;
    int source;
    const Capture *captures;
} Match;

static int compare_keys(const Match *a, const Match *b) {
    int order = 0;
    for (int i = 0; i < a->rule->shared_stars && !order; i++) {
        order = compare64(a->captures[i].length, b->captures[i].length);
        order = order ? order
                      : memcmp(a->captures[i].at, b->captures[i].at, (size_t)a->captures[i].length);
    }
    return order;
}

static int compare_matches(const void *a, const void *b) {
    const Match *first = a, *second = b;
    int order = compare_keys(first, second);
    order = order ? order : compare64(first->source, second->source);
    return order ? order : compare_naturally(first->tensor->name, second->tensor->name);
}

/* What no pattern matches goes to `rest`. A name is for the first pattern that matches it. */
static Match *find_matches(Mapping *mapping, const Rule *rule, int64_t *count, List *rest) {
    Files *files = mapping->files;
    Match *matches = NULL;
    bool *is_used = ARENA_NEW(&files->arena, bool, rule->source_count);
    for (int64_t i = 0; is_used && i < mapping->count; i++) {
        Tensor *tensor = mapping->tensors[i];
        Capture captures[MOST_STARS];
        int source = 0;
        while (source < rule->source_count &&
               !pattern_match(&rule->sources[source], tensor->name, captures))
            source++;
        if (source == rule->source_count) {
            rest->items[rest->count++] = tensor;
            continue;
        }
        is_used[source] = true;
        const Capture *kept =
            arena_copy(&files->arena, captures, rule->sources[source].stars, sizeof(Capture));
        if (!kept || !(matches = arena_grow(&files->arena, matches, *count, sizeof(Match))))
            return NULL;
        matches[(*count)++] = (Match){tensor, rule, source, kept};
    }
    for (int i = 0; is_used && i < rule->source_count; i++)
        if (!is_used[i])
            return file_refuse(
                       files, rule->place,
                       "'%.120s' matches none of the %" PRId64 " tensors%s%.120s%s",
                       rule->sources[i].text, mapping->count, mapping->count ? ", such as '" : "",
                       mapping->count ? mapping->tensors[0]->name : "", mapping->count ? "'" : ""),
                   NULL;
    return matches;
}

static Use *use_new(Files *files, const Match *matches, int count) {
    const Rule *rule = matches->rule;
    Use use = {.rule = rule,
               .inputs = ARENA_NEW(&files->arena, Tensor *, count),
               .names = ARENA_NEW(&files->arena, const char *, count),
               .input_count = count};
    if (!use.inputs || !use.names)
        return NULL;
    int found = 0;
    for (int i = 0; i < count; i++) {
        const Pattern *source = &rule->sources[matches[i].source];
        Tensor *input = use.inputs[i] = matches[i].tensor;
        found += matches[i].source == found;
        use.depth = (int)max64(use.depth, input->use ? input->use->depth + 1 : 1);
        use.colours = colours_merge(files, use.colours, tensor_colours(input));
        use.names[i] = !rule->is_for_each && source->stars > rule->shared_stars
                           ? files_print(files, "%s[]", source->name)
                           : source->name;
        if (!use.names[i] || !entry_is_tensor(input->entry))
            return NULL;
    }
    if (!rule->is_for_each && found < rule->source_count)
        file_refuse(files, rule->place, "there is '%.120s', but nothing to go with it for '%.120s'",
                    matches->tensor->name, rule->sources[found].text);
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

static bool add_results(Mapping *mapping, Use *use, const Match *first, List *list) {
    Files *files = mapping->files;
    const Rule *rule = use->rule;
    bool is_numbered = !rule->is_for_each && rule->targets->stars > rule->shared_stars;
    int count = use->results.count, names = rule->is_for_each ? 1 : rule->target_count;
    if (!is_numbered && count != names)
        return file_refuse(files, rule->place,
                           "gives %d output%s for '%.120s', but has %d name%s; put them after ->",
                           count, plural(count), first->tensor->name, names, plural(names));
    if (count > 1 && list->count + count > mapping->most)
        return file_refuse(files, rule->place,
                           "splitting '%.120s' in %d would make more than %" PRId64 " tensors",
                           first->tensor->name, count, mapping->most);
    Capture captures[MOST_STARS];
    memcpy(captures, first->captures, (size_t)rule->shared_stars * sizeof(Capture));
    for (int i = 0; i < count; i++) {
        Phrase number = phrase("%d", i);
        captures[rule->shared_stars] = (Capture){number.text, (int)strlen(number.text)};
        Tensor tensor = {rule->is_for_each
                             ? first->tensor->name
                             : pattern_fill(files, &rule->targets[is_numbered ? 0 : i], captures),
                         rst_value_tensor(use->results.values[i]),
                         first->tensor->entry,
                         use,
                         i,
                         first->tensor->position};
        tensor.tensor.shape =
            arena_copy(&files->arena, tensor.tensor.shape, tensor.tensor.rank, sizeof(int64_t));
        if (!tensor.tensor.shape || !list_add(files, list, tensor_new(files, tensor)))
            return false;
    }
    return true;
}

static bool compute(Mapping *mapping, const Match *matches, int64_t count, List *list) {
    Files *files = mapping->files;
    Use *use = use_new(files, matches, (int)min64(count, RST_MAX_TENSORS + 1));
    if (!use)
        return false;
    Build build = build_new(mapping, true);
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
    done = done && !files->error.status && add_results(mapping, use, matches, list) &&
           check_lists(files, matches, count);
    rst_graph_free(build.graph);
    return done;
}

static bool drop(Mapping *mapping, const Tensor *tensor) {
    const char **names =
        arena_grow(&mapping->files->arena, mapping->dropped, mapping->dropped_count, sizeof *names);
    if (names)
        (mapping->dropped = names)[mapping->dropped_count++] = tensor->name;
    return names != NULL;
}

static int compare_names(const void *a, const void *b) {
    return strcmp((*(Tensor *const *)a)->name, (*(Tensor *const *)b)->name);
}

static int compare_positions(const void *a, const void *b) {
    const Tensor *first = *(Tensor *const *)a, *second = *(Tensor *const *)b;
    int order = compare64(first->position, second->position);
    return order ? order : compare64(first->output, second->output);
}

/* Refuses two with one name, and puts results where their first inputs were. */
static bool settle(Mapping *mapping, const char *place) {
    Tensor **tensors = mapping->tensors;
    if (!mapping->count)
        return true;
    qsort(tensors, (size_t)mapping->count, sizeof(Tensor *), compare_names);
    for (int64_t i = 1; i < mapping->count; i++)
        if (!compare_names(&tensors[i - 1], &tensors[i]))
            return file_refuse(mapping->files, place, "two tensors would be named '%.120s'",
                               tensors[i]->name);
    qsort(tensors, (size_t)mapping->count, sizeof(Tensor *), compare_positions);
    for (int64_t i = 0; i < mapping->count; i++)
        tensors[i]->position = i;
    return true;
}

static bool apply_rule(Mapping *mapping, const Rule *rule) {
    Files *files = mapping->files;
    List list = {mapping->tensors, 0};
    int64_t count = 0;
    Match *matches = find_matches(mapping, rule, &count, &list);
    if (!matches)
        return false;
    bool joins = rule->expression && !rule->is_for_each;
    if (joins)
        qsort(matches, (size_t)count, sizeof(Match), compare_matches);
    for (const Match *match = matches, *end; match < matches + count; match = end) {
        for (end = match + 1; joins && end < matches + count && !compare_keys(match, end);)
            end++;
        Tensor renamed = *match->tensor;
        if (rule->targets && !rule->expression)
            renamed.name = pattern_fill(files, &rule->targets[match->source], match->captures);
        if (!(rule->expression ? compute(mapping, match, end - match, &list)
              : rule->targets  ? list_add(files, &list, tensor_new(files, renamed))
                               : drop(mapping, match->tensor)))
            return false;
    }
    mapping->tensors = list.items;
    mapping->count = list.count;
    return settle(mapping, rule->place);
}

bool mapping_apply(Mapping *mapping, const Rules *rules) {
    bool ok = settle(mapping, "the inputs");
    for (const Rule *rule = rules->first; ok && rule; rule = rule->next)
        ok = apply_rule(mapping, rule);
    return ok;
}
