/* Operations that split axes, permute the pieces and merge them again. */
#include <string.h>

#include "base/arith.h"
#include "base/text.h"
#include "graph/ops.h"
#include "graph/ops/pattern.h"

typedef struct {
    const char *who;
    const Node *x;
    PatternSide sides[2];
    int64_t sizes[RST_MAX_RANK + 1]; /* of the factors on the left; -1 until known */
    int hidden;                      /* the axes that an ellipsis stands for */
} Rearrangement;

static bool note_sizes(Rearrangement *job, const rst_axis_size *sizes, int64_t count) {
    for (int i = 0; i < job->sides->count; i++)
        job->sizes[i] = -1;
    for (int64_t i = 0; i < count; i++) {
        const char *name = sizes && sizes[i].name ? sizes[i].name : "";
        int factor = pattern_find(job->sides, name, (int)strnlen(name, RST_MAX_TEXT));
        if (factor < 0 || factor == job->sides->ellipsis)
            return fail(&job->x->graph->error, RST_ERROR_VALUE,
                        "%s: the pattern has no axis '%.60s'", job->who, name);
        if (sizes[i].size < 0 || job->sizes[factor] >= 0)
            return fail(&job->x->graph->error, RST_ERROR_VALUE, "%s: %.60s=%" PRId64 " is %s",
                        job->who, name, sizes[i].size,
                        sizes[i].size < 0 ? "negative" : "its second size");
        job->sizes[factor] = sizes[i].size;
    }
    return true;
}

/* Finds the size of the one factor of an axis that has none. */
static bool divide_axis(Rearrangement *job, int group, int axis) {
    const Node *x = job->x;
    int64_t known = 1, *open = NULL;
    bool fits = true;
    for (int i = 0; i < job->sides->count; i++) {
        const Factor *factor = &job->sides->factors[i];
        if (factor->group != group)
            continue;
        if (job->sizes[i] < 0 && open)
            return fail(&x->graph->error, RST_ERROR_VALUE,
                        "%s: axis %d has two parts of unknown size; give one, as in %.*s=2",
                        job->who, axis, (int)min64(factor->length, 60), factor->name);
        open = job->sizes[i] < 0 ? &job->sizes[i] : open;
        fits = fits && checked_mul(known, job->sizes[i] < 0 ? 1 : job->sizes[i], &known);
    }
    if (!fits || (open ? !known || x->shape[axis] % known : known != x->shape[axis]))
        return fail(&x->graph->error, RST_ERROR_VALUE, "%s: axis %d of shape %s is not %s%" PRId64,
                    job->who, axis, tuple_text(x->shape, x->rank).text,
                    open ? "a multiple of " : "", fits ? known : INT64_MAX);
    if (open)
        *open = x->shape[axis] / known;
    return true;
}

static bool divide_axes(Rearrangement *job) {
    const PatternSide *left = job->sides;
    const Node *x = job->x;
    int skipped = left->ellipsis < 0 ? left->groups : left->factors[left->ellipsis].group;
    int named = left->groups - (left->ellipsis >= 0);
    job->hidden = x->rank - named;
    if (left->ellipsis < 0 ? job->hidden != 0 : job->hidden < 0)
        return fail(&x->graph->error, RST_ERROR_VALUE, "%s: needs %s%d axes, not shape %s",
                    job->who, left->ellipsis < 0 ? "" : "at least ", named,
                    tuple_text(x->shape, x->rank).text);
    for (int group = 0; group < left->groups; group++)
        if (group != skipped &&
            !divide_axis(job, group, group < skipped ? group : group + job->hidden - 1))
            return false;
    return true;
}

static const Node *apply(const Rearrangement *job) {
    const PatternSide *left = job->sides, *right = left + 1;
    enum { ROOM = 2 * RST_MAX_RANK + 1 };
    int64_t split[ROOM], order[ROOM], merged[ROOM], rank = 0, merged_rank = 0,
                                                    first[RST_MAX_RANK + 2];
    for (int i = 0; i < left->count; i++) {
        first[i] = rank;
        for (int j = 0; j < (i == left->ellipsis ? job->hidden : 1); j++)
            split[rank++] =
                i == left->ellipsis ? job->x->shape[left->factors[i].group + j] : job->sizes[i];
    }
    first[left->count] = rank;
    const Node *pieces = node_reshape(job->who, job->x, (rst_dims){split, rank});
    if (!node_ok(pieces))
        return pieces;

    for (int group = 0, i = 0, placed = 0; group < right->groups; group++) {
        bool spread =
            i == right->ellipsis && right->factors[i].group == group && !right->ellipsis_grouped;
        if (!spread)
            merged[merged_rank++] = 1;
        for (; i < right->count && right->factors[i].group == group; i++) {
            int source = pattern_find(left, right->factors[i].name, right->factors[i].length);
            for (int64_t axis = first[source]; axis < first[source + 1]; axis++) {
                order[placed++] = axis;
                if (spread)
                    merged[merged_rank++] = 1;
                merged[merged_rank - 1] *= split[axis];
            }
        }
    }
    const Node *moved = rst_transpose(pieces, (rst_dims){order, rank});
    return node_ok(moved) ? node_reshape(job->who, moved, (rst_dims){merged, merged_rank}) : moved;
}

static const Node *rearrange(const char *who, const Node *x, const char *pattern,
                             const rst_axis_size *sizes, int64_t count) {
    if (!node_ok(x))
        return node_failed(x);
    Rearrangement job = {.who = who, .x = x};
    return pattern_parse(who, pattern ? pattern : "", job.sides, &x->graph->error) &&
                   note_sizes(&job, sizes, count) && divide_axes(&job)
               ? apply(&job)
               : node_failed(x);
}

rst_value rst_rearrange(rst_value x, const char *pattern, const rst_axis_size *sizes,
                        int64_t count) {
    return rearrange("rearrange", x, pattern, sizes, count);
}

static const Node *move_blocks(const char *who, const Node *x, int64_t block, rst_block_order order,
                               bool to_depth) {
    static const char *const spaces[] = {"n (h p) (w q) c", "n c (h p) (w q)"};
    static const char *const depths[] = {"n h w (p q c)", "n h w (c p q)", "n (p q c) h w",
                                         "n (c p q) h w"};
    if (!node_ok(x))
        return node_failed(x);
    if ((unsigned)order > RST_NCHW_CRD)
        return graph_fail(x->graph, RST_ERROR_VALUE, "%s: %d is not an order of blocks", who,
                          (int)order);
    if (block < 1)
        return graph_fail(x->graph, RST_ERROR_VALUE,
                          "%s: the block size is %" PRId64 " but must be 1 or more", who, block);
    Phrase pattern;
    Text text = text_over(pattern.text, sizeof pattern.text);
    text_add(&text, "%s -> %s", to_depth ? spaces[order / 2] : depths[order],
             to_depth ? depths[order] : spaces[order / 2]);
    return rearrange(who, x, pattern.text, (rst_axis_size[]){{"p", block}, {"q", block}}, 2);
}

rst_value rst_space_to_depth(rst_value x, int64_t block, rst_block_order order) {
    return move_blocks("space_to_depth", x, block, order, true);
}

rst_value rst_depth_to_space(rst_value x, int64_t block, rst_block_order order) {
    return move_blocks("depth_to_space", x, block, order, false);
}
