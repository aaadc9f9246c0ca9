/* Every kernel of every instruction set that this CPU has, against its C version. The chains hold
 * the C versions to the reference. */
#include <stdio.h>

#include "kernels/kernels.h"
#include "support.h"

enum { LONGEST_SIDE = 140 };

/* The two contenders, with an output for each that starts the same. */
static Kernels kernels[2];
static Guarded outputs[2];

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

static void check_gather(void) {
    int64_t size = next_size(), count = awkward_count(40), entries[80], step = PICK(0, size),
            dst_step = size + PICK(0, 3);
    for (int i = 0; i < COUNT_OF(entries); i++)
        entries[i] = random_in(0, 9);
    Guarded src = guarded_new((count - 1) * step + 10 * size);
    outputs_new((count - 1) * dst_step + size);
    Indices indices = {entries, random_in(1, 2), size};
    for (int k = 0; k < 2; k++)
        kernels[k].gather(outputs[k].data, dst_step, src.data, step, &indices, count, size);
    outputs_compare("gather", size, count);
    guarded_free(&src);
}

/* Some rows, of which one has `dst_bytes` and `src_bytes`. */
static Block random_block(int64_t count, int64_t dst_bytes, int64_t src_bytes) {
    return (Block){count, PICK(1, 1, 3), dst_bytes + PICK(0, 5), src_bytes + PICK(0, 7)};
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
        const Span spans[] = {{0, 700}, {(uintptr_t)src.data, (uintptr_t)src.data + 10}};
        Prefetcher prefetcher = prefetcher_over(spans, 2, 99);
        (strided      ? kernels[k].transpose_strided
         : k && walks ? kernels[k].walk[size]
                      : kernels[k].transpose[size_slot(size)])(&(Matrix){
            scatter_rows(&to, outputs[k].data, dst_step), scatter_rows(&from, src.data, src_step),
            rows, columns, size, &prefetcher, one_in(2), PICK(0, 127)});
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
        kernels[k].shuffle(outputs[k].data, step, picks, count, rounds);
    outputs_compare("shuffle", step, rounds);
    for (int p = 0; p < count; p++)
        guarded_free(&sources[p]);
}

/* Some runs, a piece of each at a time, with any number of slots. The other contender is memcpy. */
static void check_write(void) {
    enum { MAX_SLOTS = 6, ROOM = 16 * CACHE_LINE };
    if (!kernels[1].write)
        return;
    int64_t runs = random_in(1, 5), length = random_in(1, 900), pitch = length + PICK(0, 1, 64);
    int64_t margin = PICK(0, CACHE_LINE);
    Guarded src = guarded_new(runs * length + 2 * margin);
    outputs_new((runs - 1) * pitch + length);
    for (int64_t r = 0; r < runs; r++)
        memcpy(outputs[0].data + r * pitch, src.data + margin + r * length, length);

    _Alignas(CACHE_LINE) uint8_t memory[ROOM];
    WriteBuffer buffer;
    assert_true(write_buffer_bytes(MAX_SLOTS) <= ROOM);
    write_buffer_init(&buffer, memory, random_in(1, MAX_SLOTS));
    for (int64_t at = 0, bytes; at < length; at += bytes) {
        bytes = min64(PICK(64, 128, random_in(1, 300)), length - at);
        buffer.slot = one_in(8) ? buffer.slot : 0;
        kernels[1].write(&buffer,
                         &(Pieces){outputs[1].data + at, src.data + margin + at, pitch, length,
                                   runs, bytes, margin != 0},
                         &IDLE_PREFETCHER);
    }
    kernels[1].flush(&buffer);
    kernels[1].fence();
    outputs_compare("write", length, runs);
    guarded_free(&src);
}

typedef struct {
    void (*check)(void);
    int trials;
} Family;

static void check_family(void **state) {
    const Family *family = *state;
    kernels_init(&kernels[0], 0);
    for (int isa = 0; isa <= isa_select(NULL); isa++) {
        kernels_init(&kernels[1], isa);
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
#check, check_family, NULL, NULL, &(Family) {                                              \
            check, trials                                                                          \
        }                                                                                          \
    }

int main(void) {
    printf("instruction sets up to %s\n", isas[isa_select(NULL)].name);
    const struct CMUnitTest tests[] = {
        FAMILY(check_move, 1000),    FAMILY(check_gather, 1000),
        FAMILY(check_reverse, 3000), FAMILY(check_transpose, 8000),
        FAMILY(check_planes, 10000), FAMILY(check_shuffle, 1000),
        FAMILY(check_write, 4000),   cmocka_unit_test(a_cap_limits_the_instruction_set),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
