/* Reading the options. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "cli.h"

enum { MAX_DEVICES = 64, LEAST_MEMORY = 4096 };

typedef enum {
    OUTPUT,
    FORMAT,
    MEMORY,
    TMPDIR,
    SHARD_SIZE,
    AXES,
    BACKEND,
    DEVICE,
    THREADS,
    RULE,
    RULES,
    FIRST_SWITCH,
    VERBOSE = FIRST_SWITCH,
    COMPRESS,
    DRY_RUN,
    JSON,
    PALETTE_INDICES,
    OPTION_COUNT
} Option;

static const struct {
    const char *name, *letter;
    int set;
} options[OPTION_COUNT] = {
    [OUTPUT] = {"--output", "-o", FOR_OUTPUTS},
    [FORMAT] = {"--format", "", FOR_OUTPUTS},
    [MEMORY] = {"--memory", "", FOR_OUTPUTS},
    [TMPDIR] = {"--tmpdir", "", FOR_OUTPUTS},
    [SHARD_SIZE] = {"--shard-size", "", FOR_OUTPUTS},
    [AXES] = {"--axes", "", FOR_OUTPUTS},
    [BACKEND] = {"--backend", "", FOR_BACKENDS},
    [DEVICE] = {"--device", "", FOR_BACKENDS},
    [THREADS] = {"--threads", "", FOR_THREADS},
    [RULE] = {"--rule", "-r", FOR_RULES},
    [RULES] = {"--rules", "", FOR_RULES},
    [VERBOSE] = {"--verbose", "-v", FOR_OUTPUTS},
    [COMPRESS] = {"--compress", "", FOR_OUTPUTS},
    [DRY_RUN] = {"--dry-run", "-n", FOR_RULES},
    [JSON] = {"--json", "", FOR_LISTS},
    [PALETTE_INDICES] = {"--palette-indices", "", FOR_INPUTS},
};

static Exit read_number(int *number, Option option, const char *value, int least, int most) {
    char *end;
    long given = strtol(value, &end, 10);
    if (*end || given < least || given > most)
        return report(EXIT_WRONG_CALL, "%s is '%s' but must be a number from %d to %d",
                      options[option].name, value, least, most);
    *number = (int)given;
    return EXIT_OK;
}

/* "256M", "1.5 GiB" or "5GB", all in powers of 1024. */
static Exit read_size(int64_t *size, Option option, const char *value, int least) {
    static const char units[] = "KMGT";
    char *end;
    double bytes = strtod(value, &end);
    bool is_decimal = end > value && (size_t)(end - value) <= strspn(value, "0123456789.");
    end += *end == ' ';
    const char *unit = *end ? strchr(units, toupper((uint8_t)*end)) : NULL;
    for (const char *step = units; unit && step <= unit; step++)
        bytes *= 1024;
    end += unit != NULL;
    if (!is_decimal || !(bytes >= least && bytes <= 0x1p62) ||
        (*end && strcasecmp(end, "B") != 0 && (!unit || strcasecmp(end, "iB") != 0)))
        return report(EXIT_WRONG_CALL,
                      "%s is '%s' but must be a size such as 256M or 1.5G, of at least %s",
                      options[option].name, value, bytes_text(least).text);
    *size = (int64_t)bytes;
    return EXIT_OK;
}

static Exit read_axes(CommandLine *line, const char *value) {
    bool is_right = strchr(value, 'Y') && strchr(value, 'X');
    for (const char *letter = value; is_right && *letter; letter++)
        is_right = strchr("TZCYXS", *letter) && !strchr(letter + 1, *letter);
    line->axes = value;
    return is_right ? EXIT_OK
                    : report(EXIT_WRONG_CALL,
                             "--axes is '%s' but must have Y and X, and may have T, Z, C and S, "
                             "each once and as a capital: such as TZCYX, or YXS for RGB",
                             value);
}

static Exit set_option(CommandLine *line, Option option, const char *value) {
    switch (option) {
    case OUTPUT:
        return line->outputs[line->output_count++] = value, EXIT_OK;
    case FORMAT:
        return (line->format = format_named(value))
                   ? EXIT_OK
                   : report(EXIT_WRONG_CALL,
                            "--format is '%s' but must be npy, npz, safetensors, index, raw, tiff "
                            "or png",
                            value);
    case MEMORY:
        return read_size(&line->memory, option, value, LEAST_MEMORY);
    case TMPDIR:
        return line->tmpdir = value, EXIT_OK;
    case SHARD_SIZE:
        return read_size(&line->shard_size, option, value, 1);
    case AXES:
        return read_axes(line, value);
    case BACKEND:
        return line->backend = value, EXIT_OK;
    case DEVICE:
        return read_number(&line->device, option, value, 0, MAX_DEVICES - 1);
    case THREADS:
        return read_number(&line->threads, option, value, 1, RST_MAX_THREADS);
    case RULE:
    case RULES:
        return line->rules[line->rule_count++] = (RuleOption){value, option == RULES}, EXIT_OK;
    default:
        *(option == VERBOSE    ? &line->verbose
          : option == COMPRESS ? &line->compress
          : option == DRY_RUN  ? &line->dry_run
          : option == JSON     ? &line->json
                               : &line->keeps_indices) = true;
        return EXIT_OK;
    }
}

static bool is_option(const char *word, Option option) {
    size_t length = strlen(options[option].name);
    return !strcmp(word, options[option].letter) ||
           (!strncmp(word, options[option].name, length) &&
            (!word[length] || (word[length] == '=' && option < FIRST_SWITCH)));
}

/* Reads "--name value" or "--name=value", and leaves `*words` at the last word that it used. */
static Exit read_option(CommandLine *line, const char *command, int sets, char ***words) {
    const char *word = **words, *equals = strchr(word, '=');
    Option option = 0;
    while (option < OPTION_COUNT && !(options[option].set & sets && is_option(word, option)))
        option++;
    if (option == OPTION_COUNT)
        return report(EXIT_WRONG_CALL,
                      "%s has no option %s; see restride --help, or put -- before an operand that "
                      "starts with -",
                      command, word);
    const char *value = option >= FIRST_SWITCH ? word : equals ? equals + 1 : *++*words;
    return value && *value ? set_option(line, option, value)
                           : report(EXIT_WRONG_CALL, "%s needs a value", word);
}

Exit line_read(CommandLine *line, const char *command, int sets, char **words) {
    Exit exit = EXIT_OK;
    for (bool has_options = true; !exit && *words; words += !exit) {
        if (has_options && strcmp(*words, "--") == 0)
            has_options = false;
        else if (has_options && (*words)[0] == '-' && (*words)[1] &&
                 !strchr("0123456789.(: ", (*words)[1]))
            exit = read_option(line, command, sets, &words);
        else
            line->operands[line->operand_count++] = *words;
    }
    return exit;
}
