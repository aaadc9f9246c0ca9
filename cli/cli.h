/* What the subcommands share. Functions that return an Exit have reported any failure. */
#pragma once

#include <stdbool.h>

#include "restride_gles.h"

typedef enum { EXIT_OK = 0, EXIT_FAILED = 1, EXIT_WRONG_CALL = 2 } Exit;

/* The command line, past the subcommand. */
typedef struct {
    const char **operands, **outputs;
    int operand_count, output_count;
    const char *backend;
    int threads; /* 0 if not given */
    int device;  /* RST_GLES_BEST if not given */
    bool verbose;
} CommandLine;

Exit command_run(const CommandLine *line);
Exit command_explain(const CommandLine *line);
Exit command_bench(const CommandLine *line);
Exit command_info(const CommandLine *line);
Exit command_devices(const CommandLine *line);

/* Prints "restride: " and the message on the standard error. Returns `exit`. */
Exit report(Exit exit, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* If the error has a place in `expression`, which may be NULL, this shows it. */
Exit report_error(const rst_error *error, const char *expression);

Exit report_no_memory(void);

/* Prints "512 B" or "1.5 MiB" on the standard output. */
void print_bytes(int64_t bytes);
