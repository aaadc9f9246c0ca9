/* The bytes of an input file. */
#pragma once

#include "files/failure.h"

typedef struct {
    const uint8_t *bytes;
    size_t size;
    bool mapped;
} Contents;

/* Maps a large file, and reads a small one or a pipe. "-" is the standard input. Fails if there are
 * more than `limit` bytes. The caller closes the contents, whether this fails or not. */
bool contents_open(Contents *contents, const char *path, size_t limit, rst_error *error);

void contents_close(Contents *contents);
