/* Element types, as NumPy's users spell them. */
#pragma once

#include "expr/spelling.h"
#include "expr/value.h"

/* For a name such as float32 or int; otherwise 0. */
rst_dtype type_named(Word name);

void types_offer(Speller *speller);

/* From such a name, or a string that holds one or a code such as '>f4'. */
bool value_dtype(SourceText *source, const Value *value, const char *who, rst_dtype *dtype);
