#include "files/map/mapping.h"

#include <stdlib.h>
#include <string.h>

#include "files/numbering.h"

static bool add_inputs(Mapping *mapping) {
    MappedTensor *last = &mapping->catalog.head;
    for (int input = 0; input < mapping->input_count; input++) {
        const Archive *archive = mapping->inputs[input];
        const char *file = path_name(archive->source->path), *dot = strrchr(file, '.');
        int stem = (int)(dot ? (size_t)(dot - file) : strlen(file));
        for (int64_t i = 0; last && i < archive->count; i++) {
            Entry *entry = archive->entries[i];
            MappedTensor tensor = {
                entry->name ? entry->name : files_print(mapping->files, "%.*s", stem, file),
                entry_seen(entry), entry, .part = mapping->rules->last_merge ? input : WHOLE,
                .position = mapping->catalog.count};
            tensor.tensor.strides = NULL;
            last = catalog_add(&mapping->catalog, tensor, last, "the inputs");
        }
    }
    return last != NULL;
}

/* ---- Finding the tensors of a rule */

typedef struct {
    Match *items;
    int64_t count;
} MatchList;

/* Why a rule does not take a tensor whose name it matches; or NULL. */
static const char *objection(const Rule *rule, const MappedTensor *tensor) {
    if (!condition_holds(rule->condition, tensor->entry->foreign ? NULL : &tensor->tensor))
        return "does not meet the condition";
    if (rule->kind == RULE_SPLIT && tensor->part != WHOLE)
        return "has been split already";
    return rule->kind == RULE_MERGE && tensor->part == WHOLE ? "has been merged already" : NULL;
}

static bool refuse_unused(Mapping *mapping, const Rule *rule, const Pattern *pattern,
                          MatchList matches, const MappedTensor *passed_over) {
    if (passed_over)
        return file_refuse(mapping->files, rule->place,
                           "'%.120s' takes no tensor: '%.120s', for one, %s", pattern->text,
                           passed_over->name, objection(rule, passed_over));
    const MappedTensor *example =
        matches.count ? matches.items->tensor : catalog_next(&mapping->catalog.head);
    return file_refuse(mapping->files, rule->place,
                       "'%.120s' matches none of the %" PRId64 " tensors%s%.120s%s", pattern->text,
                       mapping->catalog.count + matches.count, example ? ", such as '" : "",
                       example ? example->name : "", example ? "'" : "");
}

/* They leave the catalog at once, so a name is for the first pattern that matches it. */
static bool take_matches(Mapping *mapping, const Rule *rule, int source, MatchList *matches) {
    Arena *arena = &mapping->files->arena;
    const Pattern *pattern = &rule->sources[source];
    const MappedTensor *passed_over = NULL;
    int64_t before = matches->count;
    for (const Candidate *candidate = catalog_candidates(&mapping->catalog, pattern); candidate;
         candidate = candidate->next) {
        Capture captures[MAX_STARS];
        if (!pattern_match(pattern, candidate->tensor->name, captures))
            continue;
        if (objection(rule, candidate->tensor)) {
            passed_over = candidate->tensor;
            continue;
        }
        const Capture *kept = arena_copy(arena, captures, pattern->stars, sizeof(Capture));
        if (!kept ||
            !(matches->items = arena_grow(arena, matches->items, matches->count, sizeof(Match))))
            return false;
        matches->items[matches->count++] = (Match){candidate->tensor, rule, source, kept};
        catalog_remove(&mapping->catalog, candidate->tensor);
    }
    return !mapping->files->error.status &&
           (matches->count > before || rule->is_optional ||
            refuse_unused(mapping, rule, pattern, *matches, passed_over));
}

/* ---- Dividing them among its uses */

static bool joins(const Rule *rule) {
    return rule->kind == RULE_MERGE || (rule->expression && !rule->is_for_each);
}

/* 0 for two that a rule joins. */
static int compare_uses(const Match *a, const Match *b) {
    if (a->rule->kind == RULE_MERGE)
        return strcmp(a->tensor->name, b->tensor->name);
    int order = compare64(a->tensor->part, b->tensor->part);
    for (int i = 0; i < a->rule->shared_stars && !order; i++) {
        order = compare64(a->captures[i].length, b->captures[i].length);
        order = order ? order
                      : memcmp(a->captures[i].at, b->captures[i].at, (size_t)a->captures[i].length);
    }
    return order;
}

static int compare_matches(const void *a, const void *b) {
    const Match *first = a, *second = b;
    int order = joins(first->rule) ? compare_uses(first, second)
                                   : compare64(first->tensor->position, second->tensor->position);
    order = order ? order : compare64(first->tensor->part, second->tensor->part);
    order = order ? order : compare64(first->source, second->source);
    return order ? order : compare_naturally(first->tensor->name, second->tensor->name);
}

static bool has_all_parts(const Mapping *mapping, const Match *matches, int64_t count) {
    int missing = 0;
    while (missing < count && matches[missing].tensor->part == missing)
        missing++;
    return missing == mapping->input_count ||
           file_refuse(mapping->files, matches->rule->place,
                       "'%.120s' is in %.120s, but not in %.120s", matches->tensor->name,
                       mapping->inputs[matches->tensor->part]->source->path,
                       mapping->inputs[missing]->source->path);
}

static bool drop(Mapping *mapping, const MappedTensor *tensor) {
    Archive *archive = tensor->entry->archive;
    if (tensor->entry->foreign && archive->unlisted_bytes) {
        file_warn(mapping->files, archive->source->path,
                  "%s of tensors lie within what counts as no tensor, and are dropped with it; "
                  "restride info lists those objects",
                  bytes_text(archive->unlisted_bytes).text);
        archive->unlisted_bytes = 0;
    }
    const char **names =
        arena_grow(&mapping->files->arena, mapping->dropped, mapping->dropped_count, sizeof *names);
    if (names)
        (mapping->dropped = names)[mapping->dropped_count++] = tensor->name;
    return names != NULL;
}

static bool apply_use(Mapping *mapping, const Match *match, int64_t count) {
    const Rule *rule = match->rule;
    if (rule->kind == RULE_DROP)
        return drop(mapping, match->tensor);
    if (rule->expression)
        return (rule->kind != RULE_MERGE || has_all_parts(mapping, match, count)) &&
               mapping_compute(mapping, match, count);
    MappedTensor renamed = *match->tensor;
    renamed.name = pattern_fill(mapping->files, &rule->targets[match->source], match->captures);
    return catalog_add(&mapping->catalog, renamed, match->tensor, rule->place);
}

static bool apply_rule(Mapping *mapping, const Rule *rule) {
    if (rule->kind == RULE_SET_METADATA || rule->kind == RULE_DROP_METADATA)
        return mapping_edit_metadata(mapping, rule);
    MatchList matches = {0};
    for (int i = 0; i < rule->source_count; i++)
        if (!take_matches(mapping, rule, i, &matches))
            return false;
    if (matches.count)
        qsort(matches.items, (size_t)matches.count, sizeof(Match), compare_matches);
    for (int64_t first = 0, end = 1; first < matches.count; first = end++) {
        while (joins(rule) && end < matches.count &&
               !compare_uses(&matches.items[first], &matches.items[end]))
            end++;
        if (!apply_use(mapping, &matches.items[first], end - first))
            return false;
    }
    return rule != mapping->rules->last_merge || mapping_drop_copies(mapping);
}

bool mapping_apply(Mapping *mapping) {
    Catalog *catalog = &mapping->catalog;
    if (mapping->rules->last_merge && mapping->input_count == 1)
        file_warn(mapping->files, mapping->inputs[0]->source->path,
                  "is the only input, so there is nothing to merge it with");
    bool ok = catalog_init(catalog, mapping->rules) && add_inputs(mapping);
    for (const Rule *rule = mapping->rules->first; ok && rule; rule = rule->next)
        ok = apply_rule(mapping, rule);
    if (!ok ||
        !(mapping->tensors = ARENA_NEW(&mapping->files->arena, MappedTensor *, catalog->count)))
        return false;
    for (MappedTensor *tensor = &catalog->head; (tensor = catalog_next(tensor));)
        mapping->tensors[mapping->count++] = tensor;
    return true;
}
