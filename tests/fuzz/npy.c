#include "archive.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    try_archive(data, size, &formats[NPY]);
    return 0;
}
