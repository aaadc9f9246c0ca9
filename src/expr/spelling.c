#include "expr/spelling.h"

#include "base/arith.h"

enum {
    LONGEST = 24,  /* characters that are compared */
    LONG_NAME = 8, /* from this length on, two slips are likely enough */
};

/* Names of NumPy, PyTorch and Python that are a slip away from ours, but mean something else. */
static const char *const lookalikes[] = {
    "bitwise_not", "cfloat",   "complex32", "dsplit",    "dtypes",    "fabs",   "fill",
    "flat",        "flatiter", "float8",    "float96",   "float128",  "fmod",   "hsplit",
    "insert",      "int",      "int2",      "int4",      "int128",    "int_",   "intc",
    "intp",        "modf",     "print",     "type",      "uint",      "uint2",  "uint4",
    "uint128",     "uintc",    "uintp",     "unflatten", "unsqueeze", "vsplit", "zero_",
};

/* The edits that turn one into the other. Exchanging two neighbours is one. */
static int edit_distance(Word a, const char *b) {
    int rows = (int)min64(a.length, LONGEST), columns = (int)strnlen(b, LONGEST);
    int64_t cost[LONGEST + 1][LONGEST + 1] = {{0}};
    for (int i = 0; i <= rows; i++) {
        for (int j = 0; j <= columns; j++) {
            cost[i][j] =
                !i || !j ? i + j
                         : min64(min64(cost[i - 1][j], cost[i][j - 1]) + 1,
                                 cost[i - 1][j - 1] + ((a.at[i - 1] | 0x20) != (b[j - 1] | 0x20)));
            if (i > 1 && j > 1 && a.at[i - 1] == b[j - 2] && a.at[i - 2] == b[j - 1])
                cost[i][j] = min64(cost[i][j], cost[i - 2][j - 2] + 1);
        }
    }
    return (int)cost[rows][columns];
}

static bool is_lookalike(Word name) {
    for (int i = 0; i < COUNT_OF(lookalikes); i++)
        if (word_is(name, lookalikes[i]))
            return true;
    return false;
}

void speller_offer(Speller *speller, const char *known) {
    int distance = edit_distance(speller->wanted, known);
    bool is_likely = distance <= (speller->wanted.length < LONG_NAME ? 1 : 2);
    if (is_likely && !word_is(speller->wanted, known) && !is_lookalike(speller->wanted) &&
        (!speller->nearest || distance < speller->distance)) {
        speller->nearest = known;
        speller->distance = distance;
    }
}

Phrase speller_hint(const Speller *speller) {
    Phrase result;
    Text text = text_over(result.text, sizeof result.text);
    if (speller->nearest)
        text_add(&text, "; did you mean '%.60s'?", speller->nearest);
    return result;
}
