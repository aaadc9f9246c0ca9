/* Sorting in place. The C library's qsort may call malloc, behind the caller's allocator. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Gives a small number: negative, zero or positive. */
typedef int Comparison(const void *a, const void *b, const void *context);

/* `size` is a multiple of a pointer's. */
void sort(void *items, int64_t count, size_t size, Comparison *compare, const void *context);
