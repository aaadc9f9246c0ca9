/* Reading JSON with jansson, and the metadata that is kept in it. */
#pragma once

#include <jansson.h>

#include "files/product.h"

/* As in the safetensors package. */
enum { LONGEST_JSON = 100000000 };

/* Parses a part of the archive's file, which must be an object, and calls `use` with it. The values
 * last only for that call. */
bool json_read(Archive *archive, int64_t offset, int64_t size, bool (*use)(Archive *, json_t *));

/* Keeps the members of an object as the archive's metadata. Only for `use`. */
bool metadata_read(Archive *archive, json_t *object);

typedef struct {
    const Remark **remarks; /* sorted by key */
    int64_t count;
} Metadata;

/* That of the inputs in the same format; for a shard, of those that its items come from. The first
 * of a key wins. */
bool metadata_collect(Metadata *metadata, const Product *product);
