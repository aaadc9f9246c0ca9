#include "gpu/plan/pieces/device_tensor.h"

#include "base/arith.h"
#include "base/bits.h"
#include "base/numbers/dtype.h"
#include "base/text.h"

static void fit_texture(Grid *grid, const Limits *limits) {
    grid->width = grid->across;
    if (grid->across > limits->side || grid->texels / grid->across > limits->side)
        grid->width = INT64_C(1) << (63 - leading_zeros((uint64_t)limits->side));
    int64_t rows = ceil_div(grid->texels, grid->width);
    grid->layers = ceil_div(rows, limits->side);
    grid->height = ceil_div(rows, grid->layers);
}

static bool tensor_matrices(DeviceTensor *tensor, int64_t rows, int64_t columns, int64_t size,
                            const Limits *limits, rst_error *error) {
    if (tensor_is_buffer(tensor) || !tensor->bytes)
        return true;
    Grid *grid = &tensor->grid;
    grid->packed = tensor->memory == RST_MEMORY_GL_PACKED;
    grid->lane = gcd64(size, 4);
    grid->channels = grid->packed ? 4 : size == 8 || size == 16 ? (int)size / 4 : 1;
    grid->rows = rows;
    grid->columns = columns * (size / grid->lane);
    grid->down = grid->packed ? ceil_div(rows, 2) : rows;
    grid->across = ceil_div(grid->columns, grid->packed ? 2 : grid->channels);
    grid->texels = tensor->bytes / (rows * columns * size) * grid->down * grid->across;
    fit_texture(grid, limits);
    if (tensor->bytes > MAX_ADDRESSED || grid->layers > limits->layers)
        return fail(error, RST_ERROR_LIMIT,
                    "%s in %" PRId64 " texels are above the limit of one texture: %" PRId64
                    " layers of %" PRId64 " x %" PRId64 ", and 2 GiB",
                    bytes_text(tensor->bytes).text, grid->texels, limits->layers, limits->side,
                    limits->side);
    return true;
}

bool device_tensor_init(DeviceTensor *tensor, Location location, const Layout *layout,
                        const Limits *limits, rst_error *error) {
    *tensor = (DeviceTensor){.memory = location.memory, .bytes = layout->high - layout->low};
    tensor->first =
        tensor_is_buffer(tensor) ? floor_mod(location.skew + layout->low, SKEW_PERIOD) : 0;
    tensor->origin = tensor->first - layout->low;
    int rank = layout->c_order ? layout->rank : 0;
    return tensor_matrices(tensor, rank > 1 ? layout->shape[rank - 2] : 1,
                           rank ? layout->shape[rank - 1] : layout->elements,
                           dtype_size(layout->dtype), limits, error);
}

bool device_tensor_for_caller(DeviceTensor *tensor, Location location, const Layout *layout,
                              const Limits *limits, const char *who, rst_error *error) {
    if (location.memory != RST_MEMORY_GL_BUFFER && !layout->c_order)
        return fail(error, RST_ERROR_VALUE, "%s has strides %s, but a texture must be in C order",
                    who, tuple_text(layout->strides, layout->rank).text);
    return device_tensor_init(tensor, location, layout, limits, error);
}

bool device_tensor_init_vector(DeviceTensor *tensor, int memory, int64_t elements, int64_t size,
                               const Limits *limits, rst_error *error) {
    *tensor = (DeviceTensor){.memory = memory, .bytes = elements * size};
    return tensor_matrices(tensor, 1, elements, size, limits, error);
}

int64_t grid_texel(const Grid *grid, int64_t address) {
    int64_t lane = address / grid->lane, row = lane / grid->columns;
    if (!grid->packed)
        return lane / grid->channels;
    return (row / grid->rows * grid->down + row % grid->rows / 2) * grid->across +
           lane % grid->columns / 2;
}
