/* The data is the pickle of a checkpoint with two storages. */
#include "container.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const uint8_t storage[96];
    Content contents[] = {{"m/data.pkl", data, size, 0},
                          {"m/data/0", storage, sizeof storage, 0},
                          {"m/data/1", storage, 0, 0},
                          {"m/version", "3", 1, 0}};
    if (size <= LONGEST_CONTENT)
        try_zipped(contents, COUNT_OF(contents), &formats[PYTORCH]);
    return 0;
}
