/* Reading many runs from the disk at once, past the system's cache. Filling that with scattered
 * pages takes longer than the disk does, and a file that is larger than memory gains nothing by it.
 * Only Linux has this, and not for every file. */
#pragma once

#include "base/layouts/runs.h"
#include "files/files.h"

/* Shorter runs share too much of their first and last blocks with their neighbours. */
enum { SHORTEST_DIRECT = 8 << 10 };

/* Puts the runs of an open file one after the other. If it cannot, for whatever reason, it sets no
 * error and never tries again: ordinary reads will either work or find the cause. */
bool direct_read(Files *files, int file, Runs runs, uint8_t *bytes);

void direct_close(Files *files);
