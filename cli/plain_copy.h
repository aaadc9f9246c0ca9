/* The yardstick for every benchmark. It shares no code with the library that it measures. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Copies by memcpy, or by streaming stores where the CPU has them, in equal parts on `threads`
 * threads. One thread at a time may call this. */
__attribute__((visibility("default"))) void plain_copy(void *dst, const void *src, size_t size,
                                                       bool streaming, int threads);
