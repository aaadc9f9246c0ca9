/* The kernels in plain C: the meaning of each slot, and what runs where nothing better exists. */
#include "base/arith.h"
#include "kernels/moves/scalar_tmpl.h"

static void reverse(uint8_t *dst, const uint8_t *src, const Block *block, ptrdiff_t size) {
    for (ptrdiff_t r = 0; r < block->rows; r++)
        move_any(dst + r * block->dst_pitch, size,
                 src + r * block->src_pitch + (block->count - 1) * size, -size, block->count, size);
}

static void planes_any(uint8_t *packed, uint8_t *const *plane, const Block *block, bool mirror,
                       int planes, ptrdiff_t size, bool pack) {
    enum { BATCH = 256 }; /* pixels that stay in the cache while each plane has its turn */
    ptrdiff_t step = mirror ? -size : size, pixel = planes * size, count = block->count;
    for (ptrdiff_t r = 0; r < block->rows; r++) {
        ptrdiff_t to = r * block->dst_pitch, from = r * block->src_pitch;
        for (ptrdiff_t i = 0; i < count; i += BATCH) {
            ptrdiff_t batch = min64(count - i, BATCH), first = (mirror ? count - 1 - i : i) * size;
            for (int p = 0; p < planes; p++) {
                uint8_t *channel = packed + (pack ? to : from) + i * pixel + p * size;
                if (pack)
                    move_any(channel, pixel, plane[p] + from + first, step, batch, size);
                else
                    move_any(plane[p] + to + first, step, channel, pixel, batch, size);
            }
        }
    }
}

static void interleave(uint8_t *packed, uint8_t *const *plane, const Block *block, bool mirror,
                       int planes, ptrdiff_t size) {
    planes_any(packed, plane, block, mirror, planes, size, true);
}

static void deinterleave(uint8_t *packed, uint8_t *const *plane, const Block *block, bool mirror,
                         int planes, ptrdiff_t size) {
    planes_any(packed, plane, block, mirror, planes, size, false);
}

static void shuffle(uint8_t *dst, ptrdiff_t step, const Pick *picks, int pick_count,
                    ptrdiff_t rounds, Prefetcher *prefetcher) {
    (void)prefetcher;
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
    kernels->fence = fence;
}
