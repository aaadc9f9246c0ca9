#include "files/files.h"

#include <stdio.h>
#include <string.h>

#include "files/archive.h"
#include "files/io/atomic_file.h"
#include "files/io/direct.h"
#include "restride_stream.h"

enum { LONGEST_PATH = 240 }; /* a longer one loses its start, to leave room for the cause */
enum { MAX_LIKE_WARNINGS = 3 };

void files_open(Files *files, int64_t memory, const char *tmpdir) {
    *files = (Files){.arena = arena_new(NULL, &files->error),
                     .memory = memory ? memory : rst_stream_default_memory(),
                     .tmpdir = tmpdir,
                     .spool.file = -1};
}

void files_close(Files *files) {
    outputs_close(files);
    archives_close(files);
    sources_close(files);
    direct_close(files);
    if (files->spool.file >= 0)
        os_close(files->spool.file);
    arena_free(&files->arena);
}

PRINTF_LIKE(3, 0)
static void compose(Text text, const char *path, const char *format, va_list arguments) {
    size_t cut = strlen(path) > LONGEST_PATH ? strlen(path) - LONGEST_PATH : 0;
    text_add(&text, "%s%s: ", cut ? "..." : "", path + cut);
    text_add_list(&text, format, arguments);
}

PRINTF_LIKE(4, 0)
static void blame(Files *files, rst_status status, const char *path, const char *format,
                  va_list arguments) {
    rst_error error = {.status = status};
    compose(text_over(error.message, sizeof error.message), path, format, arguments);
    if (!files->error.status) /* what follows from a failure is not its cause */
        files->error = error;
}

void file_warn(Files *files, const char *path, const char *format, ...) {
    int kind = 0;
    while (kind < MAX_WARNING_KINDS - 1 && files->warnings[kind].format &&
           files->warnings[kind].format != format)
        kind++;
    if (files->warnings[kind].format != format)
        files->warnings[kind].count = 0;
    files->warnings[kind].format = format;
    int64_t earlier = files->warnings[kind].count++;
    if (!files->warn || earlier > MAX_LIKE_WARNINGS)
        return;
    char message[768];
    va_list arguments;
    va_start(arguments, format);
    compose(text_over(message, sizeof message), path, format, arguments);
    va_end(arguments);
    files->warn(earlier < MAX_LIKE_WARNINGS ? message : "more of the same kind are not shown");
}

bool file_fail(Files *files, const char *path, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    blame(files, RST_ERROR_SYSTEM, path, format, arguments);
    va_end(arguments);
    return false;
}

bool file_refuse(Files *files, const char *path, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    blame(files, RST_ERROR_VALUE, path, format, arguments);
    va_end(arguments);
    return false;
}

bool file_fail_os(Files *files, const char *path, const char *action) {
    return file_fail(files, path, "cannot %s: %s", action, os_failure().text);
}

bool files_out_of_memory(Files *files) {
    return fail(&files->error, RST_ERROR_MEMORY, "out of memory");
}

char *files_print(Files *files, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    char *text = ARENA_NEW(&files->arena, char, length < 0 ? INT64_MAX : (int64_t)length + 1);
    va_start(arguments, format);
    if (text)
        vsnprintf(text, (size_t)length + 1, format, arguments);
    va_end(arguments);
    return text;
}

char *path_beside(Files *files, const char *path, const char *name) {
    return files_print(files, "%.*s%s", path_is_absolute(name) ? 0 : (int)(path_name(path) - path),
                       path, name);
}
