#include "lower/branches.h"

#include <string.h>

int branches_wanting(const Region *region, const Node *node) {
    int count = 1;
    for (const Branch *branch = region->route.branches; branch && branch->node == node;
         branch = branch->next)
        count++;
    return count;
}

int branches_read_count(const Region *region) {
    int count = region->route.tables + 1;
    for (const Branch *branch = region->route.branches; branch; branch = branch->next)
        count++;
    return count;
}

static bool add_read(Route *route, Read read, Arena *arena) {
    read.next = route->reads;
    read.term = route->term;
    return (route->reads = arena_copy(arena, &read, 1, sizeof read)) != NULL;
}

static bool has_current_coordinates(const Region *region, int form) {
    int current = region_source_form(region);
    for (int i = -1; i < region->loops; i++) {
        const int64_t *stride = region_loop(region, i)->stride;
        if (memcmp(stride + form, stride + current,
                   (size_t)(region->forms - current) * sizeof *stride) != 0)
            return false;
    }
    return true;
}

/* Pieces of a region share the list, so the branches that come before the new one are copied. */
bool branch_park(Lowering *lowering, Region *region, const Node *node) {
    if (!region)
        return false;
    Arena *arena = lowering->pool.arena;
    Route *route = &region->route;
    int form = region_source_form(region), count = region->forms - form, before = 0;
    const Branch *rest = route->branches;
    for (; rest && rest->node->id >= node->id; rest = rest->next, before++) {
        form -= rest->forms;
        if (rest->node == node && has_current_coordinates(region, form)) {
            region_drop_forms(region, count);
            return add_read(route, (Read){.same_as = rest->term}, arena);
        }
    }
    Branch *list = ARENA_NEW(arena, Branch, before + 1);
    if (!list)
        return false;
    for (int i = 0; i < before; i++, route->branches = route->branches->next) {
        list[i] = *route->branches;
        list[i].next = &list[i + 1];
    }
    list[before] = (Branch){rest, node, route->term, count};
    region_move_forms(region, count, form);
    route->branches = list;
    route->parked += count;
    return true;
}

void branch_resume(Lowering *lowering, Region *region) {
    Route *route = &region->route;
    const Branch *next = route->branches;
    if (next) {
        route->branches = next->next;
        route->parked -= next->forms;
        route->term = next->term;
    }
    region_simplify(region);
    region_push(next ? &lowering->waiting[next->node->id] : &lowering->finished, region);
}

bool branch_hand_over(Lowering *lowering, Region *region, const Node *node) {
    if (!region)
        return false;
    const Branch *next = region->route.branches;
    if (!next || next->node->id < node->id) {
        region_simplify(region);
        region_push(&lowering->waiting[node->id], region);
        return true;
    }
    if (!branch_park(lowering, region, node))
        return false;
    branch_resume(lowering, region);
    return true;
}

bool branch_end(Lowering *lowering, Region *region, int src, int64_t size) {
    Route *route = &region->route;
    int producer = src == SCRATCH ? lowering->stage_count : 0, form = FORM_TABLES + route->tables;
    if (region_is_forked(region)) {
        if (!add_read(route, (Read){.same_as = -1, .form = form, src, producer, size},
                      lowering->pool.arena))
            return false;
        region_move_forms(region, 1, form);
        route->tables++;
    } else {
        route->src = src;
        route->producer = producer;
    }
    branch_resume(lowering, region);
    return true;
}
