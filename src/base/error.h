/* Filling in an rst_error. Inside the library the pointer is never NULL. */
#pragma once

#include <inttypes.h>
#include <stdbool.h>

#include "base/macros.h"
#include "restride.h"

void error_set(rst_error *error, rst_status status, const char *format, ...) PRINTF_LIKE(3, 4);

/* `return fail(error, status, ...)` from a function that returns false on failure. */
#define fail(...) (error_set(__VA_ARGS__), false)

/* Starts a public call: gives the caller's error, or `spare` in place of NULL, set to success. */
static inline rst_error *error_begin(rst_error *error, rst_error *spare) {
    if (!error)
        error = spare;
    error->status = RST_OK;
    error->line = error->column = 0;
    error->message[0] = '\0';
    return error;
}
