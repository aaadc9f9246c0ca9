/* The words that every back end uses for a schedule. */
#include "lower/lower.h"

Phrase buffer_text(const Job *job, int buffer, bool is_source) {
    if (buffer < 0)
        return phrase(buffer == SCRATCH ? "scratch" : "a constant");
    if (is_source && job->input_names && job->input_names[buffer])
        return phrase("%s", job->input_names[buffer]);
    return phrase("%s %d", is_source ? "input" : "output", buffer);
}

void explain_staging(const Node *staged, const char *reason, Text *text) {
    if (staged)
        text_add(text, "; stages a value of shape %s, because %s",
                 tuple_text(staged->shape, staged->rank).text, reason);
    text_add(text, "\n");
}
