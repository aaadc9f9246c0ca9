/* Heapsort, unless the items are in order or in reverse, as the parts of a concat are. */
#include "base/sort.h"

#include <stdbool.h>
#include <string.h>

typedef struct {
    uint8_t *items;
    size_t size;
    Comparison *compare;
    const void *context;
} Heap;

static uint8_t *item(const Heap *heap, int64_t index) {
    return heap->items + (size_t)index * heap->size;
}

static void swap(const Heap *heap, int64_t i, int64_t j) {
    uint8_t *a = item(heap, i), *b = item(heap, j), word[sizeof(void *)];
    for (size_t at = 0; at < heap->size; at += sizeof word) {
        memcpy(word, a + at, sizeof word);
        memcpy(a + at, b + at, sizeof word);
        memcpy(b + at, word, sizeof word);
    }
}

static void sift_down(const Heap *heap, int64_t parent, int64_t count) {
    for (int64_t child; (child = 2 * parent + 1) < count; parent = child) {
        if (child + 1 < count)
            child += heap->compare(item(heap, child), item(heap, child + 1), heap->context) < 0;
        if (heap->compare(item(heap, parent), item(heap, child), heap->context) >= 0)
            return;
        swap(heap, parent, child);
    }
}

/* Whether no item compares as `wrong` with the next. */
static bool is_run(const Heap *heap, int64_t count, int wrong) {
    for (int64_t i = 1; i < count; i++)
        if (heap->compare(item(heap, i - 1), item(heap, i), heap->context) * wrong > 0)
            return false;
    return true;
}

void sort(void *items, int64_t count, size_t size, Comparison *compare, const void *context) {
    Heap heap = {items, size, compare, context};
    if (is_run(&heap, count, 1))
        return;
    if (is_run(&heap, count, -1)) {
        for (int64_t i = 0; i < count / 2; i++)
            swap(&heap, i, count - 1 - i);
        return;
    }
    for (int64_t i = count / 2; i--;)
        sift_down(&heap, i, count);
    while (--count > 0) {
        swap(&heap, 0, count);
        sift_down(&heap, 0, count);
    }
}
