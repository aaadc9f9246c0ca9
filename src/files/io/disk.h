/* Whole reads and writes, and counting the space that they need. */
#pragma once

#include "files/files.h"

/* Returns how many bytes there were before the end of the file, or -1. */
int64_t disk_read(int file, int64_t offset, void *bytes, int64_t size);

bool disk_write(int file, int64_t offset, const void *bytes, int64_t size);

/* Counts `bytes` against the space that the folder's file system had when it was first asked, and
 * fails if that is not enough. A negative number gives bytes back. */
bool disk_claim(Files *files, const char *folder, int64_t bytes, const char *what);
