/* What the files for each POSIX system share. */
#pragma once

#include <stdint.h>

int64_t posix_cpus(void);

/* The least of the machine's memory and the process's limits. */
int64_t posix_memory(void);
