/* The tensors of a TIFF file. OME's XML says which pages make up each of its images. Otherwise,
 * pages that follow each other and look alike are one tensor, as in tifffile. */
#include <string.h>

#include "files/formats/tiff/page.h"

enum { MAX_PADDING = 16 }; /* that a program may leave after a page's pixels */

typedef struct {
    Archive *archive;
    Pages pages;
    int64_t *directories, directory_count; /* the archive's state: those of each entry in turn */
} Lister;

/* The pages that will be one entry. */
typedef struct {
    const int64_t *pages;
    int64_t count;
    Extents shape;
    bool runs_on; /* past those pages, as far as the shape needs */
} Series;

static void prepend(Extents *shape, int64_t extent) {
    memmove(shape->values + 1, shape->values, (size_t)shape->count++ * sizeof extent);
    shape->values[0] = extent;
}

static Extents stack_shape(rst_dims outer, const PageLayout *layout) {
    Extents shape = layout->planes > 1
                        ? (Extents){{layout->planes, layout->height, layout->width}, 3}
                        : (Extents){{layout->height, layout->width, layout->samples},
                                    layout->samples > 1 ? 3 : 2};
    for (int64_t i = outer.count; i--;)
        prepend(&shape, outer.values[i]);
    return shape;
}

/* tifffile marks every array of bools as having 0 for white. */
static bool set_colours(Lister *lister, Entry *entry, const Series *series) {
    Files *files = lister->archive->files;
    const Page *pages = lister->pages.items, *first = &pages[*series->pages];
    Colours *colours = arena_copy(&files->arena, first->colours, 1, sizeof *colours);
    if (!(entry->colours = colours))
        return false;
    colours->is_guess =
        colours->bits == 1 && first->description && !first->description->counts_pages;
    for (int64_t i = 1; i < series->count && entry->colours == colours; i++)
        if (pages[series->pages[i]].colours != first->colours)
            entry->colours = colours_merge(files, colours, pages[series->pages[i]].colours);
    return true;
}

static bool add_series(Lister *lister, const Series *series) {
    Archive *archive = lister->archive;
    Arena *arena = &archive->files->arena;
    Tiff *file = lister->pages.file;
    const Page *pages = lister->pages.items, *first = &pages[*series->pages];
    Entry *entry = archive_add(archive, phrase("%" PRId64, archive->count).text);
    int64_t *offsets = ARENA_NEW(arena, int64_t, series->count);
    if (!entry || !offsets || !set_colours(lister, entry, series))
        return false;
    entry->index = lister->directory_count;
    entry->count = series->count;
    bool is_plain = true;
    for (int64_t i = 0; i < series->count; i++) {
        is_plain &= (offsets[i] = pages[series->pages[i]].offset) != 0;
        lister->directories[lister->directory_count++] = pages[series->pages[i]].directory;
    }
    if (!is_plain && TIFFIsByteSwapped(file->tiff) &&
        first->layout->format == SAMPLEFORMAT_COMPLEXIEEEFP)
        return tiff_fail(file, "has complex numbers in the other byte order, compressed or in "
                               "tiles, which is not supported");
    entry->packing = is_plain ? ENTRY_PLAIN : ENTRY_PACKED;
    entry->offset = first->offset;
    entry->page_offsets = is_plain && !series->runs_on ? offsets : NULL;
    entry->page_bytes = first->layout->bytes;
    entry->turns_native = true;
    rst_dtype dtype = first->layout->dtype;
    return entry_describe(entry,
                          is_plain ? type_in_order(dtype, TIFFIsBigEndian(file->tiff)) : dtype,
                          (rst_dims){series->shape.values, series->shape.count}, NULL);
}

/* ---- By descriptions */

/* The shape that a page's description gives to some pages, and how many; or else its own. */
static int64_t told_shape(const Page *page, Extents *shape) {
    const StackDescription *description = page->description;
    *shape = stack_shape(RST_NO_DIMS, page->layout);
    if (!description)
        return 1;
    Extents told = {.count = (int)description->shape.count};
    memcpy(told.values, description->shape.values, (size_t)told.count * sizeof *told.values);
    if (description->counts_pages)
        told = stack_shape(description->shape, page->layout);
    int64_t bytes = rst_dtype_size(page->layout->dtype);
    if (!measure((rst_dims){told.values, told.count}, &bytes) || bytes % page->layout->bytes)
        return 1;
    *shape = told;
    return bytes / page->layout->bytes;
}

/* Where the bytes after a page's pixels stop that nothing else in the file claims; or -1. */
static int64_t unclaimed_end(const Pages *pages, const Page *page) {
    RawTags tags;
    if (!page_raw_tags(pages->file, page, &tags))
        return -1;
    const Page *next = page + 1 < pages->items + pages->count ? page + 1 : page;
    const int64_t claims[] = {page->directory, next->directory, next->start};
    int64_t end = tags.next_value;
    for (int i = 0; i < COUNT_OF(claims); i++)
        end = claims[i] >= page->end ? min64(end, claims[i]) : end;
    return end;
}

/* A stack may have tags for its first page only, which the others follow. But a lone page may also
 * have the description of the stack that it was taken from, and then no pixels follow it. */
static bool check_lone_page(const Pages *pages, const Page *page, int64_t told, bool *runs_on) {
    Tiff *file = pages->file;
    if (page->has_children)
        return true;
    int64_t end = unclaimed_end(pages, page), bytes = page->layout->bytes;
    if (end < 0)
        return false;
    *runs_on = page->offset && (end - page->offset) / bytes >= told;
    if (*runs_on || end - page->end <= MAX_PADDING)
        return true;
    if (page->offset && end == file->source->size && end - page->end >= bytes)
        return source_has(file->source, (uint64_t)page->offset + (uint64_t)(told * bytes),
                          "its stack");
    if (!page->offset && !strcmp(page->description->author, "MetaMorph"))
        return tiff_fail(file,
                         "has tags for only the first of the %" PRId64
                         " planes that %s counts; that is supported only without compression",
                         told, page->description->author);
    tiff_warn(file, "has 1 page, but its %s description counts %" PRId64, page->description->author,
              told);
    return true;
}

static bool add_described(Lister *lister, const int64_t *indices, int64_t count) {
    const Page *page = &lister->pages.items[*indices];
    Series series = {indices, .count = count};
    int64_t told = told_shape(page, &series.shape);
    if (count == 1 && told > 1 && !check_lone_page(&lister->pages, page, told, &series.runs_on))
        return false;
    if (count > 1 && count % told)
        tiff_warn(lister->pages.file,
                  "has %" PRId64 " pages, but its %s description counts %" PRId64
                  ", so they are given one axis",
                  count, page->description->author, told);
    if (!series.runs_on && (count % told || (count > told && series.shape.count == RST_MAX_RANK)))
        series.shape = stack_shape(RST_NO_DIMS, page->layout), told = 1;
    if (count > told)
        prepend(&series.shape, count / told);
    return add_series(lister, &series);
}

/* Frames that were written one by one stay together, though each has a description. */
static bool goes_on(const Page *first, const Page *next) {
    Extents unused;
    bool has_shape = next->description && !next->description->counts_pages;
    return page_layouts_are_equal(first->layout, next->layout) &&
           (!has_shape || (told_shape(first, &unused) == 1 && told_shape(next, &unused) == 1));
}

/* Those that OME has not taken. */
static bool add_other_pages(Lister *lister) {
    const Page *pages = lister->pages.items;
    int64_t *indices = ARENA_NEW(&lister->pages.arena, int64_t, lister->pages.count), count = 0;
    for (int64_t i = 0; indices && i < lister->pages.count; i++) {
        if (!pages[i].layout || pages[i].is_taken)
            continue;
        if (count && !goes_on(&pages[*indices], &pages[i])) {
            if (!add_described(lister, indices, count))
                return false;
            count = 0;
        }
        indices[count++] = i;
    }
    return indices && (!count || add_described(lister, indices, count));
}

/* ---- By OME's XML */

static bool are_alike(const Pages *pages, const OmeImage *a, const OmeImage *b) {
    return a->count == a->planes && b->count == b->planes && !strcmp(a->axes, b->axes) &&
           !memcmp(a->shape.values, b->shape.values, sizeof a->shape.values) &&
           page_layouts_are_equal(pages->items[*a->pages].layout, pages->items[*b->pages].layout);
}

static bool add_ome_images(Lister *lister, const OmeImage *images, int64_t count) {
    Tiff *file = lister->pages.file;
    int64_t each = images->count, *indices = ARENA_NEW(&lister->pages.arena, int64_t, count * each);
    if (!indices)
        return false;
    for (int64_t i = 0; i < count; i++)
        memcpy(indices + i * each, images[i].pages, (size_t)each * sizeof *indices);
    rst_dims outer = each == images->planes ? (rst_dims){images->shape.values, images->shape.count}
                                            : (rst_dims){&each, each > 1};
    Series series = {indices, count * each,
                     stack_shape(outer, lister->pages.items[*indices].layout), false};
    if (count > 1) {
        prepend(&series.shape, count);
        tiff_warn(file,
                  "has %" PRId64 " OME images of one shape, which are stacked on a first axis",
                  count);
    }
    if (each < images->planes && images->goes_on_elsewhere)
        lister->archive->part = (SetPart){images->first_plane, each, images->planes};
    else if (each < images->planes)
        tiff_warn(file,
                  "has only %" PRId64 " of the %" PRId64
                  " planes of an OME image, so they are given one axis",
                  each, images->planes);
    return add_series(lister, &series);
}

/* Whether a file's only image is in the order of its planes, but has more pages than it claims. */
static bool was_extended(const Pages *pages, const OmeImage *image) {
    for (int64_t i = 0; i < image->count; i++)
        if (image->pages[i] != i)
            return false;
    const Page *next = pages->items + image->count;
    return !image->goes_on_elsewhere && !image->first_plane && image->count < pages->count &&
           next->layout && page_layouts_are_equal(pages->items->layout, next->layout);
}

static bool add_ome(Lister *lister) {
    Pages *pages = &lister->pages;
    OmeImage *images;
    int64_t count;
    if (!ome_read(pages, &images, &count))
        return false;
    if (count == 1 && was_extended(pages, images)) {
        if (images->count < images->planes)
            tiff_warn(pages->file,
                      "its OME-XML places only %" PRId64
                      " of its planes; the others are taken to follow",
                      images->count);
        for (int64_t i = 0; i < images->count; i++)
            pages->items[i].is_taken = false;
        return (pages->items->description = description_new(pages, "OME", &images->shape, true));
    }
    for (int64_t first = 0, end = 1; first < count; first = end++) {
        while (end < count && are_alike(pages, &images[first], &images[end]))
            end++;
        if (!add_ome_images(lister, images + first, end - first))
            return false;
    }
    return true;
}

static bool list_tensors(Tiff *file, void *context) {
    Lister *lister = context;
    Archive *archive = lister->archive;
    archive->variant = TIFFIsBigTIFF(file->tiff) ? "BigTIFF" : "TIFF";
    if (!pages_read(&lister->pages) ||
        !(archive->state = lister->directories =
              ARENA_NEW(&archive->files->arena, int64_t, lister->pages.count)) ||
        (lister->pages.xml && !add_ome(lister)) || !add_other_pages(lister))
        return false;
    if (archive->count == 1)
        archive->entries[0]->name = NULL;
    return true;
}

bool tiff_list(Archive *archive) {
    Tiff file = {.source = archive->source, .is_listing = true};
    Lister lister = {archive,
                     .pages = {.file = &file, .arena = arena_new(NULL, &archive->files->error)}};
    bool done = tiff_use(&file, TIFF_READ_MODE, list_tensors, &lister);
    arena_free(&lister.pages.arena);
    return done;
}
