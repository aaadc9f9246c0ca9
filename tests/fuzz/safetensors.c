#include <string.h>

#include "archive.h"

/* Few mutations would keep the length right. So the data is also tried with its last brace as the
 * end of the header. */

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    try_archive(data, size, &formats[SAFETENSORS]);
    const uint8_t *brace = size > 8 ? memrchr(data + 8, '}', size - 8) : NULL;
    uint8_t *mended = brace ? memcpy(malloc(size), data, size) : NULL;
    for (int i = 0; mended && i < 8; i++)
        mended[i] = (uint8_t)((uint64_t)(brace + 1 - data - 8) >> 8 * i);
    if (mended)
        try_archive(mended, size, &formats[SAFETENSORS]);
    free(mended);
    return 0;
}
