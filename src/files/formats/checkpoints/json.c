#include "files/formats/checkpoints/json.h"

#include <stdlib.h>

typedef struct {
    Source *source;
    int64_t position, end;
} JsonText;

static size_t read_text(void *bytes, size_t size, void *context) {
    JsonText *text = context;
    return (size_t)source_read_on(text->source, &text->position, bytes,
                                  (uint64_t)min64((int64_t)size, text->end - text->position));
}

bool json_read(Archive *archive, int64_t offset, int64_t size, bool (*use)(Archive *, json_t *)) {
    Files *files = archive->files;
    if (size > LONGEST_JSON)
        return file_fail(files, archive->source->path,
                         "has %" PRId64 " bytes of JSON, above the limit of %d", size,
                         LONGEST_JSON);
    json_error_t error;
    json_t *root =
        json_load_callback(read_text, &(JsonText){archive->source, offset, offset + size},
                           JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL, &error);
    if (!json_is_object(root))
        file_fail(files, archive->source->path, "its JSON is damaged at byte %d: %s",
                  error.position, root ? "it is no object" : error.text);
    bool done = !files->error.status && use(archive, root);
    json_decref(root);
    return done;
}

bool json_read_metadata(Archive *archive, json_t *object) {
    Files *files = archive->files;
    archive->metadata.items =
        ARENA_NEW(&files->arena, MetadataField, (int64_t)json_object_size(object));
    for (void *at = json_object_iter(object); at && !files->error.status;
         at = json_object_iter_next(object, at)) {
        char *json = json_dumps(json_object_iter_value(at), JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
        if (!json)
            return files_out_of_memory(files);
        archive->metadata.items[archive->metadata.count++] = (MetadataField){
            files_print(files, "%s", json_object_iter_key(at)), files_print(files, "%s", json)};
        free(json);
    }
    return !files->error.status;
}
