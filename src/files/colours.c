#include "files/colours.h"

#include <string.h>

#include "files/types.h"
#include "graph/graph.h"

Colours colours_plain(const char *path, rst_dtype dtype, int samples) {
    bool has_alpha = samples % 2 == 0;
    return (Colours){path,
                     type_native(dtype),
                     samples < 3 ? COLOURS_GREY : COLOURS_RGB,
                     (uint16_t)(8 * rst_dtype_size(dtype)),
                     (uint16_t)samples,
                     .extras = has_alpha,
                     .alpha = has_alpha ? EXTRA_ALPHA : EXTRA_DATA};
}

static bool have_one_palette(const Colours *a, const Colours *b) {
    return a->palette == b->palette ||
           (a->palette && b->palette &&
            !memcmp(a->palette, b->palette, 3 * sizeof *a->palette << a->bits));
}

bool colours_are_equal(const Colours *a, const Colours *b) {
    return a->dtype == b->dtype && a->model == b->model && a->bits == b->bits &&
           a->samples == b->samples && a->extras == b->extras && a->alpha_at == b->alpha_at &&
           a->alpha == b->alpha && a->is_planar == b->is_planar &&
           a->has_colour_key == b->has_colour_key && a->is_recomputed == b->is_recomputed &&
           have_one_palette(a, b);
}

/* What "the image ..." goes on with; NULL for plain brightness, as programs assume it. */
static const char *peculiarity(const Colours *colours) {
    switch (colours->model) {
    case COLOURS_GREY:
    case COLOURS_RGB:
        return colours->alpha == EXTRA_PREMULTIPLIED_ALPHA ? "has premultiplied alpha" : NULL;
    case COLOURS_WHITE_IS_ZERO:
        return "has 0 for white";
    case COLOURS_PALETTE:
        return "holds indices into a palette";
    case COLOURS_CMYK:
        return "is CMYK";
    case COLOURS_YCBCR:
        return "is YCbCr";
    case COLOURS_LAB:
        return "is CIELAB";
    default:
        return "is neither grey nor RGB";
    }
}

const Colours *colours_merge(Files *files, const Colours *a, const Colours *b) {
    static const Colours mixed = {"another input", .model = COLOURS_GREY}; /* it fits no output */
    if (!a || !b || colours_are_equal(a, b))
        return a ? a : b;
    const Colours *odd = peculiarity(a) ? a : b, *other = odd == a ? b : a;
    if (peculiarity(odd))
        file_warn(files, odd->path,
                  "%s, but is used with samples of %.200s that mean other colours; the numbers "
                  "are not converted",
                  peculiarity(odd), other->path == odd->path ? "its own" : other->path);
    return &mixed;
}

static bool spoils(const Node *node, const Colours *colours) {
    if (node->kind == NODE_TAKE) /* a table that the samples look up */
        return node->operand_count > 1 && node->operands[1]->dtype == colours->dtype;
    if (node->kind != NODE_STEP || node->step < STEP_ADD)
        return false;
    bool keeps_order = node->step == STEP_MULTIPLY || node->step == STEP_DIVIDE ||
                       (node->step >= STEP_AT_LEAST && node->step <= STEP_MINIMUM);
    return colours->model == COLOURS_PALETTE || !keeps_order || node->operand_count > 1;
}

/* Operands have lower numbers than their nodes, so one pass from the top finds them all. */
const Colours *colours_after(Files *files, const Colours *colours, rst_results results) {
    if (!colours || (colours->model != COLOURS_PALETTE && colours->model != COLOURS_WHITE_IS_ZERO))
        return colours;
    int count = results.count ? results.values[0]->graph->node_count : 0;
    const Node **reached = ARENA_NEW(&files->arena, const Node *, count + 1);
    Colours *after = arena_copy(&files->arena, colours, 1, sizeof *colours);
    if (!reached || !after)
        return NULL;
    for (int i = 0; i < results.count; i++)
        reached[results.values[i]->id] = results.values[i];
    for (int id = count; id >= 0; id--) {
        const Node *node = reached[id];
        if (!node || node->is_constant)
            continue;
        after->is_recomputed |= spoils(node, colours);
        for (int i = 0; i < node->operand_count; i++)
            reached[node->operands[i]->id] = node->operands[i];
    }
    return after;
}

void colours_check(Files *files, const Colours *colours, const char *path, ColourSupport support) {
    bool is_image = support.is_image;
    int whole_bits = colours->bits < 8 ? 8 : 16;
    bool wants_numbers =
        colours->is_guess || (colours->model == COLOURS_PALETTE && files->keeps_indices);
    if (!support.records_model && peculiarity(colours) && (is_image || !wants_numbers))
        file_warn(files, colours->path,
                  "%s, which %.200s does not record; the numbers are not converted",
                  peculiarity(colours), path);
    if (is_image && colours->model != COLOURS_PALETTE && colours->bits > 1 && colours->bits % 8)
        file_warn(files, colours->path,
                  "has samples of %d bits, and %.200s has more; multiply by %d for the same "
                  "brightness in %d bits",
                  colours->bits, path, ((1 << whole_bits) - 1) / ((1 << colours->bits) - 1),
                  whole_bits);
    int own = colours->samples - colours->extras;
    if (!support.records_model && support.alpha_sample >= own && support.alpha_sample &&
        support.alpha_sample < colours->samples &&
        !(colours->alpha && own + colours->alpha_at == support.alpha_sample))
        file_warn(files, colours->path, "its sample %d is not alpha, but %.200s makes it so",
                  support.alpha_sample, path);
    if (is_image && colours->has_colour_key)
        file_warn(files, colours->path,
                  "has a colour that stands for transparency, which %.200s does not record", path);
}

void orientation_check(Files *files, const char *path, int orientation) {
    static const char *const uprights[] = {
        "fliplr(x)",        "rot90(x, 2)",  "flipud(x)",
        "x.swapaxes(0, 1)", "rot90(x, -1)", "rot90(x, 2).swapaxes(0, 1)",
        "rot90(x)",
    };
    if (orientation >= 2 && orientation - 2 < COUNT_OF(uprights))
        file_warn(files, path, "has the orientation %d, which is not applied; viewers show %s",
                  orientation, uprights[orientation - 2]);
}
