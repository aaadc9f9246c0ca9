/* Windows suit one shape, so a chain such as x.T.ravel()[7:], which has long runs only in two
 * different shapes, is slow in any number of passes. It is then cut at some reshapes. The operand
 * of each goes to the temporary store in C order, and the rest reads it as an input of the new
 * shape. A chain is also cut on both sides of a take, whose operand may be stored so that each
 * index is one run.
 *
 * The search cuts in all those places, and then joins each cut again if that costs less. */
#include <string.h>

#include "base/arith.h"
#include "base/numbers/dtype.h"
#include "stream/input_boxes.h"
#include "stream/stream.h"

enum { ID_SPACING = 4 }; /* in our copy of the graph, to make room for the cuts around a take */

/* The search lowers the whole graph some hundred times for each cut. */
enum { MAX_CUTS = 256, MAX_CUTS_TIMES_NODES = 1 << 16 };

static const int64_t LARGEST_INTERMEDIATE = INT64_C(1) << 50;

typedef struct {
    Node *place;         /* in our copy of the graph. It holds one of the next two */
    Node joined, input;  /* the first is a reshape, or around a take a view that changes nothing */
    int outer_axis;      /* of its operand, in the store */
    Node slice;          /* of that operand: the rows that are needed, with that axis first */
    int64_t first, stop; /* the bytes that are needed */
    Intermediate intermediate;
} GraphCut;

typedef struct {
    rst_stream *stream;
    GraphCut *cuts;
    int count;
    double *costs, *trial_costs; /* of each cut's passes, and last of those of the outputs */
} CutSearch;

static int64_t node_bytes(const Node *node) {
    return node->elements * dtype_size(node->dtype);
}

static bool is_storable(const Node *node, int64_t least_bytes) {
    return !node->is_constant && node->elements > 1 && node_bytes(node) >= least_bytes &&
           node_bytes(node) <= LARGEST_INTERMEDIATE;
}

/* A take has one before it, another with its axis outermost, and one after it. */
static int cuts_at(const Node *node, int64_t least_bytes) {
    if (!node || (node->kind != NODE_RESHAPE && node->kind != NODE_TAKE) ||
        !is_storable(node, least_bytes) || !is_storable(node->operands[0], least_bytes))
        return 0;
    return node->kind == NODE_TAKE ? 3 : 1;
}

/* Counts the largest cuts that the search can afford, and returns their least size. */
static int64_t count_cuts(CutSearch *search) {
    const Job *job = &search->stream->job;
    int64_t most = min64(MAX_CUTS, MAX_CUTS_TIMES_NODES / job->node_count), least_bytes = 1;
    do {
        least_bytes *= 2;
        search->count = 0;
        for (int id = 0; id < job->node_count; id++)
            search->count += cuts_at(job->nodes[id], least_bytes);
    } while (search->count > most);
    return least_bytes;
}

static bool is_cut(const GraphCut *cut) {
    return cut->place->kind == NODE_INPUT;
}

static void set_cut(GraphCut *cut, bool cuts) {
    *cut->place = cuts ? cut->input : cut->joined;
}

/* Axis `i` of a tensor whose axis `outer` has been moved to the front. */
static int moved_axis(int i, int outer) {
    return i ? i - (i <= outer) : outer;
}

/* Makes `view` one of its operand, with the axis `outer` first. */
static bool set_view(Node *view, int outer, Arena *arena) {
    const Node *operand = view->operands[0];
    int64_t *shape = ARENA_NEW(arena, int64_t, operand->rank);
    ViewAxis *axes = ARENA_NEW(arena, ViewAxis, operand->rank);
    const int64_t *origin = ARENA_NEW(arena, int64_t, operand->rank);
    if (!shape || !axes || !origin)
        return false;
    for (int i = 0; i < operand->rank; i++) {
        shape[i] = operand->shape[moved_axis(i, outer)];
        axes[i] = (ViewAxis){UINT64_C(1) << moved_axis(i, outer), 1};
    }
    *view = (Node){.kind = NODE_VIEW,
                   .id = view->id,
                   .dtype = operand->dtype,
                   .rank = operand->rank,
                   .shape = shape,
                   .elements = operand->elements,
                   .operand_count = 1,
                   .operands = view->operands,
                   .depth = operand->depth,
                   .view = {axes, origin}};
    return true;
}

/* Puts a view that changes nothing into a free `place`, in front of an operand. */
static bool insert_view(Node *place, int id, const Node **operand, Arena *arena) {
    *place = (Node){.id = id, .operands = arena_copy(arena, operand, 1, sizeof(Node *))};
    *operand = place;
    return place->operands && set_view(place, 0, arena);
}

/* Fills the places up to `last`, which has a take, with two views, that take, and a third view. */
static bool surround_take(Node *last, const Node **operands, Arena *arena) {
    Node *take = last - 1;
    const Node *result = take;
    *take = *last;
    take->id--;
    return insert_view(take - 2, take->id - 2, operands, arena) &&
           insert_view(take - 1, take->id - 1, operands, arena) &&
           insert_view(last, last->id, &result, arena);
}

static bool add_cut(GraphCut *cut, rst_stream *stream, Node *place, int outer_axis,
                    Layout *layout) {
    Arena *arena = &stream->arena;
    *cut = (GraphCut){place, .outer_axis = outer_axis, .first = node_bytes(place)};
    cut->input = cut->joined = cut->slice = *cut->place;
    cut->input.kind = NODE_INPUT;
    cut->input.operand_count = 0;
    cut->input.input.index = stream->job.input_count++;
    set_cut(cut, true);

    int64_t strides[RST_MAX_RANK], stride = dtype_size(place->dtype);
    rst_tensor tensor = rst_value_tensor(cut->place);
    for (int i = tensor.rank; i--; stride *= tensor.shape[moved_axis(i, cut->outer_axis)])
        strides[moved_axis(i, cut->outer_axis)] = stride;
    tensor.strides = strides;
    return layout_init(layout, &tensor, "stream", arena) &&
           storage_init(&stream->inputs[cut->input.input.index], layout, true, NULL, arena);
}

/* Gives the stream a graph of its own, in which a cut changes one node, and an input for each. */
static bool copy_graph(CutSearch *search, int64_t least_bytes) {
    rst_stream *stream = search->stream;
    Arena *arena = &stream->arena;
    Job *job = &stream->job;
    int count = job->input_count + search->count;
    Node *nodes = ARENA_NEW(arena, Node, ID_SPACING * (int64_t)job->node_count);
    Target *outputs = arena_copy(arena, job->outputs, job->output_count, sizeof(Target));
    Layout *layouts = ARENA_NEW(arena, Layout, count);
    Storage *storages = ARENA_NEW(arena, Storage, count);
    if (!nodes || !outputs || !layouts || !storages)
        return false;
    job->inputs = memcpy(layouts, job->inputs, (size_t)job->input_count * sizeof(Layout));
    stream->inputs = memcpy(storages, stream->inputs, (size_t)job->input_count * sizeof(Storage));
    for (int i = 0; i < job->output_count; i++)
        outputs[i].node = &nodes[(ptrdiff_t)ID_SPACING * outputs[i].node->id];
    job->outputs = outputs;

    GraphCut *cut = search->cuts;
    for (int id = 0; id < job->node_count; id++) {
        const Node *node = job->nodes[id];
        if (!node)
            continue;
        const Node **operands = ARENA_NEW(arena, const Node *, node->operand_count);
        if (!operands)
            return false;
        for (int i = 0; i < node->operand_count; i++)
            operands[i] = &nodes[(ptrdiff_t)ID_SPACING * node->operands[i]->id];
        Node *copy = &nodes[(ptrdiff_t)ID_SPACING * id];
        *copy = *node;
        copy->id = ID_SPACING * id;
        copy->operands = operands;
        int cuts = cuts_at(node, least_bytes);
        if (cuts > 1 && !surround_take(copy, operands, arena))
            return false;
        for (int i = 0; i < cuts; i++)
            if (!add_cut(cut++, stream, i < cuts - 1 ? copy - (ID_SPACING - 1) + i : copy,
                         i == 1 ? node->take.axis : 0, &layouts[job->input_count]))
                return false;
    }
    return true;
}

/* ---- How much of each is needed */

/* With `outer` moved to the front: the first place whose extent is not 1, and the bytes of a row.
 */
static int find_rows(const Node *node, int outer, int64_t *row_bytes) {
    int i = 0;
    while (node->shape[moved_axis(i, outer)] == 1)
        i++;
    *row_bytes = node_bytes(node) / node->shape[moved_axis(i, outer)];
    return i;
}

/* For a number past the cuts, the outputs. */
static Batch batch_for(const CutSearch *search, int number) {
    const Job *job = &search->stream->job;
    return number < search->count
               ? (Batch){.count = 1, .targets = &search->cuts[number].intermediate.target}
               : (Batch){.count = job->output_count, .targets = job->outputs};
}

static bool note_needs(CutSearch *search, int reader) {
    rst_stream *stream = search->stream;
    Arena arena = arena_new(&stream->arena.allocator, &stream->error);
    InputBoxes boxes = input_boxes_new(stream->inputs, stream->indices);
    Batch batch = batch_for(search, reader);
    Job job;
    bool done = batch_job_init(&job, stream, &batch, &arena);
    job.reader = &boxes.reader;
    done = done && lower(&(Schedule){0}, &job, 0, &arena);
    for (int i = 0; done && i < boxes.count; i++) {
        const InputBox *box = &boxes.items[i];
        int number = box->input - stream->plan->job.input_count;
        if (number < 0)
            continue;
        GraphCut *cut = &search->cuts[number];
        int64_t row_bytes;
        int axis = moved_axis(find_rows(cut->place, cut->outer_axis, &row_bytes), cut->outer_axis);
        cut->first = min64(cut->first, box->start[axis] * row_bytes);
        cut->stop = max64(cut->stop, (box->start[axis] + box->extent[axis]) * row_bytes);
    }
    arena_free(&arena);
    return done;
}

static bool slice_operand(GraphCut *cut, Arena *arena) {
    Node *slice = &cut->slice;
    if (!set_view(slice, cut->outer_axis, arena))
        return false;
    int64_t row_bytes;
    int axis = find_rows(slice, 0, &row_bytes);
    int64_t first = cut->stop ? cut->first / row_bytes : 0,
            rows = max64(ceil_div(cut->stop, row_bytes) - first, 1);
    ((int64_t *)slice->view.origin)[moved_axis(axis, cut->outer_axis)] = first;
    ((int64_t *)slice->shape)[axis] = rows;
    slice->elements = rows * row_bytes / dtype_size(slice->dtype);
    Intermediate *intermediate = &cut->intermediate;
    intermediate->target.node = slice;
    intermediate->skipped = first * row_bytes;
    return storage_for_node(&intermediate->storage, &intermediate->target.layout, slice, arena);
}

/* ---- Which cuts pay */

static bool has_passes(const CutSearch *search, int number) {
    return number == search->count || is_cut(&search->cuts[number]);
}

static bool add_passes(const CutSearch *search, int number) {
    return number < search->count
               ? batches_add_intermediate(search->stream, &search->cuts[number].intermediate)
               : batches_add_outputs(search->stream);
}

/* It is audited unless it is above `bound` anyway. */
static bool measure_cost(const CutSearch *search, int number, double bound, double *cost) {
    search->stream->passes = (Passes){0};
    bool done = add_passes(search, number) && passes_audit(search->stream, bound);
    *cost = search->stream->passes.cost;
    return done;
}

static bool reaches(const CutSearch *search, int reader, const Node *node) {
    Arena arena = arena_new(&search->stream->arena.allocator, &search->stream->error);
    Batch batch = batch_for(search, reader);
    Job job;
    bool found = batch_job_init(&job, search->stream, &batch, &arena) &&
                 node->id < job.node_count && job.nodes[node->id];
    arena_free(&arena);
    return found;
}

static bool try_joining(CutSearch *search, int number) {
    GraphCut *cut = &search->cuts[number];
    double *costs = search->costs, *trial = search->trial_costs, saved = costs[number];
    set_cut(cut, false);
    for (int reader = number + 1; reader <= search->count; reader++) {
        trial[reader] = costs[reader];
        if (has_passes(search, reader) && reaches(search, reader, cut->place) &&
            !measure_cost(search, reader, costs[reader] + saved, &trial[reader]))
            return false;
        saved += costs[reader] - trial[reader];
    }
    set_cut(cut, saved < 0);
    trial[number] = 0;
    for (int i = number; !is_cut(cut) && i <= search->count; i++)
        costs[i] = trial[i];
    return !search->stream->error.status;
}

static bool find_cuts(CutSearch *search, double *cost) {
    for (int i = search->count; i >= 0; i--)
        if ((i < search->count && !slice_operand(&search->cuts[i], &search->stream->arena)) ||
            !note_needs(search, i) || !measure_cost(search, i, 0, &search->costs[i]))
            return false;
    for (int round = 0; round < 2; round++) /* first those that move an axis */
        for (int i = 0; i < search->count; i++)
            if ((search->cuts[i].outer_axis == 0) == round && !try_joining(search, i))
                return false;
    for (int i = 0; i <= search->count; i++)
        *cost += search->costs[i];
    return true;
}

bool intermediates_choose(rst_stream *stream, int64_t output_bytes) {
    CutSearch search = {.stream = stream};
    int64_t least_bytes = count_cuts(&search);
    double fair = FAIR_COST * (double)output_bytes + SEARCH_COST * search.count;
    if (!search.count || !passes_audit(stream, fair) || stream->passes.cost < fair)
        return !stream->error.status;
    Arena *arena = &stream->arena;
    Passes direct = stream->passes;
    double cost = 0;
    search.cuts = ARENA_NEW(arena, GraphCut, search.count);
    search.costs = ARENA_NEW(arena, double, search.count + 1);
    search.trial_costs = ARENA_NEW(arena, double, search.count + 1);
    stream->intermediates = ARENA_NEW(arena, const Intermediate *, search.count);
    if (stream->error.status || !copy_graph(&search, least_bytes) || !find_cuts(&search, &cost))
        return false;
    stream->passes = direct; /* whose batches still have the plan's own graph */
    if (!passes_audit(stream, cost) || stream->passes.cost < cost)
        return !stream->error.status;
    stream->passes = (Passes){0};
    for (int i = 0; i < search.count; i++) {
        Intermediate *intermediate = &search.cuts[i].intermediate;
        stream->intermediates[i] = intermediate;
        intermediate->offset = stream->passes.stored_bytes;
        stream->passes.stored_bytes +=
            is_cut(&search.cuts[i]) ? intermediate->target.layout.high : 0;
    }
    for (int i = 0; i <= search.count; i++)
        if (has_passes(&search, i) && !add_passes(&search, i))
            return false;
    return true;
}
