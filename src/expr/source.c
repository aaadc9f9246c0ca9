#include "expr/source.h"

bool source_blame(Source *source, const char *at) {
    rst_error *error = &source->graph->error;
    if (error->line)
        return false;
    error->line = error->column = 1;
    for (const char *c = source->text; c < at; c++) {
        bool starts_character = (*c & 0xC0) != 0x80;
        error->line += *c == '\n';
        error->column = *c == '\n' ? 1 : error->column + starts_character;
    }
    return false;
}
