/* The shapes that tifffile, ImageJ and MetaMorph give to a stack. */
#include <stdlib.h>
#include <string.h>

#include "files/formats/tiff/page.h"
#include "files/names.h"

static bool starts_with(const char *text, const char *start) {
    return !strncmp(text, start, strlen(start));
}

const StackDescription *description_new(Pages *pages, const char *author, const Extents *shape,
                                        bool counts_pages) {
    const int64_t *values = arena_copy(&pages->arena, shape->values, shape->count, sizeof *values);
    StackDescription description = {author, {values, shape->count}, counts_pages};
    return values ? arena_copy(&pages->arena, &description, 1, sizeof description) : NULL;
}

/* ---- tifffile writes {"shape": [2, 3, 4]}, among keys of the user's. Its JSON may hold NaN, which
 * a strict parser would refuse. */

static const char *skip_string(const char *at) {
    for (at++; *at && *at != '"'; at++)
        at += *at == '\\' && at[1];
    return at + (*at != '\0');
}

/* The value of the outermost object's key "shape", or NULL. */
static const char *find_shape(const char *at) {
    for (int64_t depth = 0; *at;) {
        if (*at != '"') {
            depth += (*at == '{' || *at == '[') - (*at == '}' || *at == ']');
            at++;
            continue;
        }
        bool is_shape = depth == 1 && starts_with(at, "\"shape\"");
        at = skip_string(at);
        at += strspn(at, BLANKS);
        if (is_shape && *at == ':')
            return at + 1 + strspn(at + 1, BLANKS);
    }
    return NULL;
}

static bool parse_shaped(const char *text, Extents *shape) {
    const char *at = *text == '{' ? find_shape(text) : NULL;
    if (!at || *at++ != '[')
        return false;
    for (char *end; *at != ']'; at += *at == ',') {
        if (shape->count == RST_MAX_RANK ||
            (shape->values[shape->count++] = strtoll(at, &end, 10)) < 1)
            return false;
        at = end + strspn(end, BLANKS);
    }
    return true;
}

/* A program that edits an image may keep its description. Extents of 1 do not count. */
static bool ends_as_page(const Extents *shape, const PageLayout *layout) {
    const int64_t page[] = {layout->planes, layout->height, layout->width,
                            layout->samples / layout->planes};
    int axis = shape->count;
    for (int i = COUNT_OF(page); i--;) {
        while (axis && shape->values[axis - 1] == 1)
            axis--;
        if (page[i] > 1 && (!axis || shape->values[--axis] != page[i]))
            return false;
    }
    return true;
}

/* One of another size is plainly out of date. */
static bool describe_shaped(Pages *pages, Page *page, const Extents *shape) {
    if (ends_as_page(shape, page->layout))
        return (page->description = description_new(pages, "tifffile", shape, false)) != NULL;
    int64_t bytes = rst_dtype_size(page->layout->dtype);
    if (measure((rst_dims){shape->values, shape->count}, &bytes) &&
        bytes % page->layout->bytes == 0)
        tiff_warn(pages->file,
                  "its description has the shape %s, which its pages do not; it is ignored",
                  tuple_text(shape->values, shape->count).text);
    return true;
}

/* ---- ImageJ writes lines of key=value. */

static const char *imagej_value(const char *text, const char *key) {
    Phrase start = phrase("\n%s=", key);
    const char *at = strstr(text, start.text);
    return at ? at + strlen(start.text) : "";
}

static int64_t imagej_count(const char *text, const char *key) {
    return clamp64(strtoll(imagej_value(text, key), NULL, 10), 1, INT32_MAX);
}

/* The axis that changes fastest comes first. */
static const char *imagej_order(Tiff *file, const char *text) {
    static const char *const orders[] = {"czt", "ctz", "zct", "ztc", "tcz", "tzc"};
    const char *given = imagej_value(text, "order");
    given += strncasecmp(given, "xy", 2) ? 0 : 2;
    int length = (int)min64((int64_t)strcspn(given, BLANKS), 40);
    for (int i = 0; length == 3 && i < COUNT_OF(orders); i++)
        if (!strncasecmp(given, orders[i], 3))
            return orders[i];
    if (length && !starts_with(given, "default"))
        tiff_warn(file, "its ImageJ description has the unknown order '%.*s', so czt is assumed",
                  length, given);
    return *orders;
}

static void parse_imagej(Tiff *file, const PageLayout *layout, const char *text, Extents *shape) {
    int64_t images = imagej_count(text, "images"), channels = imagej_count(text, "channels"),
            slices = imagej_count(text, "slices"), frames = imagej_count(text, "frames");
    /* Bio-Formats counts the samples of a page as channels. */
    if (channels == layout->samples && (images == slices * frames || layout->planes > 1) &&
        !is_product(images, slices * frames, channels))
        channels = 1;
    int64_t planes;
    if (checked_mul(slices * frames, channels, &planes) && images > planes && images % planes == 0)
        shape->values[shape->count++] = images / planes;
    const char *order = imagej_order(file, text);
    for (int i = 3; i--;) {
        int64_t extent = order[i] == 'c' ? channels : order[i] == 'z' ? slices : frames;
        if (extent > 1)
            shape->values[shape->count++] = extent;
    }
}

bool description_read(Pages *pages) {
    Tiff *file = pages->file;
    Page *page = &pages->items[pages->count - 1];
    const char *text = NULL;
    if (!TIFFGetField(file->tiff, TIFFTAG_IMAGEDESCRIPTION, &text) || !text)
        text = "";
    Extents shape = {.count = 0};
    if (parse_shaped(text, &shape))
        return describe_shaped(pages, page, &shape);
    shape.count = 0;
    if (starts_with(text, "ImageJ=")) {
        parse_imagej(file, page->layout, text, &shape);
        return (page->description = description_new(pages, "ImageJ", &shape, true)) != NULL;
    }
    if (pages->count > 1)
        return true;

    const char *xml = strchr(text, '<');
    if (xml && (strstr(xml, "<OME") || strstr(xml, ":OME")))
        return (pages->xml = arena_copy(&pages->arena, xml, (int64_t)strlen(xml) + 1, 1)) != NULL;
    RawTags tags;
    if (!page_raw_tags(file, page, &tags))
        return false;
    return tags.stk_planes < 2 || (page->description = description_new(
                                       pages, "MetaMorph", &(Extents){{tags.stk_planes}, 1}, true));
}
