/* restride tune. It changes the tuning of the library's own machine between trials. */
#include <math.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cpu/sys/machine.h"
#include "timing/buffers.h"

enum {
    BUFFER_BYTES = 40 << 20,
    CALLS = 3,    /* of a probe in a trial, of which the fastest counts */
    ROUNDS = 5,   /* of trials, in which a value must win all but one */
    SECONDS = 50, /* after which no more settings are tried */
};
static const double LEAST_GAIN = 1.02;

/* ---- What is timed ---- */

typedef enum { ROWS, PLANES, ELEMENTS, WIDE, SHORT, CRITICAL, STEPS, CACHED, TAKE } ProbeKind;

static const struct {
    ProbeKind kind;
    const char *text;
    rst_dtype dtype;
    int64_t shape[3];
} probes[] = {
    {ROWS, "flip(x, 1)", RST_UINT8, {6001, 2003, 3}},
    {PLANES, "x.transpose(2, 0, 1)", RST_FLOAT32, {1501, 2003, 3}},
    {ELEMENTS, "x.transpose(1, 0, 2)", RST_FLOAT32, {307, 401, 75}},
    {ELEMENTS, "x.transpose(1, 0, 2)", RST_FLOAT32, {6001, 41, 35}},
    {WIDE, "x.transpose(0, 2, 1)", RST_FLOAT32, {1, 3001, 3109}},
    {WIDE, "x.transpose(0, 2, 1)", RST_UINT8, {1, 6007, 6101}},
    {SHORT, "x.transpose(0, 2, 1)", RST_FLOAT32, {61, 181, 853}},
    {SHORT, "x.transpose(1, 0, 2)", RST_UINT8, {3001, 4003, 3}},
    {CRITICAL, "x.transpose(0, 2, 1)", RST_FLOAT32, {1, 2048, 4096}},
    {CRITICAL, "x.transpose(0, 2, 1)", RST_FLOAT16, {9, 2048, 1000}},
    {STEPS, "x.transpose(2, 0, 1).astype('float32') * 0.5", RST_UINT8, {1501, 2003, 3}},
    {STEPS, "x.transpose(0, 2, 1).astype('float16')", RST_FLOAT32, {1, 3001, 3109}},
    {CACHED, "x.transpose(0, 2, 1)", RST_FLOAT32, {1, 1201, 1103}},
    {CACHED, "x.transpose(2, 0, 1)", RST_FLOAT32, {1001, 1003, 3}},
    {TAKE, "x[..., (arange(1001) * 77).astype('uint8')]", RST_FLOAT32, {1, 201, 256}},
};

#define ON(kind) (1U << (kind))
#define SETTING(name, kinds)                                                                       \
    { #name, offsetof(Tuning, name), kinds }

/* Each with the probes that it changes, and the most important first. */
static const struct Setting {
    const char *name;
    size_t offset;
    unsigned kinds;
} settings[] = {
    SETTING(band_rows, ON(WIDE)),
    SETTING(band_ahead, ON(WIDE)),
    SETTING(ahead_run, ON(SHORT) | ON(CRITICAL)),
    SETTING(gather, ON(TAKE)),
    SETTING(prefetch_level, ON(WIDE) | ON(SHORT) | ON(ELEMENTS)),
    SETTING(staged_tile, ON(SHORT) | ON(STEPS)),
    SETTING(crowded_piece, ON(CRITICAL)),
    SETTING(crowded_strip, ON(CRITICAL)),
    SETTING(piece, ON(SHORT) | ON(STEPS)),
    SETTING(source_run, ON(CRITICAL) | ON(ELEMENTS)),
    SETTING(rows_tile, ON(PLANES) | ON(STEPS)),
    SETTING(ahead, ON(PLANES)),
    SETTING(sweep, ON(SHORT) | ON(CRITICAL)),
    SETTING(direct_tile, ON(ROWS) | ON(ELEMENTS)),
    SETTING(followed_rows, ON(ELEMENTS)),
    SETTING(direct_piece, ON(ELEMENTS)),
    SETTING(direct_element, ON(ELEMENTS)),
    SETTING(direct_column, ON(SHORT)),
    SETTING(stream_percent, ON(CACHED)),
    SETTING(transpose_percent, ON(CACHED)),
};

static bool time_probe(int index, uint8_t *dst, uint8_t *src, double *seconds, rst_error *error) {
    rst_graph *graph = rst_graph_new(NULL);
    rst_input(graph, "x", probes[index].dtype, (rst_dims){probes[index].shape, 3});
    rst_results results = rst_parse(graph, probes[index].text);
    rst_options options = RST_OPTIONS_INIT;
    options.threads = 1;
    rst_plan *plan = rst_plan_new(results.values, results.count, &options, error);
    rst_tensor input = rst_plan_input(plan, 0), output = rst_plan_output(plan, 0);
    input.data = src;
    output.data = dst;
    bool works = plan != NULL;
    *seconds = INFINITY;
    for (int call = 0; works && call < CALLS; call++) {
        double start = now();
        works = rst_plan_run(plan, &input, &output, error) == RST_OK;
        double elapsed = now() - start;
        *seconds = elapsed < *seconds ? elapsed : *seconds;
    }
    rst_plan_free(plan);
    rst_graph_free(graph);
    return works;
}

typedef struct {
    Machine *machine;
    uint8_t *dst, *src;
} Tuner;

/* Buffers start 16 bytes into a line, as those of malloc do. */
static Exit run_probes(const Tuner *tuner, const Tuning *tuning, unsigned kinds, double *total) {
    enum { OFFSET = 16 };
    machine_tune(tuner->machine, tuning);
    rst_error error;
    for (int i = 0; i < COUNT_OF(probes); i++) {
        double seconds = 0;
        if (kinds & ON(probes[i].kind) &&
            !time_probe(i, tuner->dst + OFFSET, tuner->src + OFFSET, &seconds, &error))
            return report_error(&error, NULL);
        *total += seconds;
    }
    return EXIT_OK;
}

/* ---- Trials ---- */

typedef struct {
    char text[1024];
} TuningText;

static TuningText tuning_text(const Tuning *tuning) {
    TuningText result;
    Text text = text_over(result.text, sizeof result.text);
#define ADD_FIELD(name, least, greatest)                                                           \
    text_add(&text, "%s" #name "=%" PRId64, offsetof(Tuning, name) ? "," : "", tuning->name);
    TUNING_FIELDS(ADD_FIELD)
    return result;
}

/* Races half and twice a setting's value against it, and keeps one that wins clearly. */
static Exit tune_setting(const Tuner *tuner, Tuning *tuning, const struct Setting *setting) {
    int64_t current;
    memcpy(&current, (char *)tuning + setting->offset, sizeof current);
    const int64_t values[] = {current, current / 2, 2 * current};
    Tuning trials[3];
    double sums[3] = {0};
    int wins[3] = {0};
    bool is_valid[3];
    for (int v = 0; v < 3; v++) {
        trials[v] = *tuning;
        memcpy((char *)&trials[v] + setting->offset, &values[v], sizeof *values);
        is_valid[v] = tuning_parse(&(Tuning){0}, tuning_text(&trials[v]).text, &(rst_error){0});
    }
    for (int round = 0; round < ROUNDS; round++) {
        double seconds[3] = {0};
        for (int v = 0; v < 3; v++) {
            if (is_valid[v] && run_probes(tuner, &trials[v], setting->kinds, &seconds[v]))
                return EXIT_FAILED;
            sums[v] += seconds[v];
            wins[v] += is_valid[v] && seconds[v] < seconds[0];
        }
    }
    int best = 0;
    for (int v = 1; v < 3; v++)
        if (wins[v] >= ROUNDS - 1 && sums[v] * LEAST_GAIN < sums[0] && sums[v] < sums[best])
            best = v;
    *tuning = trials[best];
    if (best)
        fprintf(stderr, "%-18s %7" PRId64 " in place of %" PRId64 ", %.0f%% faster\n",
                setting->name, values[best], current, 100 * (sums[0] / sums[best] - 1));
    else
        fprintf(stderr, "%-18s %7" PRId64 " stays\n", setting->name, current);
    return EXIT_OK;
}

Exit command_tune(const CommandLine *line, Files *files) {
    (void)files;
    if (line->operand_count)
        return report(EXIT_WRONG_CALL, "tune takes no arguments, not '%s'", line->operands[0]);
    rst_error error;
    Tuner tuner = {machine_get(&error), NULL, NULL};
    if (!tuner.machine)
        return report_error(&error, NULL);
    if (!(tuner.src = buffer_new(2 * (int64_t)BUFFER_BYTES)))
        return EXIT_FAILED;
    tuner.dst = tuner.src + BUFFER_BYTES;
    memset(tuner.src, 0x3C, 2 * (size_t)BUFFER_BYTES); /* an ordinary number in every type */

    Tuning tuning = tuner.machine->tuning;
    const char *given = getenv("RESTRIDE_TUNING");
    fprintf(stderr, "Tuning for under a minute, from %s. Keep the machine idle.\n",
            given && *given ? "RESTRIDE_TUNING" : tuner.machine->family);
    Exit exit = EXIT_OK;
    double start = now(), longest = 0;
    for (int i = 0; !exit && i < COUNT_OF(settings); i++) {
        double before = now();
        if (before - start + longest > (double)SECONDS) {
            fprintf(stderr, "The time is up, so %d settings stay untried.\n",
                    COUNT_OF(settings) - i);
            break;
        }
        exit = tune_setting(&tuner, &tuning, &settings[i]);
        longest = now() - before > longest ? now() - before : longest;
    }
    pages_free(tuner.src);
    if (!exit)
        printf("RESTRIDE_TUNING=%s\n", tuning_text(&tuning).text);
    return exit;
}
