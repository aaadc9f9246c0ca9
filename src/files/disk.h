/* Calls of the operating system, retried until they are done. Those that take no Files set errno.
 */
#pragma once

#include "files/files.h"

/* An offset that stands for the file's own position, as a pipe needs. */
enum { IN_TURN = -1 };

/* Returns how many bytes there were before the end of the file, or -1. */
int64_t disk_read(int file, int64_t offset, void *bytes, int64_t size);

bool disk_write(int file, int64_t offset, const void *bytes, int64_t size);

/* A new file without a name, which vanishes however the process ends; or -1. */
int disk_create_unnamed(const char *folder, mode_t mode);

/* Counts `bytes` against the space that the folder's file system had when it was first asked, and
 * fails if that is not enough. A negative number gives bytes back. */
bool disk_claim(Files *files, const char *folder, int64_t bytes, const char *what);
