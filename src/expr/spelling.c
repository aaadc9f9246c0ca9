#include "expr/spelling.h"

#include "base/arith.h"

enum { LONGEST = 24 }; /* characters that are compared */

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
    /* A name that lies within the other, as cat does in concat, is near too. */
    bool within = rows > 2 && columns > 2 &&
                  (memmem(b, (size_t)columns, a.at, (size_t)rows) ||
                   memmem(a.at, (size_t)rows, b, (size_t)columns));
    return (int)(within ? min64(cost[rows][columns], 1) : cost[rows][columns]);
}

void speller_offer(Speller *speller, const char *known) {
    int distance = edit_distance(speller->wanted, known);
    if (!speller->nearest || distance < speller->distance) {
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
