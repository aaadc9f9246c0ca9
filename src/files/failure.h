/* Errors from files. Both functions return false, and put the path before the message. */
#pragma once

#include <stdbool.h>

#include "restride.h"

bool file_fail(rst_error *error, const char *path, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* "PATH: cannot ACTION: " and what errno says. */
bool file_fail_errno(rst_error *error, const char *path, const char *action);
