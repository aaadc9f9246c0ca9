/* Structs of options, which start with their own size so that they can grow. */
#pragma once

#include "base/error.h"

/* Copies `given`, unless it is NULL, over the defaults in `ours`. A program built against an older
 * header lacks the last fields. One built against a later header works too, as long as it sets
 * nothing that we do not know. */
bool sized_read(void *ours, const void *given, size_t first_size, const char *initialiser,
                rst_error *error);
