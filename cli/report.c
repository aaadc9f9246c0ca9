#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "cli.h"
#include "files/names.h"

enum { CONTEXT = 48 }; /* characters shown on each side of an error */

/* An expression must not steer the terminal, and must keep its columns. */
static void print_safely(const char *text, size_t length) {
    for (size_t i = 0; i < length; i++) {
        bool control = (uint8_t)text[i] < ' ' || text[i] == 0x7F;
        fputc(text[i] == '\t' ? ' ' : control ? '?' : text[i], stderr);
    }
}

Exit report(Exit exit, const char *format, ...) {
    char message[1024], shown[4 * sizeof message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    Text text = text_over(shown, sizeof shown);
    text_add_shown(&text, message);
    fprintf(stderr, "restride: %s\n", shown);
    return exit;
}

void report_warning(const char *message) {
    report(EXIT_OK, "warning: %s", message);
}

Exit report_no_memory(void) {
    return report(EXIT_FAILED, "out of memory");
}

/* Goes forward by `count` UTF-8 characters, or to the end of the line. */
static const char *skip_characters(const char *at, int count) {
    while (count-- && *at && *at != '\n' && *at != '\r')
        for (at++; (*at & 0xC0) == 0x80;)
            at++;
    return at;
}

static void show_place(const char *line, const rst_error *error) {
    for (int i = 1; i < error->line; i++) {
        line += strcspn(line, "\r\n");
        line += line[0] == '\r' && line[1] == '\n' ? 2 : 1;
    }
    int hidden = error->column - 1 > CONTEXT ? error->column - 1 - CONTEXT : 0;
    const char *start = skip_characters(line, hidden), *stop = skip_characters(start, 2 * CONTEXT);
    fputs(hidden ? "  ..." : "  ", stderr);
    print_safely(start, (size_t)(stop - start));
    fprintf(stderr, "%s\n%*s\n", skip_characters(stop, 1) > stop ? "..." : "",
            (hidden ? 5 : 2) + error->column - hidden, "^");
}

Exit report_error(const rst_error *error, const char *expression) {
    bool not_the_call = error->status == RST_ERROR_MEMORY || error->status == RST_ERROR_SYSTEM;
    Exit exit = not_the_call ? EXIT_FAILED : EXIT_WRONG_CALL;
    if (!expression || !error->line || not_the_call)
        return report(exit, "%s", error->message);
    if (error->line > 1)
        report(exit, "line %d, column %d: %s", error->line, error->column, error->message);
    else
        report(exit, "column %d: %s", error->column, error->message);
    show_place(expression, error);
    return exit;
}

Exit report_files(const Files *files) {
    return report_error(&files->error, NULL);
}

/* In slices, so that it needs no memory. None ends within a character. */
static void print_escaped(const char *string, void (*add)(Text *, const char *)) {
    enum { SLICE = 256, LONGEST_ESCAPE = 6 };
    while (*string) {
        char slice[SLICE + 4] = "", escaped[LONGEST_ESCAPE * sizeof slice];
        size_t length = strnlen(string, SLICE);
        while (length < SLICE + 3 && (string[length] & 0xC0) == 0x80)
            length++;
        Text text = text_over(escaped, sizeof escaped);
        add(&text, memcpy(slice, string, length));
        fputs(escaped, stdout);
        string += length;
    }
}

void print_name(const char *name) {
    print_escaped(name, text_add_shown);
}

void print_json(const char *string) {
    putchar('"');
    print_escaped(string, text_add_for_json);
    putchar('"');
}

void print_tensor(const Files *files, const rst_tensor *tensor) {
    if (tensor->dtype != type_native(tensor->dtype))
        fputs(type_is_big_endian(tensor->dtype) ? "big-endian " : "little-endian ", stdout);
    print_name(type_name(files, tensor->dtype));
    printf(", shape (");
    for (int i = 0; i < tensor->rank; i++)
        printf("%s%" PRId64, i ? ", " : "", tensor->shape[i]);
    printf("%s)", tensor->rank == 1 ? "," : "");
}
