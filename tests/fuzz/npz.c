/* The data is tried as an archive, and as a member of one. */
#include "container.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    try_archive(data, size, &formats[NPZ]);
    if (size <= LONGEST_CONTENT)
        try_zipped((Content[]){{"a.npy", data, size, 0}, {"b", data, size / 2, 0}}, 2,
                   &formats[NPZ]);
    return 0;
}
