/* Lists of files or tensors whose names hold numbers. A list forgets those numbers, so a gap or
 * another order in it changes the result without any error. These checks warn instead. */
#pragma once

#include "files/files.h"

/* With numbers by their value, so that frame 10 follows frames 9 and 009. */
int compare_naturally(const char *a, const char *b);

typedef struct {
    const char *place; /* what a warning starts with */
    const char **names;
    int64_t count;
} NameList;

/* Files may count from anywhere and by any step, or have numbers that count nothing. */
void numbering_check_files(Files *files, NameList list);

/* Tensors are expected to count from 0, by 1. The first one's number starts at `first_number`. */
void numbering_check_tensors(Files *files, NameList list, const char *first_number);

/* For two lists whose items may be paired off. */
void numbering_check_pair(Files *files, NameList a, NameList b);
