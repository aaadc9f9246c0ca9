/* What the subcommands share. Functions that return an Exit have reported any failure. */
#pragma once

#include "files/formats/format.h"
#include "platform.h"
#include "restride_gles.h"

typedef enum { EXIT_OK = 0, EXIT_FAILED = 1, EXIT_WRONG_CALL = 2 } Exit;

typedef struct {
    const char *text;
    bool is_file;
} RuleOption;

/* The command line, past the subcommand. Numbers that were not given are 0. */
typedef struct {
    const char **operands, **outputs;
    RuleOption *rules;
    int operand_count, output_count, rule_count;
    const char *backend, *tmpdir, *axes;
    const Format *format;
    int threads;
    int device; /* RST_GLES_BEST if not given */
    int64_t memory, shard_size;
    bool verbose, compress, dry_run, json, keeps_indices;
} CommandLine;

/* Sets of options. */
enum {
    FOR_BACKENDS = 1,
    FOR_THREADS = 2,
    FOR_OUTPUTS = 4,
    FOR_RULES = 8,
    FOR_LISTS = 16,
    FOR_INPUTS = 32
};

/* The lists of `line` have room for every word. */
Exit line_read(CommandLine *line, const char *command, int sets, char **words);

Exit command_run(const CommandLine *line, Files *files);
Exit command_map(const CommandLine *line, Files *files);
Exit command_explain(const CommandLine *line, Files *files);
Exit command_bench(const CommandLine *line, Files *files);
Exit command_info(const CommandLine *line, Files *files);
Exit command_devices(const CommandLine *line, Files *files);
Exit command_tune(const CommandLine *line, Files *files);

/* Prints "restride: " and the message on the standard error. Returns `exit`. */
Exit report(Exit exit, const char *format, ...) PRINTF_LIKE(2, 3);

/* If the error has a place in `expression`, which may be NULL, this shows it. */
Exit report_error(const rst_error *error, const char *expression);

/* As Files.warn. */
void report_warning(const char *message);

Exit report_files(const Files *files);
Exit report_no_memory(void);

/* From now on, a failed allocation that a library could not survive ends the process cleanly. */
void memory_watch(Files *files);

/* These print on the standard output: a name from a file, and "float32, shape (4, 5)". */
void print_name(const char *name);
void print_json(const char *string);
void print_tensor(const Files *files, const rst_tensor *tensor);

/* The format of an output with the first `length` bytes of this path. */
const Format *atomic_file_format(const CommandLine *line, const char *path, size_t length);

/* The colon in an output that is given as FILE:TENSOR, or NULL. */
const char *atomic_file_name(const CommandLine *line, const char *operand);

/* Writes and publishes them, with a progress bar on a terminal. */
Exit write_output_files(const CommandLine *line, const OutputFiles *output_files,
                        OutputPlanner planner);
