/* Which page is which plane of which image, in an OME-TIFF file. */
#include <stdlib.h>

#include "files/formats/tiff/ome_xml.h"
#include "files/formats/tiff/page.h"

typedef struct {
    int64_t plane, page;
} PlanePage;

typedef struct {
    Pages *pages;
    int64_t next_page;     /* after the last that was taken */
    const char *problem;   /* or NULL */
    PlanePage *placements; /* of the current image; there is room for every page */
    int64_t count;
} PlaneMapper;

static bool give_up(PlaneMapper *placer, const char *problem) {
    placer->problem = problem;
    return false;
}

/* SizeC counts the samples of a page too. */
static bool set_shape(OmeImage *image, const OmePixels *pixels, int samples, int64_t sizes[3]) {
    for (int i = 0; i < 3; i++) {
        sizes[i] = pixels->sizes[i];
        sizes[i] /= pixels->axes[i] == 'C' && sizes[i] % samples == 0 ? samples : 1;
        if (sizes[i] > 1) {
            image->axes[image->shape.count] = pixels->axes[i];
            image->shape.values[image->shape.count++] = sizes[i];
        }
    }
    image->planes = 1;
    return measure((rst_dims){sizes, 3}, &image->planes);
}

static bool place_run(PlaneMapper *placer, const OmeRun *run, const int64_t sizes[3],
                      int64_t planes) {
    int64_t plane = 0, count = placer->pages->count - run->page;
    for (int i = 0; i < 3; i++) {
        if (run->first[i] >= sizes[i])
            return give_up(placer, "places a plane outside its image");
        plane = plane * sizes[i] + run->first[i];
    }
    count = min64(run->count ? min64(run->count, count) : count, planes - plane);
    for (int64_t i = 0; i < count; i++) {
        Page *page = &placer->pages->items[run->page + i];
        if (!page->layout)
            continue;
        if (page->is_taken)
            return give_up(placer, "has one page for two planes");
        page->is_taken = true;
        placer->placements[placer->count++] = (PlanePage){plane + i, run->page + i};
        placer->next_page = run->page + i + 1;
    }
    return true;
}

static int compare_planes(const void *a, const void *b) {
    return compare64(((const PlanePage *)a)->plane, ((const PlanePage *)b)->plane);
}

static bool list_pages(PlaneMapper *placer, OmeImage *image) {
    const Page *pages = placer->pages->items;
    const PlanePage *placements = placer->placements;
    qsort(placer->placements, (size_t)placer->count, sizeof(PlanePage), compare_planes);
    image->count = placer->count;
    image->first_plane = placer->count ? placements->plane : 0;
    if (!(image->pages = ARENA_NEW(&placer->pages->arena, int64_t, image->count)))
        return false;
    for (int64_t i = 0; i < image->count; i++) {
        image->pages[i] = placements[i].page;
        if (i && placements[i].plane == placements[i - 1].plane)
            return give_up(placer, "has two pages for one plane");
        if (!page_layouts_are_equal(pages[*image->pages].layout, pages[image->pages[i]].layout))
            return give_up(placer, "has pages of different shapes or types in one image");
    }
    return true;
}

/* Leaves the image's count at 0 if the file has none of its planes. */
static bool place_image(PlaneMapper *placer, const OmePixels *pixels, OmeImage *image) {
    const Pages *pages = placer->pages;
    OmeRun following = {.page = placer->next_page, .is_here = true}; /* if it has no TiffData */
    const OmeRun *runs = pixels->run_count ? pixels->runs : &following;
    int64_t sizes[3];
    placer->count = 0;
    for (const OmeRun *run = runs; run < runs + max64(pixels->run_count, 1); run++) {
        image->goes_on_elsewhere |= !run->is_here;
        const PageLayout *layout =
            run->is_here && run->page < pages->count ? pages->items[run->page].layout : NULL;
        if (!layout)
            continue;
        if (!image->planes && !set_shape(image, pixels, layout->samples, sizes))
            return give_up(placer, "has sizes that overflow");
        if (!place_run(placer, run, sizes, image->planes))
            return false;
    }
    return list_pages(placer, image);
}

static bool place_images(PlaneMapper *placer, const OmeXml *xml, OmeImage *images, int64_t *count) {
    int64_t lost = 0;
    for (int64_t i = 0; i < xml->count; i++) {
        OmeImage image = {.count = 0};
        if (!place_image(placer, &xml->items[i], &image))
            return false;
        if (image.count)
            images[(*count)++] = image;
        lost += !image.count && !image.goes_on_elsewhere && xml->items[i].run_count;
    }
    if (lost && *count)
        tiff_warn(placer->pages->file, "lacks the pages of %" PRId64 " of its OME images", lost);
    return *count || !xml->count || give_up(placer, "places no plane in this file");
}

/* For want of better, several pages have the axes of the first image. */
static bool describe_as_first(Pages *pages, const OmePixels *pixels) {
    Page *first = pages->items;
    OmeImage image = {.count = 0};
    if (pages->count < 2 || first[1].layout != first->layout ||
        !set_shape(&image, pixels, first->layout->samples, (int64_t[3]){0}) ||
        pages->count % image.planes)
        return true;
    return (first->description = description_new(pages, "OME", &image.shape, true)) != NULL;
}

bool ome_read(Pages *pages, OmeImage **images, int64_t *count) {
    Tiff *file = pages->file;
    OmeXml xml = {.problem = phrase("this restride was built without expat")};
    *count = 0;
#ifdef WITH_XML
    if (!ome_xml_parse(&xml, &pages->arena, pages->xml, path_name(file->path)))
        return false;
#endif
    if (*xml.problem.text)
        tiff_warn(file, "its OME-XML cannot be read%s, so its axes may be lost or wrong: %s",
                  xml.count ? " to its end" : "", xml.problem.text);
    PlaneMapper placer = {pages, .placements = ARENA_NEW(&pages->arena, PlanePage, pages->count)};
    *images = ARENA_NEW(&pages->arena, OmeImage, min64(xml.count, pages->count));
    if (placer.placements && *images && place_images(&placer, &xml, *images, count))
        return true;
    if (!placer.problem)
        return false;
    tiff_warn(file, "its OME-XML %s, so the pages are taken in the file's order", placer.problem);
    for (int64_t i = 0; i < pages->count; i++)
        pages->items[i].is_taken = false;
    *count = 0;
    return describe_as_first(pages, xml.items);
}
