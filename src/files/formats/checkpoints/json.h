/* Reading JSON with jansson. */
#pragma once

#include <jansson.h>

#include "files/archive.h"

/* As in the safetensors package. */
enum { LONGEST_JSON = 100000000 };

/* Parses a part of the archive's file, which must be an object, and calls `use` with it. The values
 * last only for that call. */
bool json_read(Archive *archive, int64_t offset, int64_t size, bool (*use)(Archive *, json_t *));

/* Keeps the members of an object as the archive's metadata. */
bool json_read_metadata(Archive *archive, json_t *object);
