/* The yardstick for every benchmark. With the library that it measures, it shares only the means
 * to start a thread and to ask for AVX2. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "restride.h"

/* Copies by memcpy, or by streaming stores where the CPU has them, in equal parts on `threads`
 * threads. One thread at a time may call this. */
RST_API void plain_copy(void *dst, const void *src, size_t size, bool streaming, int threads);
