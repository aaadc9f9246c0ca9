/* From a finished region that has forked to its formula. */
#include "base/numbers/dtype.h"
#include "lower/branches.h"

/* Gives `read` the region's loop or base `from` as its own `to`. */
static void copy_loop(Region *read, int to, const Region *region, int from, const int *forms) {
    region_loop(read, to)->count = region_loop(region, from)->count;
    for (int f = 0; f < read->forms; f++)
        region_loop(read, to)->stride[f] = region_loop(region, from)->stride[forms[f]];
}

/* A region of its own for what one form reads. It has only the takes that move that form. */
static Region *region_for(const Region *region, const Read *source, RegionPool *pool) {
    const Route *whole = &region->route;
    Route route = {.pass = whole->pass,
                   .producer = source->producer,
                   .dst = whole->dst,
                   .src = source->src,
                   .size = source->size};
    int forms[FORM_TABLES + MAX_LOOKUPS + 1] = {FORM_DST}, loops[MAX_LOOKUPS];
    const Visit *take = whole->takes, **last = &route.takes;
    for (int loop = whole->lookups; loop--; take = take->next) {
        if (!region_loop(region, loop)->stride[source->form])
            continue;
        Visit *own = ARENA_NEW(pool->arena, Visit, 1);
        if (!own)
            return NULL;
        *own = (Visit){.node = take->node, .form = take->form ? FORM_TABLES + route.tables++ : 0};
        forms[own->form] = take->form;
        loops[route.lookups++] = loop;
        *last = own;
        last = (const Visit **)&own->next;
    }
    forms[FORM_TABLES + route.tables] = source->form;
    int runs = region->loops - whole->lookups;
    Region *read = region_new(pool, route, route.lookups + runs, FORM_TABLES + route.tables + 1);
    for (int i = -1; read && i < read->loops; i++)
        copy_loop(read, i, region,
                  i < 0               ? i
                  : i < route.lookups ? loops[route.lookups - 1 - i]
                                      : i - route.lookups + whole->lookups,
                  forms);
    return read;
}

typedef struct {
    Term *terms;
    int count;
    int *places; /* of each numbered term among them; or for one that met another, ~its number */
} TermList;

static int place_of(const TermList *list, int term) {
    while (list->places[term] < 0)
        term = ~list->places[term];
    return list->places[term];
}

static bool add_read(TermList *list, const Region *region, const Read *read, RegionPool *pool) {
    return (list->terms[list->count++].read = region_for(region, read, pool)) != NULL;
}

static bool add_step(TermList *list, const Region *region, const Visit *visit, RegionPool *pool) {
    const Node *node = visit->node;
    Term term = {.step = node, .operands = {NO_TERM, NO_TERM, NO_TERM}};
    for (int i = 0; i < node->operand_count; i++)
        term.operands[i] = place_of(list, visit->first_operand + i);
    if (visit->form) {
        Read table = {.form = visit->form,
                      .src = constant_buffer(node->id),
                      .size = dtype_size(step_operand_type(node))};
        term.operands[1] = list->count;
        if (!add_read(list, region, &table, pool))
            return false;
    }
    list->places[visit->term] = list->count;
    list->terms[list->count++] = term;
    return true;
}

bool formula_init(Region *region, RegionPool *pool) {
    Route *route = &region->route;
    TermList list = {ARENA_NEW(pool->arena, Term, route->tables + route->step_count), 0,
                     ARENA_NEW(pool->arena, int, route->term_count + 1)};
    if (!list.terms || !list.places)
        return false;
    for (const Read *read = route->reads; read; read = read->next) {
        list.places[read->term] = read->same_as < 0 ? list.count : ~read->same_as;
        if (read->same_as < 0 && !add_read(&list, region, read, pool))
            return false;
    }
    for (const Visit *visit = route->steps; visit; visit = visit->next)
        if (!add_step(&list, region, visit, pool))
            return false;
    route->formula =
        arena_copy(pool->arena, &(Formula){list.terms, list.count}, 1, sizeof(Formula));
    return route->formula != NULL;
}
