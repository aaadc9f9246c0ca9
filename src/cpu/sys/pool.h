/* The library's threads. */
#pragma once

#include "os/threads.h"

/* Calls `work` on this thread, and on up to `count` - 1 others that are free before that call
 * returns. So each call must go on until nothing is left to start. */
void pool_run(int count, void (*work)(void *argument), void *argument);
