/* The kernels in plain C: the meaning of each slot, and what runs where nothing better exists. */
#include "base/arith.h"
#include "kernels/scalar_tmpl.h"

static void reverse(uint8_t *dst, const uint8_t *src, ptrdiff_t count, ptrdiff_t size) {
    move_any(dst, size, src + (count - 1) * size, -size, count, size);
}

static void planes_any(uint8_t *packed, uint8_t *const *plane, ptrdiff_t count, bool mirror,
                       int planes, ptrdiff_t size, bool pack) {
    enum { BATCH = 256 }; /* pixels that stay in the cache while each plane has its turn */
    ptrdiff_t step = mirror ? -size : size, pixel = planes * size;
    for (ptrdiff_t i = 0; i < count; i += BATCH) {
        ptrdiff_t batch = count - i < BATCH ? count - i : BATCH;
        ptrdiff_t first = (mirror ? count - 1 - i : i) * size;
        for (int p = 0; p < planes; p++) {
            uint8_t *channel = packed + i * pixel + p * size;
            if (pack)
                move_any(channel, pixel, plane[p] + first, step, batch, size);
            else
                move_any(plane[p] + first, step, channel, pixel, batch, size);
        }
    }
}

static void interleave(uint8_t *packed, uint8_t *const *plane, ptrdiff_t count, bool mirror,
                       int planes, ptrdiff_t size) {
    planes_any(packed, plane, count, mirror, planes, size, true);
}

static void deinterleave(uint8_t *packed, uint8_t *const *plane, ptrdiff_t count, bool mirror,
                         int planes, ptrdiff_t size) {
    planes_any(packed, plane, count, mirror, planes, size, false);
}

static void shuffle(uint8_t *dst, ptrdiff_t step, const Pick *picks, int pick_count,
                    ptrdiff_t rounds) {
    for (ptrdiff_t i = 0; i < rounds; i++) {
        for (int j = 0; j < SHUFFLE_BYTES; j++) {
            uint8_t byte = 0;
            for (const Pick *pick = picks; pick < picks + pick_count; pick++)
                if (pick->mask[j] < SHUFFLE_BYTES)
                    byte |= pick->from[i * pick->step + pick->mask[j]];
            dst[i * step + j] = byte;
        }
    }
}

static void stream(uint8_t *dst, const uint8_t *src, ptrdiff_t bytes, Lookahead *ahead) {
    (void)ahead;
    memcpy(dst, src, (size_t)bytes);
}

static void stream_rows(const Rows *dst, const Rows *src, ptrdiff_t rows, ptrdiff_t bytes,
                        Lookahead *ahead) {
    for (ptrdiff_t r = 0; r < rows; r++) {
        uint8_t *row = dst->base + dst->offsets[r];
        stream(row + to_next_line(row), src->base + src->offsets[r] + to_next_line(row), bytes,
               ahead);
    }
}

static void stream_joined(uint8_t *dst, const Rows *src, ptrdiff_t size, Span bytes,
                          Lookahead *ahead) {
    for (ptrdiff_t at = bytes.first, stop; at < bytes.stop; at = stop) {
        stop = min64(at - at % size + size, bytes.stop);
        stream(dst + at, src->base + src->offsets[at / size] + at % size, stop - at, ahead);
    }
}

static void fence(void) {
}

void kernels_install_c(Kernels *kernels) {
    install_any_size(kernels);
    for (int slot = 0; slot <= MAX_SIZED; slot++) {
        kernels->reverse[slot] = reverse;
        kernels->transpose[slot] = transpose_any;

        for (int planes = 2; planes <= MAX_PLANES; planes++) {
            kernels->interleave[slot][planes] = interleave;
            kernels->deinterleave[slot][planes] = deinterleave;
        }
    }
    kernels->shuffle = shuffle;
    kernels->stream = stream;
    kernels->stream_rows = stream_rows;
    kernels->stream_joined = stream_joined;
    kernels->fence = fence;
}
