/* Every kernel of every instruction set that this CPU has, against its C version. The chains hold
 * the C versions to the reference. */
#include <stdio.h>

#include "kernels/kernels.h"
#include "support/support.h"

enum { LONGEST_SIDE = 140 };

/* The two contenders, with an output for each that starts the same. */
static Kernels kernels[2];
static Guarded outputs[2];

static Prefetcher idle = {.due = PTRDIFF_MAX};

static void outputs_new(int64_t bytes) {
    outputs[0] = guarded_new(bytes);
    outputs[1] = guarded_clone(&outputs[0]);
}

static void outputs_compare(const char *kernel, int64_t size, int64_t count) {
    char what[128];
    snprintf(what, sizeof what, "%s, size %d, count %d", kernel, (int)size, (int)count);
    assert_same_area(&outputs[1], &outputs[0], what);
    guarded_free(&outputs[0]);
    guarded_free(&outputs[1]);
}

/* Each slot in turn, with a long size for slot 0. */
static int64_t next_size(void) {
    int64_t slot = current_seed() % (MAX_SIZED + 1);
    return slot ? slot : PICK(17, 31, 32, 33, 64, random_in(17, 1100));
}

static int64_t awkward_count(int64_t most) {
    return min64(one_in(2) ? random_in(1, most) : (1 << random_in(1, 7)) + random_in(-1, 1), most);
}

static void check_move(void) {
    int64_t size = next_size(), count = awkward_count(40), dst_step = size + PICK(0, 1, size);
    int64_t reach = PICK(0, size, size + 3), src_step = one_in(2) ? reach : -reach;
    Guarded src = guarded_new((count - 1) * reach + size);
    outputs_new((count - 1) * dst_step + size);
    for (int k = 0; k < 2; k++)
        kernels[k].move(outputs[k].data, dst_step, src.data + max64((1 - count) * src_step, 0),
                        src_step, count, size);
    outputs_compare("move", size, count);
    guarded_free(&src);
}

/* Some rows, of which one has `dst_bytes` and `src_bytes`. */
static Block random_block(int64_t count, int64_t dst_bytes, int64_t src_bytes) {
    return (Block){count, PICK(1, 1, 3), dst_bytes + PICK(0, 5), src_bytes + PICK(0, 7), &idle};
}

static void check_move_rows(void) {
    int64_t size = next_size(), count = awkward_count(150), bytes = count * size;
    FillKernel *fill = one_in(2) ? kernels[1].fill[size_slot(size)] : NULL;
    int64_t dst_step = size + (fill ? 0 : PICK(0, 3)), src_step = fill ? 0 : size + PICK(0, 5);
    Block block = random_block(count, count * dst_step, count * src_step + size);
    Guarded src = guarded_new((block.rows - 1) * block.src_pitch + (count - 1) * src_step + size);
    outputs_new((block.rows - 1) * block.dst_pitch + (count - 1) * dst_step + size);
    for (int64_t r = 0; r < block.rows; r++)
        kernels[0].move(outputs[0].data + r * block.dst_pitch, dst_step,
                        src.data + r * block.src_pitch, src_step, count, size);
    if (fill)
        fill(outputs[1].data, src.data, &block);
    else
        kernels[1].move_rows(outputs[1].data, dst_step, src.data, src_step, &block, size);
    outputs_compare(fill ? "fill" : "move_rows", size, bytes);
    guarded_free(&src);
}

/* In range if `are_valid`, and otherwise any bits. Gives the position that each stands for. */
static Guarded random_indices(const Indices *indices, int64_t count, bool are_valid,
                              int64_t *positions) {
    Guarded memory = guarded_new((count - 1) * indices->step + indices->width);
    int64_t reach = min64(indices->extent, indices->width > 1 ? 9999 : 256 >> indices->is_signed);
    for (int64_t i = 0; i < count; i++) {
        int64_t index = PICK(reach - 1, random_in(indices->is_signed ? -reach : 0, reach - 1));
        positions[i] = floor_mod(index, indices->extent);
        if (are_valid)
            memcpy(memory.data + i * indices->step, &index, indices->width);
    }
    return memory;
}

/* Indices out of range may pick anything, but must stay between the guards. */
static void check_gather(void) {
    int64_t size = PICK(4, 8, next_size(), next_size()), count = awkward_count(40);
    int64_t width = PICK(1, 2, 4, 8), gap = PICK(0, 0, 3), positions[3 * 40];
    Gather gather = {.dst_step = size + gap, .src_step = gap ? PICK(0, size) : 0, .size = size};
    gather.indices = (Indices){.step = width * (gap ? PICK(1, 2) : 1),
                               .width = width,
                               .is_signed = one_in(2),
                               .extent = PICK(1, 10, 100, 128, 256, 300),
                               .scale = size + PICK(0, gap)};
    gather.indices.pitch = count * gather.indices.step;
    int64_t table =
        (count - 1) * gather.src_step + (gather.indices.extent - 1) * gather.indices.scale;
    Block block = gather.block = random_block(count, count * gather.dst_step, table + size);
    bool are_valid = !one_in(8);
    Guarded indices = random_indices(&gather.indices, block.rows * count, are_valid, positions);
    Guarded src = guarded_new((block.rows - 1) * block.src_pitch + table + size);
    outputs_new((block.rows - 1) * block.dst_pitch + (count - 1) * gather.dst_step + size);
    gather.dst = outputs[1].data, gather.src = src.data, gather.indices.data = indices.data;
    if (!(one_in(2) && kernels[1].hardware_gather && kernels[1].hardware_gather(&gather)))
        kernels[1].gather(&gather);
    for (int64_t r = 0; r < block.rows; r++) {
        for (int64_t i = 0; i < count; i++) {
            int64_t to = r * block.dst_pitch + i * gather.dst_step;
            int64_t from = r * block.src_pitch + i * gather.src_step +
                           positions[r * count + i] * gather.indices.scale;
            memcpy(outputs[0].data + to, are_valid ? src.data + from : outputs[1].data + to, size);
        }
    }
    outputs_compare("gather", size, count);
    guarded_free(&src);
    guarded_free(&indices);
}

static void check_look_up(void) {
    if (!kernels[1].look_up)
        return;
    int64_t most = min64(kernels[1].register_table, MAX_BYTE_TABLE);
    int64_t extent = awkward_count(most), count = FEWEST_LOOKED_UP + PICK(0, random_in(0, 200));
    Guarded table = guarded_new(MAX_BYTE_TABLE), indices = guarded_new(count);
    outputs_new(count);
    for (int64_t i = 0; i < count; i++)
        outputs[0].data[i] = table.data[indices.data[i] %= extent];
    kernels[1].look_up(outputs[1].data, indices.data, count, table.data, extent);
    outputs_compare("look_up", extent, count);
    guarded_free(&table);
    guarded_free(&indices);
}

static void check_range(void) {
    int64_t width = PICK(1, 2, 4, 8), count = awkward_count(300);
    int64_t top = INT64_MAX >> (width == 8 ? 3 : 64 - 8 * width), greatest = PICK(0, 99, top - 1);
    int64_t least = PICK(0, -greatest), stray = one_in(2) ? random_in(0, count - 1) : -1;
    Guarded integers = guarded_new(count * width);
    for (int64_t i = 0; i < count; i++) {
        int64_t value =
            i == stray ? PICK(least - 1, greatest + 1, -top - 1, top) : PICK(least, greatest, 0);
        memcpy(integers.data + i * width, &value, width);
    }
    assert_int_equal(kernels[1].check_range[width](integers.data, count, least, greatest),
                     stray < 0);
    guarded_free(&integers);
}

static void check_reverse(void) {
    int64_t size = next_size(), count = awkward_count(200), bytes = count * size;
    Block block = random_block(count, bytes, bytes);
    Guarded src = guarded_new((block.rows - 1) * block.src_pitch + bytes);
    outputs_new((block.rows - 1) * block.dst_pitch + bytes);
    for (int k = 0; k < 2; k++)
        kernels[k].reverse[size_slot(size)](outputs[k].data, src.data, &block, size);
    outputs_compare("reverse", size, count);
    guarded_free(&src);
}

/* Rows of one buffer in a random order. */
typedef struct {
    int64_t count, pitch, bytes, order[LONGEST_SIDE];
    uint8_t *start[LONGEST_SIDE];
    ptrdiff_t offsets[LONGEST_SIDE];
} Scatter;

static void scatter_init(Scatter *rows, int64_t count, int64_t row_bytes) {
    rows->count = count;
    rows->pitch = row_bytes + PICK(0, 1, 40);
    rows->bytes = (count - 1) * rows->pitch + row_bytes;
    random_permutation(rows->order, (int)count);
}

static uint8_t *const *scatter_starts(Scatter *rows, uint8_t *data) {
    for (int i = 0; i < rows->count; i++)
        rows->start[i] = data + rows->order[i] * rows->pitch;
    return rows->start;
}

static Rows scatter_rows(Scatter *rows, uint8_t *data, int64_t step) {
    for (int i = 0; i < rows->count; i++)
        rows->offsets[i] = rows->order[i] * rows->pitch - 5;
    return (Rows){data + 5, rows->offsets, step};
}

static void check_transpose(void) {
    int64_t size = next_size(), most = size > MAX_SIZED ? 9 : LONGEST_SIDE;
    int64_t rows = awkward_count(most), columns = awkward_count(most);
    bool strided = one_in(5), walks = !strided && kernels[1].walk[size_slot(size)] && one_in(2);
    int64_t dst_step = size + (strided ? random_in(0, 3) : 0), src_step = size + strided;
    Scatter to, from;
    scatter_init(&to, columns, (rows - 1) * dst_step + size);
    scatter_init(&from, rows, (columns - 1) * src_step + size);
    Guarded src = guarded_new(from.bytes);
    outputs_new(to.bytes);
    for (int k = 0; k < 2; k++) {
        const ptrdiff_t lines[] = {0, 700, -90, 64};
        Prefetcher prefetcher =
            prefetcher_over((uintptr_t)src.data, lines, COUNT_OF(lines), 99, one_in(2));
        (strided      ? kernels[k].transpose_strided
         : k && walks ? kernels[k].walk[size]
                      : kernels[k].transpose[size_slot(size)])(&(Matrix){
            scatter_rows(&to, outputs[k].data, dst_step), scatter_rows(&from, src.data, src_step),
            rows, columns, size, &prefetcher, one_in(2)});
    }
    outputs_compare("transpose", size, rows * 1000 + columns);
    guarded_free(&src);
}

static void check_planes(void) {
    int64_t size = next_size(), count = awkward_count(size > MAX_SIZED ? 9 : 300);
    int planes = 2 + (int)(current_seed() % (MAX_PLANES - 1)), slot = size_slot(size);
    bool mirror = one_in(2), pack = one_in(2);
    int64_t plane = count * size, packed = planes * plane;
    Block block = random_block(count, pack ? packed : plane, pack ? plane : packed);
    packed += (block.rows - 1) * (pack ? block.dst_pitch : block.src_pitch);
    Scatter matrix;
    scatter_init(&matrix, planes,
                 plane + (block.rows - 1) * (pack ? block.src_pitch : block.dst_pitch));
    Guarded src = guarded_new(pack ? matrix.bytes : packed);
    outputs_new(pack ? packed : matrix.bytes);
    for (int k = 0; k < 2; k++) {
        if (pack)
            kernels[k].interleave[slot][planes](outputs[k].data, scatter_starts(&matrix, src.data),
                                                &block, mirror, planes, size);
        else
            kernels[k].deinterleave[slot][planes](
                src.data, scatter_starts(&matrix, outputs[k].data), &block, mirror, planes, size);
    }
    outputs_compare(pack ? "interleave" : "deinterleave", size, count);
    guarded_free(&src);
}

static void check_shuffle(void) {
    int count = (int)random_in(1, MAX_PICKS);
    int64_t rounds = awkward_count(20), step = random_in(9, 64);
    uint8_t masks[MAX_PICKS][SHUFFLE_BYTES];
    Guarded sources[MAX_PICKS];
    Pick picks[MAX_PICKS];
    for (int p = 0; p < count; p++) {
        int64_t stride = random_in(-70, 70);
        sources[p] = guarded_new((rounds - 1) * abs64(stride) + SHUFFLE_BYTES);
        picks[p] = (Pick){sources[p].data + max64((1 - rounds) * stride, 0), stride, masks[p]};
        for (int i = 0; i < SHUFFLE_BYTES; i++)
            masks[p][i] = PICK(0x80, random_in(0, SHUFFLE_BYTES - 1));
    }
    outputs_new((rounds - 1) * step + SHUFFLE_BYTES);
    for (int k = 0; k < 2; k++)
        kernels[k].shuffle(outputs[k].data, step, picks, count, rounds, &idle);
    outputs_compare("shuffle", step, rounds);
    for (int p = 0; p < count; p++)
        guarded_free(&sources[p]);
}

/* ---- Kernels that stream. The other contender copies plainly. ---- */

static WriteBuffer *buffer_with(int64_t slots) {
    _Alignas(CACHE_LINE) static uint8_t memory[4 * LONGEST_SIDE * CACHE_LINE];
    static WriteBuffer buffer;
    assert_true(slots <= write_buffer_slots(sizeof memory));
    write_buffer_init(&buffer, memory, slots);
    return &buffer;
}

static void flush_and_compare(WriteBuffer *buffer, const char *kernel, int64_t size,
                              int64_t count) {
    kernels[1].flush(buffer);
    kernels[1].fence();
    outputs_compare(kernel, size, count);
}

/* Where to start in the outputs, which have a line to spare. */
static int64_t start_on(int64_t multiple) {
    return to_next_line(outputs[0].data) % multiple + multiple * random_in(0, 63 / multiple);
}

/* Some runs, a piece of each at a time, with any number of slots. */
static void check_write(void) {
    if (!kernels[1].write)
        return;
    int64_t runs = random_in(1, 5), length = random_in(1, 900), pitch = length + PICK(0, 1, 64);
    Guarded src = guarded_new(runs * length + 3 * (int64_t)CACHE_LINE);
    const uint8_t *from = src.data + CACHE_LINE;
    outputs_new((runs - 1) * pitch + length);
    for (int64_t r = 0; r < runs; r++)
        memcpy(outputs[0].data + r * pitch, from + r * length, length);
    WriteBuffer *buffer = buffer_with(random_in(1, 6));
    for (int64_t at = 0, bytes; at < length; at += bytes) {
        bytes = min64(PICK(64, 256, random_in(1, 400)), length - at);
        buffer->slot = one_in(8) ? buffer->slot : 0;
        kernels[1].write(
            buffer, &(Pieces){outputs[1].data + at, from + at, pitch, length, runs, bytes}, &idle);
    }
    flush_and_compare(buffer, "write", length, runs);
    guarded_free(&src);
}

/* In two calls, so that the second continues the rows of the first. */
static void check_join(void) {
    if (!kernels[1].join)
        return;
    int64_t unit = PICK(1, 4, 16), counts[] = {random_in(1, 4), random_in(1, 4)}, width = 0;
    int64_t rows = random_in(1, 3), items = counts[0] + counts[1];
    int part_count = (int)random_in(1, 3);
    Part parts[3];
    Guarded sources[3];
    for (int p = 0; p < part_count; p++) {
        int64_t bytes = CACHE_LINE + unit * random_in(0, 400 / unit), step = bytes + PICK(0, 3);
        sources[p] = guarded_new((rows * items - 1) * step + bytes);
        parts[p] = (Part){sources[p].data, step, items * step, bytes};
        width += bytes;
    }
    int64_t pitch = items * width + unit * random_in(0, 2);
    outputs_new(rows * pitch + 2 * (int64_t)CACHE_LINE);
    WriteBuffer *buffer = buffer_with(random_in(1, 3));
    int64_t start = start_on(unit);
    for (int64_t r = 0; r < rows; r++)
        for (int64_t i = 0, at = start + r * pitch; i < items; i++)
            for (Part *part = parts; part < parts + part_count; at += part++->bytes)
                memcpy(outputs[0].data + at, part->src + r * part->pitch + i * part->step,
                       part->bytes);
    for (int64_t call = 0; call < 2; call++) {
        buffer->slot = 0;
        kernels[1].join(buffer, outputs[1].data + start + call * counts[0] * width, parts,
                        part_count, &(Block){counts[call], rows, pitch, 0, &idle});
        for (int p = 0; !call && p < part_count; p++)
            parts[p].src += counts[0] * parts[p].step;
    }
    flush_and_compare(buffer, "join", unit, width);
    for (int p = 0; p < part_count; p++)
        guarded_free(&sources[p]);
}

static void check_stream_rows(void) {
    int64_t size = next_size(), planes = random_in(1, MAX_STREAMED_PLANES);
    StreamRowsKernel *kernel = kernels[1].stream_rows[size_slot(size)][planes];
    if (!kernel)
        return;
    int64_t count = CACHE_LINE / (size & -size) + PICK(0, random_in(0, 200)), bytes = count * size;
    Block block = {count, random_in(1, 3), planes * bytes + PICK(0, 4, 100), bytes + PICK(0, 7),
                   &idle};
    Scatter from;
    scatter_init(&from, planes, (block.rows - 1) * block.src_pitch + bytes);
    Guarded src = guarded_new(from.bytes);
    outputs_new(block.rows * block.dst_pitch + 2 * (int64_t)CACHE_LINE);
    int64_t at = start_on(size % 4 ? 1 : 4);
    const StreamedRows rows = {outputs[1].data + at, scatter_starts(&from, src.data), block,
                               one_in(2)};
    if (planes == 1)
        kernels[0].reverse[size](outputs[0].data + at, *rows.planes, &block, size);
    else
        kernels[0].interleave[size][planes](outputs[0].data + at, rows.planes, &block, rows.mirror,
                                            (int)planes, size);
    WriteBuffer *buffer = buffer_with(random_in(1, 3));
    kernel(buffer, &rows);
    flush_and_compare(buffer, "stream_rows", size, count);
    guarded_free(&src);
}

/* In two calls, so that the second continues the planes of the first. */
static void check_stream_planes(void) {
    int64_t size = PICK(1, 2, 4, 8), planes = random_in(2, MAX_PLANES);
    StreamRowsKernel *kernel = kernels[1].stream_planes[size][planes];
    if (!kernel)
        return;
    int64_t count = CACHE_LINE / size + PICK(0, random_in(0, 200)), bytes = count * size;
    Block block = {count, random_in(1, 3), 2 * bytes + PICK(0, 7), planes * bytes + PICK(0, 5),
                   &idle};
    Guarded src = guarded_new((block.rows - 1) * block.src_pitch + planes * bytes);
    Scatter to;
    scatter_init(&to, planes, (block.rows - 1) * block.dst_pitch + 2 * bytes);
    outputs_new(to.bytes);
    WriteBuffer *buffer = buffer_with(planes * random_in(1, 3) + PICK(0, 1));
    for (int64_t at = 0; at < 2 * bytes; at += bytes) {
        kernels[0].deinterleave[size][planes](src.data, scatter_starts(&to, outputs[0].data + at),
                                              &block, false, (int)planes, size);
        kernel(buffer,
               &(StreamedRows){src.data, scatter_starts(&to, outputs[1].data + at), block, false});
    }
    flush_and_compare(buffer, "stream_planes", size, count);
    guarded_free(&src);
}

/* The same rows twice over, so that the second call continues the first; or else whole columns,
 * most of which follow an earlier one. */
static void check_stream_transpose(void) {
    int64_t size = PICK(1, 2, 4, 8, 16), side = CACHE_LINE / size, word = size % 4 ? 1 : 4;
    if (!kernels[1].stream_transpose[size])
        return;
    int64_t rows = side + awkward_count(LONGEST_SIDE - side) - 1;
    int64_t columns = side + awkward_count(LONGEST_SIDE - side) - 1;
    int64_t neighbour = one_in(3) ? random_in(1, 3) : 0, calls = neighbour ? 1 : 2;
    Scatter to, from;
    scatter_init(&from, rows, columns * size);
    scatter_init(&to, columns, calls * rows * size);
    to.pitch += floor_mod(-to.pitch, PICK(CACHE_LINE, word));
    for (int64_t c = 0, each = neighbour ? ceil_div(columns, neighbour) : 0; each && c < columns;
         c++)
        to.order[c] = c % neighbour * each + c / neighbour;
    to.pitch = neighbour && !one_in(4) ? rows * size : to.pitch;
    Guarded src = guarded_new(from.bytes);
    outputs_new((columns + neighbour) * to.pitch + 2 * (int64_t)CACHE_LINE);
    int64_t at = start_on(word);
    Rows src_rows = scatter_rows(&from, src.data, size);
    ptrdiff_t offsets[LONGEST_SIDE + 5 * CACHE_LINE] = {0};
    memcpy(offsets, src_rows.offsets, rows * sizeof *offsets);
    WriteBuffer *buffer = buffer_with(neighbour ? 2 * columns : columns);
    memcpy(buffer->ends, scatter_starts(&to, outputs[1].data + at), columns * sizeof *buffer->ends);
    for (int64_t call = 0; call < calls; call++) {
        kernels[0].transpose[size](
            &(Matrix){scatter_rows(&to, outputs[0].data + at + call * rows * size, size), src_rows,
                      rows, columns, size, .prefetcher = &idle});
        kernels[1].stream_transpose[size](
            &(StreamedMatrix){src_rows.base, offsets, rows, columns, random_in(1, 3), PICK(0, side),
                              PICK(0, (columns * size - 1) & -CACHE_LINE), neighbour, one_in(2),
                              one_in(2), to.pitch % CACHE_LINE == 0, call == 0},
            buffer);
    }
    flush_and_compare(buffer, "stream_transpose", size, rows * 1000 + columns);
    guarded_free(&src);
}

typedef struct {
    void (*check)(void);
    int trials;
} KernelFamily;

static void check_family(void **state) {
    const KernelFamily *family = *state;
    kernels_init(&kernels[0], 0);
    kernels_add_steps(&kernels[0], 0);
    for (int isa = 0; isa <= isa_select(NULL); isa++) {
        kernels_init(&kernels[1], isa);
        kernels_add_steps(&kernels[1], isa);
        for_seeds(family->trials, family->check);
    }
}

TEST(a_cap_limits_the_instruction_set) {
    assert_string_equal(isas[isa_select("c")].name, "c");
    assert_int_equal(isa_select("avx512"), isa_select(NULL));
    assert_int_equal(isa_select("mmx"), -1);
    for (int isa = 0; isa <= isa_select(NULL); isa++)
        assert_int_equal(isa_select(isas[isa].name), isa);
}

#define FAMILY(check, trials)                                                                      \
    {                                                                                              \
#check, check_family, NULL, NULL, &(KernelFamily) {                                        \
            check, trials                                                                          \
        }                                                                                          \
    }

int main(void) {
    printf("instruction sets up to %s\n", isas[isa_select(NULL)].name);
    const struct CMUnitTest tests[] = {
        FAMILY(check_move, 1000),
        FAMILY(check_move_rows, 2000),
        FAMILY(check_gather, 4000),
        FAMILY(check_look_up, 500),
        FAMILY(check_range, 1000),
        FAMILY(check_reverse, 3000),
        FAMILY(check_transpose, 8000),
        FAMILY(check_planes, 10000),
        FAMILY(check_shuffle, 1000),
        FAMILY(check_write, 2000),
        FAMILY(check_join, 2000),
        FAMILY(check_stream_rows, 8000),
        FAMILY(check_stream_planes, 2000),
        FAMILY(check_stream_transpose, 1500),
        cmocka_unit_test(a_cap_limits_the_instruction_set),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
