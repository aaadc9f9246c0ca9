/* What the samples of an image mean. An expression sees only the numbers, so their meaning goes
 * around it: to an output that can record it, or else into a warning. */
#pragma once

#include "files/files.h"

/* The values of TIFF's PhotometricInterpretation, which has more. */
enum {
    COLOURS_WHITE_IS_ZERO = 0,
    COLOURS_GREY = 1,
    COLOURS_RGB = 2,
    COLOURS_PALETTE = 3,
    COLOURS_CMYK = 5,
    COLOURS_YCBCR = 6,
    COLOURS_LAB = 8,
    COLOURS_OTHER = UINT16_MAX,
};

/* The values of TIFF's ExtraSamples. */
enum { EXTRA_DATA, EXTRA_PREMULTIPLIED_ALPHA, EXTRA_ALPHA };

typedef struct {
    const char *path; /* of the image */
    rst_dtype dtype;  /* native */
    uint16_t model, bits, samples;
    uint16_t extras;         /* the last samples, which are no part of the model */
    uint16_t alpha_at;       /* which of those is of the kind `alpha`; the others are data */
    uint16_t alpha;          /* EXTRA_DATA if there is none */
    const uint16_t *palette; /* 2^bits reds, then the greens and the blues; may be NULL */
    bool is_planar;
    bool has_colour_key; /* one colour stands for transparency */
    bool is_recomputed;  /* by an expression, so that the model may no longer hold */
    bool is_guess;       /* of a program that was given an array, and no picture */
} Colours;

/* Grey or RGB for 1 or 3 samples, and with alpha for 2 or 4. */
Colours colours_plain(const char *path, rst_dtype dtype, int samples);

bool colours_are_equal(const Colours *a, const Colours *b);

/* Those of a result that is made from both. NULL is what is no image, such as a list of indices. */
const Colours *colours_merge(Files *files, const Colours *a, const Colours *b);

/* Those of an expression's results. Any arithmetic spoils indices into a palette. 0 is still white
 * after a scaling, but `255 - x` may be meant to change just that. NULL also means a failure. */
const Colours *colours_after(Files *files, const Colours *colours, rst_results results);

/* What an output does with them. */
typedef struct {
    bool is_image;
    bool records_model;
    int alpha_sample; /* the last, if it marks that as alpha without being told; otherwise 0 */
} ColourSupport;

/* Warns of what the output at `path` loses. */
void colours_check(Files *files, const Colours *colours, const char *path, ColourSupport support);

/* Warns unless an Orientation, of TIFF or EXIF, leaves the image as it is stored. */
void orientation_check(Files *files, const char *path, int orientation);
