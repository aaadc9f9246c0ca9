/* The rules that set and drop metadata. */
#include "files/map/mapping.h"
#include "files/names.h"

static void write_string(Text *text, const void *string) {
    text_add_json(text, string);
}

static bool set_key(Mapping *mapping, const Rule *rule) {
    Metadata *metadata = &mapping->metadata;
    MetadataField field = {rule->key,
                           files_compose(mapping->files, write_string, rule->value, NULL)};
    if (!field.json || !(metadata->items = arena_grow(&mapping->files->arena, metadata->items,
                                                      metadata->count, sizeof field)))
        return false;
    metadata->items[metadata->count++] = field;
    return true;
}

/* Returns how many it dropped. */
static int64_t drop_keys(Metadata *metadata, const Pattern *pattern) {
    int64_t count = metadata->count;
    metadata->count = 0;
    for (int64_t i = 0; i < count; i++)
        if (!pattern_match(pattern, metadata->items[i].key, (Capture[MAX_STARS]){{0}}))
            metadata->items[metadata->count++] = metadata->items[i];
    return count - metadata->count;
}

bool mapping_edit_metadata(Mapping *mapping, const Rule *rule) {
    if (rule->kind == RULE_SET_METADATA)
        return set_key(mapping, rule);
    for (int i = 0; i < rule->source_count; i++) {
        int64_t dropped = drop_keys(&mapping->metadata, &rule->sources[i]);
        for (Archive *archive = mapping->files->archives; archive; archive = archive->next)
            dropped += drop_keys(&archive->metadata, &rule->sources[i]);
        if (!dropped && !rule->is_optional)
            return file_refuse(mapping->files, rule->place,
                               "'%.120s' matches no key of the metadata", rule->sources[i].text);
    }
    return true;
}
