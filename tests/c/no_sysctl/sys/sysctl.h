/* For test_apple.c, which plays the system. */
#pragma once

#include <stddef.h>

int sysctlbyname(const char *name, void *value, size_t *size, const void *change,
                 size_t change_size);
