/* The boxes of the inputs that a job reads. They are found while it is lowered, and its regions
 * then read those in place of the inputs: each as a buffer of its own, numbered as they are here.
 */
#pragma once

#include "lower/lower.h"
#include "stream/storage.h"

typedef struct {
    int input;
    int64_t *start, *extent, *strides;
    int64_t offset; /* in the memory that all share */
} InputBox;

typedef struct {
    InputReader reader; /* for the job */
    const Storage *inputs;
    InputBox *items;
    int count;
    int64_t bytes; /* of that memory; INT64_MAX if it overflows */
    double cost;   /* of reading all */
} InputBoxes;

InputBoxes input_boxes_new(const Storage *inputs, const int64_t *const *indices);
