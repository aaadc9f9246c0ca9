/* The inputs of the command line: [NAME=]FILE[:TENSOR], [NAME=]FILE:TYPE:SHAPE[:OFFSET] or
 * [NAME=]TYPE:SHAPE. A FILE may be a pattern. */
#pragma once

#include "cli.h"

typedef struct {
    const char *operand;
    const char *name; /* in the expression; NULL if it has none of its own */
    bool is_item;     /* of a list, as each file of a pattern is */
    const char *path; /* NULL if only a type and a shape were given */
    const char *pick; /* the name of a tensor in it, or NULL */
    rst_tensor given; /* the type and the shape, if they were */
    int64_t offset;   /* of raw data; -1 if not given */
} Input;

typedef struct {
    Input *items;
    int count;
} Inputs;

/* Reads the operands, but no file. */
Exit inputs_parse(Inputs *inputs, Files *files, const char *const *operands, int count,
                  bool have_names);

/* Warns where the numbers in the names of a list's files are not as one would expect. */
bool inputs_check_lists(Inputs inputs, Files *files);

/* The file of an input. One from which tensors are picked is opened only once. */
Archive *input_open(Files *files, const Input *input);

/* The file, narrowed to the tensor that the input picks, if it does. */
const Archive *input_list(Files *files, const Input *input);
