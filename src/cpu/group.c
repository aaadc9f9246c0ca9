#include "cpu/group.h"

#include "base/sort.h"

/* Copies that may share a group compare equal here. */
static int compare_kinds(const Copy *a, const Copy *b, End end) {
    int order = compare64(a->buffer[end], b->buffer[end]);
    order = order ? order : compare64(a->dims->stride[end], b->dims->stride[end]);
    return order ? order : compare64(dims_items(a->dims, a->rank), dims_items(b->dims, b->rank));
}

static int compare_copies(const void *first, const void *second, const void *context) {
    const Copy *a = first, *b = second;
    End end = *(const End *)context;
    int order = compare_kinds(a, b, end);
    return order ? order : compare64(a->offset[end], b->offset[end]);
}

/* Where loops end, as counts of items, each a multiple of the one before. Members may have merged
 * their loops in different places. */
typedef struct {
    int64_t ends[MAX_DIMS];
    int count;
} Nesting;

/* Adds the ends of a copy's loops, or returns false if they do not nest with the others. */
static bool nesting_add(Nesting *nesting, const Copy *copy) {
    int64_t merged[MAX_DIMS], reached = 1, theirs = copy->dims->count;
    int count = 0;
    for (int i = 0, j = 0; j < copy->rank; reached = merged[count++]) {
        int64_t ours = i < nesting->count ? nesting->ends[i] : theirs;
        merged[count] = min64(ours, theirs);
        if (merged[count] % reached)
            return false;
        i += ours == merged[count];
        if (theirs == merged[count] && ++j < copy->rank)
            theirs *= copy->dims[j].count;
    }
    for (nesting->count = 0; nesting->count < count; nesting->count++)
        nesting->ends[nesting->count] = merged[nesting->count];
    return true;
}

static bool split_dims(Copy *copy, const Nesting *nesting, Arena *arena) {
    if (copy->rank == nesting->count)
        return true;
    Dim *dims = ARENA_NEW(arena, Dim, nesting->count);
    if (!dims)
        return false;
    const Dim *whole = copy->dims;
    int64_t done = 1;
    for (int i = 0; i < nesting->count; i++) {
        dims[i] = (Dim){nesting->ends[i] / (i ? nesting->ends[i - 1] : 1),
                        {whole->stride[DST] * done, whole->stride[SRC] * done}};
        done *= dims[i].count;
        if (done == whole->count) {
            whole++;
            done = 1;
        }
    }
    copy->dims = dims;
    copy->rank = nesting->count;
    return true;
}

static bool add_group(GroupList *groups, Group group, Arena *arena) {
    if (!(groups->items = arena_grow(arena, groups->items, groups->count, sizeof(Group))))
        return false;
    groups->items[groups->count++] = group;
    return true;
}

/* How many of the sorted copies start within the first one's item. */
static int count_members(const Copy *copies, int64_t count, End end, Nesting *nesting) {
    nesting->count = 0;
    int members = 0;
    for (const Copy *copy = copies; members < count; copy++, members++)
        if (copy->way != BY_ROWS || compare_kinds(copies, copy, end) ||
            copy->offset[end] - copies->offset[end] >= abs64(copies->dims->stride[end]) ||
            !nesting_add(nesting, copy))
            break;
    return members;
}

/* Groups what shares `end`. The copies left alone stay in the list. */
static bool group_by(End end, GroupList *groups, CopyList *copies, Arena *arena) {
    sort(copies->items, copies->count, sizeof(Copy), compare_copies, &end);
    int64_t alone = 0;
    for (int64_t i = 0; i < copies->count;) {
        Nesting nesting;
        int count = count_members(copies->items + i, copies->count - i, end, &nesting);
        if (count < 2) {
            copies->items[alone++] = copies->items[i++];
            continue;
        }
        Copy *members = arena_copy(arena, copies->items + i, count, sizeof(Copy));
        if (!members || !add_group(groups, (Group){members, count, end}, arena))
            return false;
        for (int m = 0; m < count; m++, i++)
            if (!split_dims(&members[m], &nesting, arena))
                return false;
    }
    copies->count = alone;
    return true;
}

bool groups_find(GroupList *groups, CopyList *copies, Arena *arena) {
    for (End end = DST; end <= SRC && copies->count > 1; end++)
        if (!group_by(end, groups, copies, arena))
            return false;
    for (int64_t i = 0; i < copies->count; i++)
        if (!add_group(groups, (Group){&copies->items[i], 1, DST}, arena))
            return false;
    return true;
}

int64_t group_width(Group group) {
    int64_t width = 0;
    for (int m = 0; m < group.count; m++)
        width += group.members[m].size;
    return width;
}

bool group_is_packed(Group group) {
    End end = group.shared;
    for (const Copy *member = group.members + 1; member < group.members + group.count; member++) {
        if (member->offset[end] != member[-1].offset[end] + member[-1].size)
            return false;
        for (int i = 1; i < member->rank; i++)
            if (member->dims[i].stride[end] != member[-1].dims[i].stride[end])
                return false;
    }
    return true;
}

bool group_is_planes(Group group) {
    for (int m = 1; m < group.count; m++)
        if (group.members[m].size != group.members->size)
            return false;
    return group_is_packed(group);
}
