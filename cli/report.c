#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "cli.h"

enum { CONTEXT = 48 }; /* characters shown on each side of an error */

/* Paths and expressions are the user's, and must not steer the terminal. */
static void print_safely(const char *text, size_t length) {
    for (size_t i = 0; i < length; i++) {
        bool control = (uint8_t)text[i] < ' ' || text[i] == 0x7F;
        fputc(text[i] == '\t' ? ' ' : control ? '?' : text[i], stderr);
    }
}

Exit report(Exit exit, const char *format, ...) {
    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    fputs("restride: ", stderr);
    print_safely(message, strlen(message));
    fputc('\n', stderr);
    return exit;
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

void print_bytes(int64_t bytes) {
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    int unit = 0;
    double amount = (double)bytes;
    for (; amount >= 1024; unit++)
        amount /= 1024;
    printf("%.*f %s", unit > 0, amount, units[unit]);
}
