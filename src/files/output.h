/* An output file that appears whole or not at all. Its bytes go to a temporary file in the same
 * folder, which then takes its name. Devices, pipes and "-" cannot be replaced, so they are written
 * through. The functions are called in the order in which they stand here. */
#pragma once

#include "files/failure.h"

typedef struct {
    const char *path; /* as the user gave it */
    char *target;     /* the absolute path to replace, past any links; NULL to write through */
    char *temporary;  /* the name that the new file has meanwhile, if any */
    int stream;       /* the open file that the path stands for, or -1 */
    int file;
} Output;

/* Checks the path, and changes nothing. The caller closes the output, whether this fails or not. */
bool output_find(Output *output, const char *path, rst_error *error);

/* Whether it would replace the very file that another output's stream writes to. */
bool output_replaces(const Output *output, const Output *stream);

bool output_begin(Output *output, rst_error *error);
bool output_write(Output *output, const void *bytes, size_t size, rst_error *error);

bool output_sync(Output *output, rst_error *error);

/* After this, only a rename is left to fail; but a kill may leave the temporary file behind. */
bool output_finish(Output *output, rst_error *error);

bool output_publish(Output *output, rst_error *error);

/* Removes what was not published. */
void output_close(Output *output);
