#include "graph/ops/pattern.h"

#include <string.h>

static const char name_characters[] =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_0123456789";

typedef struct {
    const char *who, *text, *at;
    rst_error *error;
} PatternParser;

static bool refuse(const PatternParser *reader, const char *at, int length, const char *problem) {
    return fail(reader->error, RST_ERROR_VALUE, "%s: '%.*s' %s in the pattern '%.200s'",
                reader->who, length < 60 ? length : 60, at, problem, reader->text);
}

int pattern_find(const PatternSide *side, const char *name, int length) {
    for (int i = 0; i < side->count; i++)
        if (side->factors[i].length == length &&
            memcmp(side->factors[i].name, name, (size_t)length) == 0)
            return i;
    return -1;
}

static bool read_factor(PatternParser *reader, PatternSide *side, bool grouped) {
    const char *at = reader->at;
    bool ellipsis = strncmp(at, "...", 3) == 0;
    size_t span = ellipsis ? 3 : strspn(at, name_characters);
    int length = span < RST_MAX_TEXT ? (int)span : RST_MAX_TEXT;
    reader->at += span;
    if (!length)
        return refuse(reader, at, *at & 0x80 ? 0 : 1, "is not expected");
    if (length == 1 && *at == '1')
        return true;
    if ((*at >= '0' && *at <= '9') || *at == '_' || at[length - 1] == '_')
        return refuse(reader, at, length, "is not a name for an axis");
    if (pattern_find(side, at, length) >= 0)
        return refuse(reader, at, length, "stands twice on one side");
    if (side->count == RST_MAX_RANK)
        return fail(reader->error, RST_ERROR_LIMIT,
                    "%s: the pattern has more axes than the limit of %d", reader->who,
                    RST_MAX_RANK);
    if (ellipsis) {
        side->ellipsis = side->count;
        side->ellipsis_grouped = grouped;
    }
    side->factors[side->count++] = (Factor){at, length, side->groups};
    return true;
}

/* Up to the arrow or the end. */
static bool read_side(PatternParser *reader, PatternSide *side) {
    side->count = side->groups = 0;
    side->ellipsis = -1;
    side->ellipsis_grouped = false;
    bool grouped = false;
    while (*(reader->at += strspn(reader->at, " ")) && strncmp(reader->at, "->", 2) != 0) {
        if (*reader->at == (grouped ? ')' : '(')) {
            grouped = !grouped;
            reader->at++;
        } else if (!read_factor(reader, side, grouped)) {
            return false;
        }
        if ((side->groups += !grouped) > RST_MAX_RANK + 1)
            return fail(reader->error, RST_ERROR_LIMIT,
                        "%s: the pattern has more axes than the limit of %d", reader->who,
                        RST_MAX_RANK);
    }
    return !grouped || refuse(reader, "(", 1, "is never closed");
}

bool pattern_parse(const char *who, const char *text, PatternSide sides[2], rst_error *error) {
    PatternParser reader = {who, text, text, error};
    if (!read_side(&reader, &sides[0]))
        return false;
    if (!*reader.at)
        return refuse(&reader, "->", 2, "is missing");
    reader.at += 2;
    if (!read_side(&reader, &sides[1]))
        return false;
    if (*reader.at)
        return refuse(&reader, "->", 2, "stands twice");
    if (sides[0].ellipsis_grouped)
        return refuse(&reader, "...", 3, "stands in brackets on the left");
    for (int s = 0; s < 2; s++)
        for (const Factor *factor = sides[s].factors; factor < sides[s].factors + sides[s].count;
             factor++)
            if (pattern_find(&sides[!s], factor->name, factor->length) < 0)
                return refuse(&reader, factor->name, factor->length, "stands on one side only");
    return true;
}
