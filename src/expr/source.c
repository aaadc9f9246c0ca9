#include "expr/source.h"

bool source_blame(SourceText *source, const char *at) {
    rst_error *error = &source->graph->error;
    if (error->line)
        return false;
    error->line = error->column = 1;
    for (const char *c = source->text; c < at; c++) {
        bool starts_character = (*c & 0xC0) != 0x80;
        bool ends_line = *c == '\n' || (*c == '\r' && c[1] != '\n');
        error->line += ends_line;
        error->column = ends_line ? 1 : error->column + starts_character;
    }
    return false;
}
