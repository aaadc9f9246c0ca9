/* The known name that is nearest to a mistaken one. */
#pragma once

#include "base/text.h"
#include "expr/source.h"

typedef struct {
    Word wanted;
    const char *nearest; /* NULL until one is offered */
    int distance;
} Speller;

void speller_offer(Speller *speller, const char *known);

/* "; did you mean 'flip'?", or "" if nothing was offered. */
Phrase speller_hint(const Speller *speller);
