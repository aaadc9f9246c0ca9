/* The XML that gives the axes of a stack their names: T, Z, C, Y, X, and S for the samples of a
 * pixel. */
#pragma once

#include "files/output_file.h"

/* The extent of the axis with this letter, or 1 if there is none. */
int64_t ome_extent(const OutputTensor *item, char letter);

/* Refuses axes or a type that OME does not have. */
bool ome_admit(const OutputTensor *item);

/* As files_compose needs it. */
void ome_write(Text *text, const void *item);
