/* An input from the command line: [NAME=]FILE or [NAME=]TYPE:SHAPE. */
#pragma once

#include "cli.h"
#include "files/npy.h"

typedef struct {
    char *name;
    const char *path; /* NULL if only a type and a shape were given */
    Contents contents;
    Npy npy;
    int64_t strides[RST_MAX_RANK];
} Input;

/* Reads the operand, but no file. The caller closes the input, whether this fails or not. */
Exit input_parse(Input *input, const char *operand);

Exit input_load(Input *input);

/* Its data is NULL if there is no file. */
rst_tensor input_tensor(const Input *input);

void input_close(Input *input);
