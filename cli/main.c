/* The command line. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli.h"

enum { MOST_DEVICES = 64 };

static const char help[] =
    "restride rearranges tensors at the speed of a copy, bit for bit as NumPy does.\n"
    "\n"
    "Usage:\n"
    "  restride run EXPR INPUT... -o OUT...  write the result, with one -o for each output\n"
    "  restride explain EXPR INPUT...        show the plan: passes, regions, kernels, bytes\n"
    "  restride bench EXPR INPUT...          time it in memory, beside a plain copy\n"
    "  restride info FILE...                 show the type and shape of .npy files\n"
    "  restride devices                      list the back ends and GPUs\n"
    "\n"
    "EXPR is NumPy code, or @FILE to read it from a file. It may use transpose, flip,\n"
    "concatenate, split, reshape, pad, take, roll, rearrange, subscripts, astype, arithmetic\n"
    "with constants, and more: see docs/expressions.md.\n"
    "INPUT is NAME=FILE.npy; a lone FILE.npy is named x. For explain and bench it may be\n"
    "NAME=TYPE:SHAPE instead. The file - is the standard input or output.\n"
    "\n"
    "Options:\n"
    "  -o, --output FILE  a .npy file, which appears whole or not at all\n"
    "  --backend NAME     cpu (the default), reference, or on a GPU gles or gles-fragment\n"
    "  --device N         which GPU, from `restride devices` (default: the first real one)\n"
    "  --threads N        use at most N threads (default: the CPUs available)\n"
    "  -v, --verbose      for run: say on the standard error what it ran on\n"
    "  -h, --help          show this text\n"
    "  --version          show the version\n"
    "\n"
    "Examples:\n"
    "  restride run 'transpose(flip(x, 2), (0, 3, 1, 2))' images.npy -o planes.npy\n"
    "  restride run 'concatenate([a, b.T], axis=-1)' a=a.npy b=b.npy -o joined.npy\n"
    "  restride run 'split(x, 2)' both.npy -o first.npy -o second.npy\n"
    "  restride bench 'transpose(x)' x=float32:4096,4096\n"
    "\n"
    "Environment: RESTRIDE_THREADS, OMP_NUM_THREADS, RESTRIDE_ISA (c, avx2),\n"
    "RESTRIDE_GL_PACK (0, 1), RESTRIDE_GL_LIMITS.\n"
    "Exit status: 0 on success, 2 for a wrong call or expression, 1 for any other failure.\n";

typedef struct {
    const char *name;
    Exit (*run)(const CommandLine *line);
    bool plans, writes; /* whether it takes --backend, --device and --threads; -o and -v */
} Command;

static const Command commands[] = {
    {"run", command_run, true, true},           {"explain", command_explain, true, false},
    {"bench", command_bench, true, false},      {"info", command_info, false, false},
    {"devices", command_devices, false, false},
};

static Exit read_number(int *number, const char *option, const char *value, int least, int most) {
    char *end;
    long given = strtol(value, &end, 10);
    if (*end || given < least || given > most)
        return report(EXIT_WRONG_CALL, "%s is '%s' but must be a number from %d to %d", option,
                      value, least, most);
    *number = (int)given;
    return EXIT_OK;
}

static bool is_option(const char *word, const char *name) {
    size_t length = strlen(name);
    return strncmp(word, name, length) == 0 &&
           (!word[length] || (word[length] == '=' && length > 2));
}

/* Reads "--name value" or "--name=value", and leaves `*words` at the last word that it used. */
static Exit read_option(CommandLine *line, const Command *command, char ***words) {
    const char *word = **words, *equals = strchr(word, '=');
    bool output = command->writes && (is_option(word, "-o") || is_option(word, "--output"));
    bool backend = command->plans && is_option(word, "--backend");
    bool device = command->plans && is_option(word, "--device");
    if (command->writes && (!strcmp(word, "-v") || !strcmp(word, "--verbose")))
        return line->verbose = true, EXIT_OK;
    if (!output && !backend && !device && !(command->plans && is_option(word, "--threads")))
        return report(EXIT_WRONG_CALL,
                      "%s has no option %s; see restride --help, or put -- before an operand that "
                      "starts with -",
                      command->name, word);
    const char *value = equals ? equals + 1 : *++*words;
    if (!value || !*value)
        return report(EXIT_WRONG_CALL, "%s needs a value", word);
    if (output)
        line->outputs[line->output_count++] = value;
    else if (backend)
        line->backend = value;
    else if (device)
        return read_number(&line->device, "--device", value, 0, MOST_DEVICES - 1);
    else
        return read_number(&line->threads, "--threads", value, 1, RST_MAX_THREADS);
    return EXIT_OK;
}

static Exit read_line(CommandLine *line, const Command *command, char **words) {
    Exit exit = EXIT_OK;
    for (bool options = true; !exit && *words; words += !exit) {
        if (options && strcmp(*words, "--") == 0)
            options = false;
        else if (options && (*words)[0] == '-' && (*words)[1] &&
                 !strchr("0123456789.( ", (*words)[1]))
            exit = read_option(line, command, &words);
        else
            line->operands[line->operand_count++] = *words;
    }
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

    for (size_t i = 0; i < sizeof commands / sizeof *commands; i++) {
        if (strcmp(words[0], commands[i].name) != 0)
            continue;
        const char **lists = calloc(2 * (size_t)count, sizeof *lists);
        if (!lists)
            return report_no_memory();
        CommandLine line = {.operands = lists, .outputs = lists + count, .device = RST_GLES_BEST};
        Exit exit = read_line(&line, &commands[i], words + 1);
        exit = exit ? exit : commands[i].run(&line);
        free(lists);
        return exit;
    }
    return report(EXIT_WRONG_CALL,
                  "unknown command '%s'; there are: run, explain, bench, info, devices", words[0]);
}

/* Inputs are mapped, and outputs are not begun until the inputs have been read. */
static void on_lost_page(int signal) {
    static const char message[] = "restride: an input file shrank or failed while it was read\n";
    (void)signal, (void)!write(STDERR_FILENO, message, sizeof message - 1);
    _exit(EXIT_FAILED);
}

/* A file must not take the number of a closed standard stream. Opened the wrong way, these fail. */
static void hold_standard_streams(void) {
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (fcntl(stream, F_GETFD) < 0 &&
            open("/dev/null", stream == STDIN_FILENO ? O_WRONLY : O_RDONLY) < 0)
            _exit(EXIT_FAILED);
}

int main(int argc, char **argv) {
    hold_standard_streams();
    signal(SIGBUS, on_lost_page);
    signal(SIGPIPE, SIG_IGN); /* these two become errors from write() */
    signal(SIGXFSZ, SIG_IGN);
    Exit exit = dispatch(argc - 1, argv + 1);
    if ((fflush(stdout) != 0 || ferror(stdout)) && !exit)
        exit = report(EXIT_FAILED, "cannot write to the standard output: %s", strerror(errno));
    return (int)exit;
}
