/* Running one unit of each kind of phase. */
#include <string.h>

#include "cpu/in_place/copier.h"

/* The ends may overlap. */
static void copy_through_buffer(UnitCopier *copier, const ByteNest *nest, int64_t at) {
    copier_save(copier, nest, at);
    copier_restore(copier, nest, at);
}

/* In parts of at most `bytes`. */
static void swap_ends(UnitCopier *copier, ByteNest nest, int64_t bytes) {
    byte_nest_normalize(&nest);
    Partition parts = partition_nest(&nest, 0, bytes);
    for (int64_t i = 0, count = partition_count(parts, &nest); i < count; i++) {
        ByteNest part = partition_part(parts, &nest, i), back = byte_nest_inverse(&part);
        copier_save(copier, &back, 0);
        copier_copy(copier, &part);
        copier_restore(copier, &back, 0);
    }
}

/* ---- Squares ---- */

/* The blocks of a row up to the diagonal, each with its mirror image. */
static void run_square(const Phase *phase, ByteNest row, int64_t index, UnitCopier *copier) {
    int64_t side = phase->units.extent, count = row.dims[phase->loop].count;
    int64_t diagonal = index % ceil_div(count, side) * side;
    for (int64_t at = 0; at <= diagonal; at += side) {
        ByteNest block = row;
        byte_nest_crop(&block, phase->loop, at, min64(side, count - at));
        if (at < diagonal)
            swap_ends(copier, block, phase->buffer);
        else if (side > 1)
            copy_through_buffer(copier, &block, 0);
    }
}

/* ---- Rolls ---- */

/* For `count` indices of a loop, from one place along it to another. */
static ByteNest shifted(const ByteNest *unit, int loop, int64_t to, int64_t from, int64_t count) {
    ByteNest nest = *unit;
    byte_nest_crop(&nest, loop, from, count);
    nest.offset[DST] += (to - from) * nest.dims[loop].stride[DST];
    return nest;
}

/* Does such a move with the buffer from `at` on, which holds `room` indices. */
static void slide(UnitCopier *copier, const ByteNest *whole, int loop, int64_t at, int64_t room) {
    ByteNest flat = *whole;
    byte_nest_normalize(&flat);
    if (flat.rank == 1 && flat.dims->stride[DST] == 1) {
        memmove(copier->data + flat.offset[DST], copier->data + flat.offset[SRC],
                (size_t)flat.dims->count);
        return;
    }
    int64_t count = whole->dims[loop].count;
    for (int64_t done = 0; done < count; done += room) {
        int64_t some = min64(room, count - done);
        ByteNest part = *whole;
        byte_nest_crop(&part, loop,
                       whole->offset[DST] < whole->offset[SRC] ? done : count - done - some, some);
        copy_through_buffer(copier, &part, at);
    }
}

/* Two ranges change places. Swapping the shorter with its neighbour in the longer puts some indices
 * where they belong, and leaves the same task with fewer. Once the shorter fits half the buffer, it
 * waits there while the longer slides. */
static void run_roll(const Phase *phase, const ByteNest *unit, UnitCopier *copier) {
    int loop = phase->loop;
    int64_t count = unit->dims[loop].count, each = byte_nest_bytes(unit) / count;
    int64_t start = 0, left = phase->first, right = count - left, room = phase->buffer / 2 / each;
    for (int64_t some; (some = min64(left, right)) > room;) {
        swap_ends(copier, shifted(unit, loop, start + left - some, start + left, some),
                  max64(phase->buffer / 2, 1));
        if (left <= right) {
            start += some;
            right -= some;
        } else {
            left -= some;
        }
    }
    if (!left || !right)
        return;
    const ByteNest moves[] = {shifted(unit, loop, start + right, start, left),
                              shifted(unit, loop, start, start + left, right)};
    copier_save(copier, &moves[left > right], 0);
    slide(copier, &moves[left <= right], loop, room * each, room);
    copier_restore(copier, &moves[left > right], 0);
}

/* ---- Rectangles ---- */

/* Of the element that the transpose has at `place`. */
static int64_t origin_of(const Phase *phase, int64_t place) {
    return place % phase->rows * phase->columns + place / phase->rows;
}

/* Moves `bytes` of each element of the cycle through `start`, and marks the places in it. */
static void follow_cycle(const Phase *phase, uint8_t *data, int64_t start, int64_t bytes,
                         uint8_t *held, uint8_t *is_done) {
    enum { AHEAD = 2048 }; /* bytes of the next element that are prefetched */
    int64_t size = phase->size, place = start;
    memcpy(held, data + start * size, (size_t)bytes);
    for (int64_t from = origin_of(phase, start), next; from != start; place = from, from = next) {
        next = origin_of(phase, from);
        for (int64_t at = 0; at < min64(bytes, AHEAD); at += CACHE_LINE)
            prefetch((uintptr_t)(data + next * size + at), true);
        memcpy(data + place * size, data + from * size, (size_t)bytes);
        is_done[from / 8] |= (uint8_t)(1 << from % 8);
    }
    memcpy(data + place * size, held, (size_t)bytes);
}

/* The buffer holds a bit for each place, and then one element or a part of it. */
static void run_cycles(const Phase *phase, uint8_t *matrix, UnitCopier *copier) {
    int64_t places = phase->rows * phase->columns, bits = ceil_div(places, 8);
    uint8_t *is_done = memset(copier->buffer, 0, (size_t)bits);
    for (int64_t start = 0, room = phase->buffer - bits; start < places; start++) {
        if (is_done[start / 8] >> start % 8 & 1 || origin_of(phase, start) == start)
            continue;
        for (int64_t at = 0; at < phase->size; at += room)
            follow_cycle(phase, matrix + at, start, min64(room, phase->size - at), is_done + bits,
                         is_done);
    }
}

/* The last columns wait in the buffer, while the rest of each row moves. */
static void run_cut_or_join(const Phase *phase, int64_t origin, UnitCopier *copier) {
    int64_t rows = phase->rows, size = phase->size, whole = phase->columns * size;
    int64_t kept = phase->first * size;
    ByteNest last = {{origin + rows * kept, origin + kept},
                     3,
                     {{size, {1, 1}},
                      {phase->columns - phase->first, {rows * size, size}},
                      {rows, {size, whole}}}};
    bool cuts = phase->kind == PHASE_CUT;
    last = cuts ? last : byte_nest_inverse(&last);
    copier_save(copier, &last, 0);
    for (int64_t i = 1; i < rows; i++) {
        int64_t row = cuts ? i : rows - i;
        uint8_t *packed = copier->data + origin + row * kept,
                *spread = copier->data + origin + row * whole;
        memmove(cuts ? packed : spread, cuts ? spread : packed, (size_t)kept);
    }
    copier_restore(copier, &last, 0);
}

void phase_run_unit(const Phase *phase, int64_t index, UnitCopier *copier) {
    ByteNest unit = partition_part(phase->units, &phase->nest, index);
    if (phase->kind == PHASE_SLABS)
        copy_through_buffer(copier, &unit, 0);
    else if (phase->kind == PHASE_SWAP)
        swap_ends(copier, unit, phase->buffer);
    else if (phase->kind == PHASE_SQUARE)
        run_square(phase, unit, index, copier);
    else if (phase->kind == PHASE_ROLL)
        run_roll(phase, &unit, copier);
    else if (phase->kind == PHASE_CYCLES)
        run_cycles(phase, copier->data + unit.offset[DST], copier);
    else
        run_cut_or_join(phase, unit.offset[DST], copier);
}
