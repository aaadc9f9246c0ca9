/* Memory between two pages that cannot be read or written. */
#pragma once

#include <stddef.h>
#include <stdint.h>

size_t page_size(void);

/* `size` is whole pages. NULL on failure. */
uint8_t *map_area(size_t size);
void unmap_area(uint8_t *area, size_t size);
