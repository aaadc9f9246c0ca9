/* What the XML of an OME-TIFF file says of the places of planes. */
#pragma once

#include "files/files.h"

/* A TiffData element: planes that follow each other, on pages that do. */
typedef struct {
    int64_t first[3]; /* the first plane's index on each axis */
    int64_t page;
    int64_t count; /* 0 for as many as there are pages */
    bool is_here;  /* rather than in another file of the set */

    bool names_file, has_our_uuid, has_our_name;
} OmeRun;

/* A Pixels element. Axes are in the order of its planes, the slowest first. */
typedef struct {
    char axes[4];
    int64_t sizes[3];
    OmeRun *runs;
    int64_t run_count;
} OmePixels;

typedef struct {
    OmePixels *items;
    int64_t count;
    Phrase problem; /* why it was not read to its end, or "" */
} OmeXml;

/* `name` is that of the file, without its folder. It may change the text, and fails
 * only for lack of memory. */
bool ome_xml_parse(OmeXml *xml, Arena *arena, char *text, const char *name);
