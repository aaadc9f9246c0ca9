/* The help, and the choice of a subcommand. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli.h"

static const char help[] =
    "restride rearranges tensors at the speed of a copy, bit for bit as NumPy does.\n"
    "\n"
    "Usage:\n"
    "  restride run EXPR INPUT... -o OUT...  write the result, with one -o for each output\n"
    "  restride map FILE... -r RULE -o OUT   change, rename, split or join many tensors\n"
    "  restride explain EXPR INPUT...        show the plan: passes, regions, kernels, bytes\n"
    "  restride bench EXPR INPUT...          time it in memory, beside a plain copy\n"
    "  restride info FILE...                 list the tensors of files\n"
    "  restride devices                      list the back ends and GPUs\n"
    "  restride tune                         fit the CPU's tuning to this machine, in a minute\n"
    "\n"
    "EXPR is NumPy code, or @FILE to read it from a file. It may use transpose, flip,\n"
    "concatenate, split, reshape, pad, take, roll, rearrange, subscripts, astype, arithmetic,\n"
    "bitwise operators, where, and more: see docs/expressions.md.\n"
    "INPUT is NAME=FILE. A lone FILE is x, and several are the list x. For explain and bench\n"
    "it may be NAME=TYPE:SHAPE instead. The file - is the standard input or output.\n"
    "FILE is .npy, .npz, safetensors, PyTorch, an index of shards, TIFF, PNG or JPEG.\n"
    "FILE:TENSOR picks a tensor by its name, and FILE:TYPE:SHAPE[:OFFSET] reads raw binary.\n"
    "RULE is 'PATTERN: EXPR', 'PATTERN -> NAME', 'drop PATTERN', or to split or join,\n"
    "'a=PATTERN, b=PATTERN -> NAME, NAME: EXPR'. A * matches any text, and carries it over.\n"
    "Patterns may have a condition, as in '* if float32 and rank > 1: EXPR', and 'optional RULE'\n"
    "may match nothing. 'split PATTERN along AXIS' divides tensors among several -o, and 'merge\n"
    "PATTERN along AXIS' joins those of several inputs. There are also 'metadata KEY = VALUE'\n"
    "and 'drop metadata PATTERN': see docs/checkpoints.md.\n"
    "\n"
    "Options:\n"
    "  -o, --output FILE  appears whole or not at all; FILE:TENSOR names one in an archive\n"
    "  --format NAME      npy, npz, safetensors, index, raw, tiff or png (default: by the\n"
    "                     output's extension, or else npy)\n"
    "  --compress         deflate .npz and TIFF\n"
    "  --axes LETTERS     name the axes of a TIFF output in OME metadata, such as TZCYX\n"
    "  --palette-indices  read a PNG's indices into its palette, and not their colours\n"
    "  --shard-size SIZE  for an output that is an index (default: as the input's shards)\n"
    "  --memory SIZE      for buffers, such as 256M (default: a quarter of the limit)\n"
    "  --tmpdir FOLDER    for temporary files (default: TMPDIR, or beside the output)\n"
    "  -r, --rule RULE    for map; each rule works on what the ones before it left\n"
    "  --rules FILE       for map: rules from a file, one on each line\n"
    "  -n, --dry-run      for map: show what would be written\n"
    "  --json             for info: print JSON\n"
    "  --backend NAME     cpu (the default), reference, or on a GPU gles or gles-fragment\n"
    "  --device N         which GPU, from `restride devices` (default: the first real one)\n"
    "  --threads N        use at most N threads (default: the CPUs available)\n"
    "  -v, --verbose      for run and map: say on the standard error how it went\n"
    "  -h, --help         show this text\n"
    "  --version          show the version\n"
    "\n"
    "Examples:\n"
    "  restride run 'transpose(flip(x, 2), (0, 3, 1, 2))' images.npy -o planes.npy\n"
    "  restride run 'concatenate([a, b.T], axis=-1)' a=a.npy b=all.npz:b -o joined.npy\n"
    "  restride run 'stack(x, axis=-1)' 'slices/*.tif' -o volume.npy --memory 1G\n"
    "  restride map in.safetensors -r '*.weight: x.T' -r 'drop *.bias' -o out.safetensors\n"
    "  restride bench 'transpose(x)' x=float32:4096,4096\n"
    "\n"
    "Environment: RESTRIDE_THREADS, OMP_NUM_THREADS, RESTRIDE_ISA (c, avx2),\n"
    "RESTRIDE_TUNING, RESTRIDE_GL_PACK (0, 1), RESTRIDE_GL_LIMITS,\n"
    "RESTRIDE_GL_LIBRARY, TMPDIR.\n"
    "Exit status: 0 on success, 2 for a wrong call or expression, 1 for any other failure.\n";

typedef struct {
    const char *name;
    Exit (*run)(const CommandLine *line, Files *files);
    int options;
} Command;

static const Command commands[] = {
    {"run", command_run, FOR_INPUTS | FOR_BACKENDS | FOR_THREADS | FOR_OUTPUTS},
    {"map", command_map, FOR_INPUTS | FOR_THREADS | FOR_OUTPUTS | FOR_RULES},
    {"explain", command_explain, FOR_INPUTS | FOR_BACKENDS | FOR_THREADS},
    {"bench", command_bench, FOR_INPUTS | FOR_BACKENDS | FOR_THREADS},
    {"info", command_info, FOR_INPUTS | FOR_LISTS},
    {"devices", command_devices, 0},
    {"tune", command_tune, 0},
};

static Exit run_command(const Command *command, const CommandLine *line) {
    static Files files;
    FileStatus status;
    if (line->tmpdir && (!os_status(line->tmpdir, &status) || status.kind != FOLDER))
        return report(EXIT_FAILED, "--tmpdir %s: is not a folder", line->tmpdir);
    files_open(&files, line->memory, line->tmpdir);
    files.keeps_indices = line->keeps_indices;
    files.warn = report_warning;
    signals_watch(&files);
    memory_watch(&files);
    Exit exit = command->run(line, &files);
    files_close(&files);
    return exit;
}

static Exit dispatch(int count, char **words) {
    for (int i = 0; i < count && strcmp(words[i], "--") != 0; i++) {
        if (!strcmp(words[i], "--help") || !strcmp(words[i], "-h") || !strcmp(words[0], "help"))
            return fputs(help, stdout), EXIT_OK;
        if (!strcmp(words[i], "--version"))
            return printf("restride %s\n", rst_version()), EXIT_OK;
    }
    if (count < 1)
        return fputs(help, stderr), EXIT_WRONG_CALL;

    for (const Command *command = commands; command < commands + COUNT_OF(commands); command++) {
        if (strcmp(words[0], command->name) != 0)
            continue;
        const char **lists = calloc(2 * (size_t)count, sizeof *lists);
        RuleOption *rules = calloc((size_t)count, sizeof *rules);
        Exit exit = lists && rules ? EXIT_OK : report_no_memory();
        CommandLine line = {lists, lists ? lists + count : NULL, rules, .device = RST_GLES_BEST};
        exit = exit ? exit : line_read(&line, command->name, command->options, words + 1);
        exit = exit ? exit : run_command(command, &line);
        free(lists);
        free(rules);
        return exit;
    }
    return report(EXIT_WRONG_CALL,
                  "unknown command '%s'; there are: run, map, explain, bench, info, devices, tune",
                  words[0]);
}

int main(int argc, char **argv) {
    process_begin();
    Exit exit = dispatch(argc - 1, argv + 1);
    if ((fflush(stdout) != 0 || ferror(stdout)) && !exit)
        exit = report(EXIT_FAILED, "cannot write to the standard output: %s", strerror(errno));
    process_end();
    return (int)exit;
}
