#include "cpu/sys/tuning.h"

#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include "base/macros.h"
#include "base/x86.h"

typedef enum { ANY_CPU, ZEN_2_OR_3, ZEN_4, ZEN_5_OR_LATER, XEON_4_OR_LATER } CpuFamily;

/* A 0 in a later row stands for the first row's value. */
static const struct {
    const char *name;
    Tuning tuning;
} table[] = {
    [ANY_CPU] = {"default",
                 {.stream_percent = 50,
                  .transpose_percent = 35,
                  .thread_traffic = 2 << 20,
                  .streamed_run = 256,
                  .direct_element = 128,
                  .direct_row = 1024,
                  .direct_column = 256,
                  .direct_tile = 32 << 10,
                  .direct_piece = 2048,
                  .followed_rows = 8,
                  .followed_run = 32 << 10,
                  .band_rows = 16,
                  .band_ahead = 256,
                  .band_row = 2048,
                  .rows_tile = 16 << 10,
                  .staged_tile = 16 << 10,
                  .member_bytes = 512,
                  .strip = 64,
                  .crowded_strip = 256,
                  .piece = 256,
                  .crowded_piece = 512,
                  .column = 2048,
                  .plain_piece = 1024,
                  .source_run = 2048,
                  .panel = 256 << 10,
                  .ahead = 8 << 10,
                  .ahead_run = 512,
                  .sweep = 16 << 10,
                  .prefetch_level = 2,
                  .gather = 1,
                  .swapped = 128 << 10}},
    [ZEN_2_OR_3] = {"zen3", {.source_run = 4096, .ahead_run = 256, .sweep = 32 << 10}},
    [ZEN_4] = {"zen4", {.crowded_piece = 256, .ahead_run = 1024}},
    [ZEN_5_OR_LATER] = {"zen5",
                        {.crowded_piece = 256,
                         .followed_rows = 1,
                         .band_ahead = 384,
                         .prefetch_level = 1,
                         .ahead_run = 256,
                         .staged_tile = 8192,
                         .ahead = 16384}},
    [XEON_4_OR_LATER] = {"xeon4", {.gather = 2}},
};

static const struct Field {
    const char *name;
    size_t offset;
    int64_t least, greatest;
} fields[] = {
#define TUNING_FIELD(name, least, greatest) {#name, offsetof(Tuning, name), least, greatest},
    TUNING_FIELDS(TUNING_FIELD)};

static CpuFamily this_family(void) {
    X86Features cpu = x86_features();
    if (cpu.is_amd && cpu.avx2)
        return cpu.avx512vp2intersect ? ZEN_5_OR_LATER : cpu.avx512bw ? ZEN_4 : ZEN_2_OR_3;
    /* From Sapphire Rapids on. Microcode against a leak makes the gathers of earlier ones slow. */
    if (cpu.is_intel && cpu.avx512bf16 && cpu.avx512vbmi)
        return XEON_4_OR_LATER;
    return ANY_CPU;
}

const Tuning *tuning_default(void) {
    return &table[ANY_CPU].tuning;
}

const char *tuning_for_this_cpu(Tuning *tuning) {
    CpuFamily family = this_family();
    const Tuning *own = &table[family].tuning, *usual = tuning_default();
#define TUNING_CHOOSE(name, least, greatest) tuning->name = own->name ? own->name : usual->name;
    TUNING_FIELDS(TUNING_CHOOSE)
    return table[family].name;
}

bool tuning_parse(Tuning *tuning, const char *text, rst_error *error) {
    for (text += strspn(text, ", "); *text; text += strspn(text, ", ")) {
        size_t length = strcspn(text, "=, ");
        const struct Field *field = fields;
        while (field < fields + COUNT_OF(fields) &&
               (strlen(field->name) != length || strncmp(field->name, text, length) != 0))
            field++;
        if (field == fields + COUNT_OF(fields))
            return fail(error, RST_ERROR_SYSTEM,
                        "RESTRIDE_TUNING names '%.*s', which is none of the settings that "
                        "`restride tune` prints",
                        length < 40 ? (int)length : 40, text);

        const char *digits = text + length + (text[length] == '=');
        char *end;
        int64_t value = strtoll(digits, &end, 10);
        if (text[length] != '=' || end == digits || !strchr(", ", *end) || value < field->least ||
            value > field->greatest)
            return fail(error, RST_ERROR_SYSTEM,
                        "RESTRIDE_TUNING has '%.*s' but %s must be a number from %" PRId64
                        " to %" PRId64,
                        strcspn(text, ",") < 40 ? (int)strcspn(text, ",") : 40, text, field->name,
                        field->least, field->greatest);
        memcpy((char *)tuning + field->offset, &value, sizeof value);
        text = end;
    }
    return true;
}
