#include "cpu/copy.h"

#include <string.h>

int64_t copy_destination_run(const Copy *copy, int64_t width) {
    int64_t bytes = width;
    for (int i = 0; i < copy->rank && copy->dims[i].stride[DST] == bytes; i++)
        bytes *= copy->dims[i].count;
    return bytes;
}

bool copies_have_same_strides(const Copy *a, const Copy *b) {
    return a->rank == b->rank && memcmp(a->dims, b->dims, (size_t)a->rank * sizeof(Dim)) == 0;
}

bool copies_read_together(const Copy *a, const Copy *b) {
    bool together = a->buffer[SRC] == b->buffer[SRC] &&
                    abs64(a->offset[SRC] - b->offset[SRC]) < abs64(a->dims->stride[SRC]);
    for (int i = 0; together && i < a->rank; i++)
        together = a->dims[i].stride[SRC] == b->dims[i].stride[SRC];
    return together;
}
