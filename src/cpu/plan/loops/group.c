#include "cpu/plan/loops/group.h"

#include <string.h>

#include "base/sort.h"
#include "kernels/prefetcher.h"

/* The loops that a group would share, at one end. Members may have merged their loops in different
 * places, so these are split wherever any member's are. */
typedef struct {
    End end;
    int64_t pitch; /* loops with a shorter stride are a member's own; 0 in a flat group */
    int rank;
    int64_t counts[MAX_DIMS], strides[MAX_DIMS];
} SharedLoops;

static bool is_shared(const SharedLoops *sharing, const Dim *dim) {
    return abs64(dim->stride[sharing->end]) >= sharing->pitch;
}

static bool shares_as_it_is(const SharedLoops *sharing, const LoopNest *nest) {
    int at = 0;
    for (const Dim *dim = nest->dims; dim < nest->dims + nest->rank; dim++)
        if (is_shared(sharing, dim) && (at == sharing->rank || dim->count != sharing->counts[at] ||
                                        dim->stride[sharing->end] != sharing->strides[at++]))
            return false;
    return at && at == sharing->rank;
}

/* Refines the shared loops by those of a nest, or leaves them and returns false. */
static bool share_with(SharedLoops *sharing, const LoopNest *nest) {
    int64_t counts[MAX_DIMS], strides[MAX_DIMS], done = 1; /* of our loop `at` */
    int rank = 0, at = 0;
    for (const Dim *dim = nest->dims; dim < nest->dims + nest->rank; dim++) {
        for (int64_t left = dim->count; is_shared(sharing, dim) && left > 1; rank++) {
            counts[rank] = left;
            strides[rank] = dim->count / left * dim->stride[sharing->end];
            if (sharing->rank) {
                if (at == sharing->rank || strides[rank] != done * sharing->strides[at])
                    return false;
                int64_t ours = sharing->counts[at] / done;
                counts[rank] = min64(left, ours);
                if (max64(left, ours) % counts[rank])
                    return false;
                done = counts[rank] == ours ? 1 : done * counts[rank];
                at += done == 1;
            }
            left /= counts[rank];
        }
    }
    if (!rank || at < sharing->rank)
        return false;
    for (sharing->rank = 0; sharing->rank < rank; sharing->rank++) {
        sharing->counts[sharing->rank] = counts[sharing->rank];
        sharing->strides[sharing->rank] = strides[sharing->rank];
    }
    return true;
}

/* Puts a member's own loops first, and splits the others as they are shared. */
static bool arrange_loops(LoopNest *nest, const SharedLoops *sharing, Arena *arena) {
    int own = 0;
    for (int i = 0; i < nest->rank; i++)
        if (!is_shared(sharing, &nest->dims[i]))
            dims_promote(nest->dims, i, own++);
    if (nest->rank == own + sharing->rank)
        return true;
    Dim *dims = ARENA_NEW(arena, Dim, own + sharing->rank);
    if (!dims)
        return false;
    for (int i = 0; i < own; i++)
        dims[i] = nest->dims[i];
    const Dim *whole = nest->dims + own;
    for (int64_t i = 0, done = 1; i < sharing->rank; i++) {
        dims[own + i] = dim_scaled(whole, sharing->counts[i], done);
        done = done * sharing->counts[i] == whole->count ? 1 : done * sharing->counts[i];
        whole += done == 1;
    }
    nest->dims = dims;
    nest->rank = own + sharing->rank;
    return true;
}

/* What some members make of an item. */
typedef struct {
    int64_t low, high, used; /* bytes at the shared end */
    int64_t staged, room;    /* and in a staged tile, where they may have this many */
} GroupItem;

#define EMPTY_ITEM ((GroupItem){INT64_MAX, INT64_MIN, 0, 0, MAX_STAGED})

/* Whether an operand moves along a member's own loops. */
static bool moves_within(const LoopNest *nest, size_t operand, End end, int64_t pitch) {
    for (const Dim *dim = nest->dims; dim < nest->dims + nest->rank; dim++)
        if (abs64(dim->stride[end]) < pitch && dim->stride[operand])
            return true;
    return false;
}

static void item_add(GroupItem *item, const LoopNest *nest, End end, int64_t pitch) {
    int64_t size = nest_element_size(nest, end), low = nest->offset[end], high = low + size;
    int64_t elements = 1;
    for (const Dim *dim = nest->dims; dim < nest->dims + nest->rank; dim++) {
        if (abs64(dim->stride[end]) < pitch) {
            *(dim->stride[end] < 0 ? &low : &high) += (dim->count - 1) * dim->stride[end];
            elements *= dim->count;
        }
    }
    item->low = min64(item->low, low);
    item->high = max64(item->high, high);
    item->used += elements * size;
    item->staged += elements * (nest->size + (nest->steps ? nest_element_size(nest, SRC) : 0));
    for (const Visit *step = nest->region->route.formula ? NULL : nest->steps; step;
         step = step->next)
        if (step->form && moves_within(nest, visit_operand(step), end, pitch))
            item->staged += elements * dtype_size(step_operand_type(step->node));

    /* A member that transposes its own loops with a shared one needs a line of that in a tile. */
    if (elements == 1)
        return;
    const Dim *near = &nest->dims[end == DST ? nearest_in_source(nest->dims, nest->rank, 0) : 0];
    int64_t step = abs64(near->stride[other_end(end)]);
    if (step && abs64(near->stride[end]) >= pitch)
        item->room = min64(item->room, MAX_STAGED / clamp64(CACHE_LINE / step, 1, near->count));
}

/* As where each part of a concat is cast, or where a roll cuts the result of a step in two. */
static bool steps_are_alike(const Visit *a, const Visit *b) {
    for (; a && b && a != b; a = a->next, b = b->next) {
        const Node *one = a->node, *other = b->node;
        if (one->step != other->step || one->dtype != other->dtype ||
            one->operands[0]->dtype != other->operands[0]->dtype || a->form != b->form)
            return false;
        if (one->table.data != other->table.data &&
            (a->form ||
             memcmp(one->table.data, other->table.data, (size_t)dtype_size(one->dtype)) != 0))
            return false;
    }
    return a == b;
}

static bool may_join(const LoopNest *first, const LoopNest *nest, End end) {
    return nest_buffer(first, end) == nest_buffer(nest, end) &&
           first->anchor[end] == nest->anchor[end] && !nest->region->route.lookups &&
           (end == DST || !nest->steps);
}

/* The most of the sorted nests that start within `pitch` of the first, and make a good item. */
static int count_members(const LoopNest *nests, int64_t count, int64_t pitch,
                         SharedLoops *sharing) {
    End end = sharing->end;
    GroupItem item = EMPTY_ITEM;
    int members = 0;
    sharing->rank = 0;
    for (int m = 0; m < min64(count, MAX_MEMBERS); m++) {
        if (!may_join(nests, &nests[m], end) || nests[m].offset[end] - nests->offset[end] >= pitch)
            break;
        item_add(&item, &nests[m], end, sharing->pitch);
        if (item.staged > item.room ||
            !(shares_as_it_is(sharing, &nests[m]) || share_with(sharing, &nests[m])))
            break;
        int64_t span = item.high - item.low;
        if (end == DST ? span == item.used : span <= 2 * item.used + CACHE_LINE)
            members = m + 1;
    }
    return members;
}

/* Tries each loop of the first nest as the innermost that is shared. */
static int choose_members(const LoopNest *nests, int64_t count, bool flat, SharedLoops *sharing) {
    End end = sharing->end;
    int most = 1;
    int64_t best = 0;
    bool is_current = false; /* the shared loops are those of the best */
    for (int i = 0; count > 1 && i < (flat ? 1 : nests->rank); i++) {
        int64_t pitch = abs64(nests->dims[i].stride[end]);
        if (nests[1].offset[end] - nests->offset[end] >= pitch)
            continue;
        sharing->pitch = flat ? 0 : pitch;
        int members = count_members(nests, count, pitch, sharing);
        if (members > most || (members == most && pitch < best)) {
            most = members;
            best = pitch;
        }
        is_current = pitch == best && members == min64(count, MAX_MEMBERS);
    }
    if (is_current)
        return most;
    sharing->pitch = flat ? 0 : best;
    return best ? count_members(nests, most, best, sharing) : 1;
}

/* The hull's own loop, if the constants of the members' steps lie in their tables as the elements
 * lie in an item. Otherwise it counts 0. */
static Dim hull_loop(Group group) {
    const LoopNest *first = group.members;
    int64_t size = first->size, apart = first[1].offset[DST] - first->offset[DST];
    Dim loop = {group_width(group, DST) / size, {size}};
    for (int t = FIRST_TABLE; t < OPERANDS; t++) {
        int64_t slope = loop.stride[t] = (first[1].offset[t] - first->offset[t]) / (apart / size);
        for (const LoopNest *nest = first; nest < first + group.count; nest++) {
            int own = nest->rank - group.rank;
            bool fits = is_product(nest->offset[t] - first->offset[t], slope,
                                   (nest->offset[DST] - first->offset[DST]) / size);
            for (int i = 0; i < nest->rank; i++)
                fits &= i < own ? is_product(nest->dims[i].stride[t], slope,
                                             nest->dims[i].stride[DST] / size)
                                : nest->dims[i].stride[t] ==
                                      group_loops(group, first)[i - own].stride[t];
            loop.count *= fits;
        }
    }
    return loop;
}

bool group_has_steps(Group group) {
    for (int m = 0; m < group.count; m++)
        if (group.members[m].steps)
            return true;
    return false;
}

/* The hull needs rows that are worth a call: long items, or ones that follow each other. */
bool group_shares_steps(Group group) {
    enum { FEW = 8 };
    const LoopNest *first = group.members;
    for (const LoopNest *nest = first; nest < first + group.count; nest++)
        if (!nest->steps || nest->region->route.formula ||
            !steps_are_alike(first->steps, nest->steps))
            return false;
    if (group.count == 1)
        return false;
    int64_t count = hull_loop(group).count;
    return count >= FEW ||
           (count && group_loops(group, group.members)->stride[DST] == group_width(group, DST));
}

/* Members with steps of their own each stage their results, which only narrow ones gain by. */
static bool gains_by_mixing(Group group) {
    enum { NARROW = 8 * CACHE_LINE };
    int64_t width = group_width(group, DST), staged = 2 * width, reads = 0;
    for (const LoopNest *nest = group.members; nest < group.members + group.count; nest++) {
        int64_t bytes;
        reads += nest_reads(nest, &bytes);
        staged += bytes * dims_items(nest->dims, nest->rank - group.rank);
    }
    return width <= (int64_t)NARROW * group.count && staged <= MAX_STAGED && reads <= MAX_MEMBERS;
}

static int compare_nests(const void *first, const void *second, const void *context) {
    const LoopNest *a = first, *b = second;
    End end = *(const End *)context;
    int order = compare64(a->anchor[end], b->anchor[end]);
    order = order ? order : compare64(nest_buffer(a, end), nest_buffer(b, end));
    return order ? order : compare64(a->offset[end], b->offset[end]);
}

/* Most often they are in order already, or in the opposite order. */
static void sort_nests(LoopNest *nests, int64_t count, End end) {
    int64_t rising = 0;
    for (int64_t i = 1; i < count; i++)
        rising += compare_nests(&nests[i - 1], &nests[i], &end) <= 0;
    for (int64_t i = 0; !rising && i < count / 2; i++) {
        LoopNest low = nests[count - 1 - i];
        nests[count - 1 - i] = nests[i];
        nests[i] = low;
    }
    if (rising && rising < count - 1)
        sort(nests, count, sizeof *nests, compare_nests, &end);
}

static bool visit_each(LoopNest *nests, int64_t count, GroupVisitor *visit, void *context) {
    for (int64_t i = 0; i < count; i++)
        if (!visit(context, group_of_one(&nests[i])))
            return false;
    return true;
}

/* Groups move to the front as they are found, and then stay where they are. */
bool groups_find(LoopNest *nests, int64_t count, bool flat, Arena *arena, GroupVisitor *visit,
                 void *context) {
    SharedLoops sharing;
    for (End end = DST; end <= SRC && count > 1; end++) {
        sharing.end = end;
        sort_nests(nests, count, end);
        for (LoopNest *next = nests; next < nests + count;) {
            int members = choose_members(next, nests + count - next, flat, &sharing);
            if (members < 2) {
                next++;
                continue;
            }
            Group group = {nests, members, sharing.rank, end};
            for (; members--; count--) {
                LoopNest member = *next;
                *next++ = *nests;
                *nests = member;
                if (!arrange_loops(nests++, &sharing, arena))
                    return false;
            }
            if (group_has_steps(group) && !group_shares_steps(group) && !gains_by_mixing(group)
                    ? !visit_each(group.members, group.count, visit, context)
                    : !visit(context, group))
                return false;
        }
    }
    return visit_each(nests, count, visit, context);
}

int64_t group_width(Group group, End end) {
    int64_t width = 0;
    for (const LoopNest *nest = group.members; nest < group.members + group.count; nest++)
        width += nest_element_size(nest, end) * dims_items(nest->dims, nest->rank - group.rank);
    return width;
}

bool group_hull(LoopNest *hull, Group group, Arena *arena) {
    *hull = *group.members;
    hull->rank = 1 + group.rank;
    if (!(hull->dims = ARENA_NEW(arena, Dim, hull->rank)))
        return false;
    int64_t pitch = INT64_MAX;
    for (int i = 0; i < group.rank; i++) {
        hull->dims[1 + i] = group_loops(group, group.members)[i];
        pitch = min64(pitch, abs64(hull->dims[1 + i].stride[group.shared]));
    }
    if (group_shares_steps(group)) {
        *hull->dims = hull_loop(group);
        return true;
    }
    hull->steps = NULL;
    GroupItem item = EMPTY_ITEM;
    for (int m = 0; m < group.count; m++)
        item_add(&item, &group.members[m], group.shared, pitch);
    hull->size = 1;
    hull->offset[group.shared] = item.low;
    *hull->dims = (Dim){item.high - item.low, {1, 1}};
    return true;
}

bool group_is_planes(Group group) {
    const LoopNest *first = group.members;
    for (int m = 1; m < group.count; m++)
        if (first[m].size != first->size ||
            first[m].offset[group.shared] != first->offset[group.shared] + m * first->size)
            return false;
    return true;
}
