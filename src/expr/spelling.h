/* The known name that an unknown one is most likely a typing mistake for. */
#pragma once

#include "base/text.h"
#include "expr/source.h"

typedef struct {
    Word wanted;
    const char *nearest; /* NULL until a likely one is offered */
    int distance;
} Speller;

void speller_offer(Speller *speller, const char *known);

/* "; did you mean 'flip'?", or "" if there is none. */
Phrase speller_hint(const Speller *speller);
