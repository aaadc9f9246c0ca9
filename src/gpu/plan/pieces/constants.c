#include "gpu/plan/pieces/constants.h"

#include <string.h>

#include "base/arith.h"
#include "base/numbers/element.h"
#include "base/numbers/floats.h"
#include "graph/indices.h"

enum {
    TABLE_ALIGNMENT = 16,
    BYTE_VALUES = 256,
    MAX_CHANNELS = 1024,
    MAX_RESULTS = BYTE_VALUES * MAX_CHANNELS,
};

static int64_t reserve(Constants *constants, int64_t bytes) {
    int64_t address = constants->size;
    constants->size += ceil_div(bytes, TABLE_ALIGNMENT) * TABLE_ALIGNMENT;
    if (constants->size > constants->capacity) {
        constants->capacity = max64(constants->size, 2 * constants->capacity);
        uint8_t *larger = ARENA_NEW(constants->arena, uint8_t, constants->capacity);
        if (!larger)
            return -1;
        constants->bytes = address ? memcpy(larger, constants->bytes, (size_t)address) : larger;
    }
    return address;
}

int64_t constants_add(Constants *constants, const Node *node) {
    if (constants->addresses[node->id])
        return constants_address(constants, node);
    bool is_take = node->kind == NODE_TAKE;
    int64_t span =
        is_take ? 1 : dtype_size(node->kind == NODE_STEP ? step_operand_type(node) : node->dtype);
    for (int i = 0; i < node->rank; i++)
        span += (node->shape[i] - 1) * node->table.strides[i];
    int64_t address = reserve(constants, is_take ? span * (int64_t)sizeof(uint32_t) : span);
    if (address < 0)
        return -1;
    if (is_take)
        indices_narrow(constants->bytes + address, take_indices(node, NULL), span);
    else
        memcpy(constants->bytes + address, node->table.data, (size_t)span);
    constants->addresses[node->id] = address + 1;
    return address;
}

/* Steps to do ahead, on every byte or on the elements of a constant. */
typedef struct {
    const Region *region;
    const Visit *steps;
    const Node *constant; /* NULL for bytes */
} Precomputation;

static bool varies_along(const Precomputation *ahead, const Loop *loop) {
    for (const Visit *visit = ahead->steps; visit; visit = visit->next)
        if (visit->form && loop->stride[visit->form])
            return true;
    return ahead->constant && loop->stride[region_source_form(ahead->region)];
}

static int64_t count_channels(const Precomputation *ahead) {
    int64_t channels = 1;
    for (int i = 0; i < ahead->region->loops; i++)
        if (varies_along(ahead, region_loop(ahead->region, i)))
            channels *= region_loop(ahead->region, i)->count;
    return channels;
}

static void compute_channel(const Precomputation *ahead, int64_t channel, uint8_t *results) {
    const Region *region = ahead->region;
    int64_t at[FORM_TABLES + MAX_TABLES + 1], size = region->route.size;
    memcpy(at, region_base(region), (size_t)region->forms * sizeof *at);
    for (int i = region->loops; i--;) {
        const Loop *loop = region_loop(region, i);
        if (!varies_along(ahead, loop))
            continue;
        for (int form = 0; form < region->forms; form++)
            at[form] += channel % loop->count * loop->stride[form];
        channel /= loop->count;
    }
    for (int value = 0; value < (ahead->constant ? 1 : BYTE_VALUES); value++) {
        uint8_t element[LARGEST_NUMBER] = {(uint8_t)value};
        if (ahead->constant)
            memcpy(element, ahead->constant->table.data + at[region_source_form(region)],
                   (size_t)route_source_size(&region->route));
        for (const Visit *visit = ahead->steps; visit; visit = visit->next) {
            const Node *step = visit->node;
            element_step(element, step->step, step->operands[0]->dtype, step->dtype,
                         visit->form ? step->table.data + at[visit->form] : step->table.data);
        }
        memcpy(results + value * size, element, (size_t)size);
    }
}

/* The parts of a concat, and the borders of a pad, come in a row and often have equal results. */
static int64_t add_results(Constants *constants, const Precomputation *ahead,
                           int64_t channel_bytes) {
    int64_t channels = count_channels(ahead), bytes = channels * channel_bytes;
    int64_t address = reserve(constants, bytes);
    if (address < 0)
        return -1;
    uint8_t *results = constants->bytes + address;
    FloatMode mode = float_mode_standard();
    for (int64_t channel = 0; channel < channels; channel++)
        compute_channel(ahead, channel, results + channel * channel_bytes);
    float_mode_restore(mode);
    if (bytes == constants->last_lut_size &&
        memcmp(results, constants->bytes + constants->last_lut, (size_t)bytes) == 0) {
        memset(results, 0, (size_t)bytes);
        constants->size = address;
        return constants->last_lut;
    }
    constants->last_lut_size = bytes;
    return constants->last_lut = address;
}

/* Puts the address of the results into a new form, just before the source. */
static bool add_results_form(Constants *constants, Piece *piece, Precomputation ahead,
                             RegionPool *pool) {
    int64_t stride = piece_size(piece) * (ahead.constant ? 1 : BYTE_VALUES);
    int64_t address = add_results(constants, &ahead, stride);
    int form = piece_source_form(piece);
    if (address < 0 || !(ahead.region = piece->region = region_add_form(pool, piece->region, form)))
        return false;
    piece->region->route.tables++;
    region_base(piece->region)[form] = address;
    for (int i = piece->region->loops; i--;) {
        Loop *loop = region_loop(piece->region, i);
        if (varies_along(&ahead, loop)) {
            loop->stride[form] = stride;
            stride *= loop->count;
        }
    }
    return true;
}

static bool fold_constant(Constants *constants, Piece *piece, Precomputation ahead,
                          RegionPool *pool) {
    if (!add_results_form(constants, piece, ahead, pool))
        return false;
    Region *region = piece->region;
    int source = piece_source_form(piece);
    for (int i = -1; i < region->loops; i++) {
        int64_t *stride = region_loop(region, i)->stride;
        stride[source] = stride[source - 1];
        memset(stride + FORM_TABLES, 0, (size_t)(source - FORM_TABLES) * sizeof *stride);
    }
    piece->source_size = piece_size(piece);
    return true;
}

/* A cast of an integer to another or to float32 costs less than looking its result up. */
static bool is_lone_widening(const Visit *visit) {
    rst_dtype dtype = visit->node->dtype;
    return !visit->next && visit->node->step == STEP_CAST &&
           dtype_family(step_operand_type(visit->node)) < FAMILY_FLOAT &&
           (dtype == RST_FLOAT32 || dtype_family(dtype) < FAMILY_FLOAT);
}

bool constants_serve(Constants *constants, Piece *piece, const Job *job, RegionPool *pool) {
    const Route route = piece->region->route;
    const Node *constant = route.src < SCRATCH ? job->nodes[constant_node_id(route.src)] : NULL;
    Precomputation ahead = {piece->region, route.steps, constant};
    if (constant && route.steps && !route.lookups && count_channels(&ahead) <= MAX_RESULTS)
        return fold_constant(constants, piece, ahead, pool);

    for (ahead.constant = NULL; ahead.steps; ahead.steps = ahead.steps->next, piece->steps++) {
        const Node *step = ahead.steps->node;
        if (dtype_size(step->operands[0]->dtype) == 1 && !is_lone_widening(ahead.steps) &&
            count_channels(&ahead) <= MAX_CHANNELS) {
            piece->lut = piece_source_form(piece);
            if (!add_results_form(constants, piece, ahead, pool))
                return false;
            break;
        }
        if (ahead.steps->form && constants_add(constants, step) < 0)
            return false;
    }
    for (const Visit *visit = route.takes; visit; visit = visit->next)
        if (visit->node->table.data && constants_add(constants, visit->node) < 0)
            return false;
    int64_t address = constant ? constants_add(constants, constant) : 0;
    region_base(piece->region)[piece_source_form(piece)] += address;
    return address >= 0;
}
