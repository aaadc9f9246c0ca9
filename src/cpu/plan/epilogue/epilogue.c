/* Choosing the rows of an epilogue. */
#include "cpu/plan/epilogue/epilogue.h"

/* In cycles, roughly. A row costs that for each kernel, and more if it is too short for their
 * vectors. */
static const double ROW_COST = 24, SHORT_ROW_FACTOR = 4, STAGED_BYTE_COST = 1.0 / 16;

/* What is staged rarely still takes room in the L1 cache. */
static const double RARE_FACTOR = 0.5;

/* For a nest that is not cut into tiles, or is a tile already. */
static const RowSetting UNCUT = {0};

static int64_t extent_of(const LoopNest *nest, int loop, const RowSetting *setting) {
    int shared = loop - (nest->rank - setting->rank);
    return setting->extents && shared >= 0 ? setting->extents[shared] : nest->dims[loop].count;
}

/* Whether one end steps by `step` all along the first loops. Within a tile, a loop that is cut
 * leaves a gap before the next. */
static bool steps_evenly(const LoopNest *nest, End end, int rank, int64_t step,
                         const RowSetting *setting) {
    for (int i = 0; i < rank; step *= extent_of(nest, i++, setting))
        if (nest->dims[i].stride[end] != step && extent_of(nest, i, setting) > 1)
            return false;
    return true;
}

/* Whether only chains load a value, as bytes. */
static bool is_only_widened(const ValueList *list, int value) {
    for (const RowValue *user = list->values; user < list->values + list->count; user++)
        for (int i = 0; i < MAX_STEP_OPERANDS; i++)
            if (user->operands[i] == value &&
                !(user->kind == STEP_CAST && user->from == NUMBER_U8 && user->to == NUMBER_F32))
                return false;
    return true;
}

/* In place, a source that lies where the results go must be read before any of them is written. */
static bool may_be_overwritten(const LoopNest *source) {
    bool same = nest_buffer(source, SRC) >= 0;
    for (const Dim *dim = source->dims; same && dim < source->dims + source->rank; dim++)
        same = dim->count == 1 || dim->stride[SRC] == dim->stride[DST];
    return same;
}

static void place_source(Epilogue *epilogue, Port *port, int rank, const RowSetting *setting,
                         const Planner *planner) {
    const LoopNest *nest = &port->nest;
    int64_t spacing = nest->dims->stride[SRC];
    bool is_moved =
        nest->region->route.lookups || (setting->stages_first && port == epilogue->list.ports[SRC]);
    /* Where all channels become planes, a body deinterleaves them faster. */
    bool may_pick = planner->machine->kernels.chain &&
                    !nearest_in_source(nest->dims, nest->rank, 0) && spacing > 1 &&
                    spacing <= MAX_SPACING &&
                    (!epilogue->spacing || spacing == epilogue->spacing) &&
                    is_only_widened(&epilogue->list, port->value);
    port->step = steps_evenly(nest, SRC, rank, 0, &UNCUT) ? 0 : may_pick ? spacing : nest->size;
    port->is_staged = is_moved || !steps_evenly(nest, SRC, rank, port->step, setting) ||
                      (planner->is_in_place && may_be_overwritten(nest));
    port->step = port->is_staged ? nest->size : port->step;
    epilogue->spacing = port->step > nest->size ? port->step : epilogue->spacing;
    port->is_rare = port->is_staged && !is_moved && setting->walked >= 0 &&
                    !nest->dims[nest->rank - setting->rank + setting->walked].stride[SRC];
}

/* Marks the ports that rows of so many loops need staged, and returns the cost for an element. */
static double try_rows(Epilogue *epilogue, int rank, const RowSetting *setting,
                       const Planner *planner) {
    const ValueList *list = &epilogue->list;
    double bytes = 0, length = 1;
    for (Port *port = list->ports[DST]; port < list->ports[DST] + list->port_count[DST]; port++) {
        port->step = port->nest.size;
        port->is_staged =
            !setting->is_drained &&
            (setting->stages_results || !steps_evenly(&port->nest, DST, rank, port->step, setting));
        bytes += port->is_staged ? (double)port->step : 0;
    }
    epilogue->spacing = 0;
    for (Port *port = list->ports[SRC]; port < list->ports[SRC] + list->port_count[SRC]; port++) {
        place_source(epilogue, port, rank, setting, planner);
        bytes += port->is_staged ? (double)port->step * (port->is_rare ? RARE_FACTOR : 1) : 0;
    }
    for (int i = 0; i < rank; i++)
        length *= (double)extent_of(&list->ports[DST]->nest, i, setting);
    double calls = 0.5 + (double)list->count / 6;
    return ROW_COST * calls * (length < (double)CHAIN_ELEMENTS ? SHORT_ROW_FACTOR : 1) / length +
           STAGED_BYTE_COST * bytes;
}

int64_t epilogue_items(const Epilogue *epilogue, int rank) {
    const LoopNest *nest = &epilogue->list.ports[DST]->nest;
    return dims_items(nest->dims, nest->rank - rank);
}

/* Groups are made so that one item does with the shortest rows. */
static bool fits_workspace(const Epilogue *epilogue, const RowSetting *setting) {
    const ValueList *list = &epilogue->list;
    int64_t bytes = list->ports[DST]->nest.size;
    for (const Port *port = list->ports[SRC]; port < list->ports[SRC] + list->port_count[SRC];
         port++)
        bytes += port->is_staged ? port->nest.size : 0;
    return bytes * epilogue_items(epilogue, setting->rank) <= MAX_STAGED;
}

bool epilogue_plan(Epilogue *epilogue, const RowSetting *setting, const Planner *planner) {
    double least = 0;
    for (int rank = 1; rank <= epilogue->list.ports[DST]->nest.rank; rank++) {
        double cost = try_rows(epilogue, rank, setting, planner);
        if (rank == 1 || (cost < least && fits_workspace(epilogue, setting))) {
            least = cost;
            epilogue->row_rank = rank;
        }
    }
    try_rows(epilogue, epilogue->row_rank, setting, planner);
    return instructions_plan(epilogue, planner);
}

/* ---- One tile ---- */

static bool is_made_by_a_step(const Epilogue *epilogue, int value) {
    for (int i = epilogue->uniform_count; i < epilogue->count; i++)
        if (epilogue->instructions[i].result == value)
            return true;
    return false;
}

/* A table must serve several times as many elements as it has, before a source that is the same
 * all along a row moves on. */
static const RowPort *find_looked_up(const EpilogueRows *rows, const Epilogue *epilogue) {
    const ValueList *list = &epilogue->list;
    if (!epilogue->is_slowest || list->port_count[DST] > 1 || rows->length < MAX_BYTE_TABLE ||
        rows->ports->step > MAX_LOOKED_UP_SIZE)
        return NULL;
    const RowPort *varying = NULL;
    int rank = rows->rank;
    for (int p = 0; p < list->port_count[SRC]; p++) {
        const RowPort *port = &rows->ports[1 + p];
        if (port->step && (varying || port->step > 1))
            return NULL;
        varying = port->step ? port : varying;
        for (int i = 0; !port->step && i < rank; i++)
            rank = port->pitches[i] ? i : rank;
    }
    int64_t served = rows->length;
    for (int i = 0; i < rank; i++)
        served *= rows->counts[i];
    return served >= 4 * (int64_t)MAX_BYTE_TABLE ? varying : NULL;
}

bool epilogue_rows_plan(EpilogueRows *rows, const Epilogue *epilogue, const LoopNest *nests,
                        Arena *arena) {
    const ValueList *list = &epilogue->list;
    int results = list->port_count[DST], count = results + list->port_count[SRC],
        row_rank = nests->rank;
    RowPort *ports = ARENA_NEW(arena, RowPort, count);
    int64_t *numbers = ARENA_NEW(arena, int64_t, (int64_t)(count + 1) * nests->rank);
    if (!ports || !numbers)
        return false;
    for (int p = 0; p < count; p++) {
        End end = p < results ? DST : SRC;
        const Port *port = &list->ports[end][p < results ? p : p - results];
        int64_t step = port->step;
        int value = end == DST ? port->slot : port->value;
        ports[p] = (RowPort){nests[p].anchor[end],
                             value,
                             nests[p].offset[end],
                             step,
                             numbers + (ptrdiff_t)(p + 1) * nests->rank,
                             end == DST && is_made_by_a_step(epilogue, value)};
        for (int earlier = 0; end == DST && earlier < p; earlier++)
            ports[p].is_computed_there &= ports[earlier].value != value;
        while (!steps_evenly(&nests[p], end, row_rank, step, &UNCUT))
            row_rank--;
    }
    *rows = (EpilogueRows){ports, dims_items(nests->dims, row_rank), numbers, 0, NULL};
    for (int i = row_rank; i < nests->rank; i++) {
        for (int p = 0; p < count; p++)
            numbers[(p + 1) * nests->rank + rows->rank] =
                nests[p].dims[i].stride[p < results ? DST : SRC];
        numbers[rows->rank] = nests->dims[i].count;
        rows->rank += nests->dims[i].count > 1;
    }
    rows->looked_up = find_looked_up(rows, epilogue);
    return true;
}
