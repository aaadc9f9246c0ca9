#include "files/failure.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { LONGEST_PATH = 240 }; /* a longer one loses its start, to leave room for the cause */

bool file_fail(rst_error *error, const char *path, const char *format, ...) {
    *error = (rst_error){.status = RST_ERROR_SYSTEM};
    size_t cut = strlen(path) > LONGEST_PATH ? strlen(path) - LONGEST_PATH : 0;
    int length =
        snprintf(error->message, sizeof error->message, "%s%s: ", cut ? "..." : "", path + cut);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message + length, sizeof error->message - (size_t)length, format, arguments);
    va_end(arguments);
    return false;
}

bool file_fail_errno(rst_error *error, const char *path, const char *action) {
    return file_fail(error, path, "cannot %s: %s", action, strerror(errno));
}
