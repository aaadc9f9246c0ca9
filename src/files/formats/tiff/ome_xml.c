/* Through expat, which loads no external entity unless it is given a handler for them. */
#include "files/formats/tiff/ome_xml.h"

#include <expat.h>
#include <stdlib.h>
#include <string.h>

#include "files/io/os.h"

/* The elements that matter, each within the one before. */
enum { ROOT, IMAGE, PIXELS, TIFF_DATA, UUID, PATH_LENGTH };
static const char *const path[PATH_LENGTH] = {"OME", "Image", "Pixels", "TiffData", "UUID"};

typedef struct {
    OmeXml *xml;
    Arena *arena;
    XML_Parser expat;
    const char *name;
    int64_t depth, matched; /* the open elements, and how many of them follow `path` */
    Phrase our_uuid, uuid, first_file;
    bool has_our_uuid, has_our_name, names_several; /* in any run */
    bool is_stopped;
} OmeParser;

static const char *without_prefix(const char *name) {
    const char *colon = strchr(name, ':');
    return colon ? colon + 1 : name;
}

static const char *attribute(const char **attributes, const char *name) {
    for (; *attributes; attributes += 2)
        if (!strcmp(*attributes, name))
            return attributes[1];
    return NULL;
}

static void stop(OmeParser *parser, Phrase problem) {
    if (!parser->is_stopped)
        parser->xml->problem = problem;
    parser->is_stopped = true;
    XML_StopParser(parser->expat, XML_FALSE);
}

static int64_t number(OmeParser *parser, const char **attributes, const char *name,
                      int64_t otherwise) {
    const char *text = attribute(attributes, name);
    char *end = NULL;
    int64_t value = text ? strtoll(text, &end, 10) : otherwise;
    if (!text || (end > text && !end[strspn(end, " ")] && value >= 0 && value <= INT32_MAX))
        return value;
    stop(parser, phrase("%s is '%.40s'", name, text));
    return otherwise;
}

static void add_pixels(OmeParser *parser, const char **attributes) {
    const char *order = attribute(attributes, "DimensionOrder");
    if (!order || strlen(order) != 5 || strncmp(order, "XY", 2) != 0 || !strchr(order, 'Z') ||
        !strchr(order, 'C') || !strchr(order, 'T')) {
        stop(parser, phrase("DimensionOrder is '%.40s'", order ? order : ""));
        return;
    }
    OmePixels pixels = {.axes = {order[4], order[3], order[2]}};
    for (int i = 0; i < 3; i++)
        pixels.sizes[i] =
            max64(number(parser, attributes, phrase("Size%c", pixels.axes[i]).text, 1), 1);
    OmeXml *xml = parser->xml;
    if (parser->is_stopped)
        return;
    if ((xml->items = arena_grow(parser->arena, xml->items, xml->count, sizeof pixels)))
        xml->items[xml->count++] = pixels;
    else
        stop(parser, phrase("out of memory"));
}

static OmePixels *last_pixels(const OmeParser *parser) {
    return &parser->xml->items[parser->xml->count - 1];
}

static OmeRun *last_run(const OmeParser *parser) {
    return &last_pixels(parser)->runs[last_pixels(parser)->run_count - 1];
}

/* Before 2010, PlaneCount was NumPlanes. */
static void add_run(OmeParser *parser, const char **attributes) {
    OmePixels *pixels = last_pixels(parser);
    int64_t count = number(parser, attributes, "NumPlanes", attribute(attributes, "IFD") != NULL);
    OmeRun run = {.page = number(parser, attributes, "IFD", 0),
                  .count = number(parser, attributes, "PlaneCount", count)};
    for (int i = 0; i < 3; i++)
        run.first[i] = number(parser, attributes, phrase("First%c", pixels->axes[i]).text, 0);
    if (parser->is_stopped || (!run.count && attribute(attributes, "IFD"))) {
        parser->matched--; /* it has no planes */
        return;
    }
    if ((pixels->runs = arena_grow(parser->arena, pixels->runs, pixels->run_count, sizeof run)))
        pixels->runs[pixels->run_count++] = run;
    else
        stop(parser, phrase("out of memory"));
}

/* By their ASCII characters, since the two may have different encodings. */
static bool is_same_name(const char *a, const char *b) {
    for (;; a++, b++) {
        while (*a & 0x80)
            a++;
        while (*b & 0x80)
            b++;
        if (!*a || strncasecmp(a, b, 1) != 0)
            return !*a && !*b;
    }
}

static void on_start(void *context, const char *element, const char **attributes) {
    OmeParser *parser = context;
    if (parser->is_stopped || parser->depth++ != parser->matched ||
        parser->matched == PATH_LENGTH ||
        strcmp(without_prefix(element), path[parser->matched]) != 0)
        return;
    int64_t kind = parser->matched++;
    const char *value = attribute(attributes, kind == ROOT ? "UUID" : "FileName");
    if (kind == ROOT && value)
        parser->our_uuid = phrase("%s", value);
    if (kind == PIXELS)
        add_pixels(parser, attributes);
    if (kind == TIFF_DATA)
        add_run(parser, attributes);
    if (kind == UUID) {
        last_run(parser)->has_our_name = value && is_same_name(path_name(value), parser->name);
        parser->uuid = phrase("%.60s ", value ? path_name(value) : "");
    }
}

/* `uuid` collects the file's name, a space, and the element's text without its blanks. */
static void on_text(void *context, const char *text, int length) {
    OmeParser *parser = context;
    if (parser->matched != PATH_LENGTH)
        return;
    size_t end = strlen(parser->uuid.text);
    for (int i = 0; i < length && end + 1 < sizeof parser->uuid.text; i++)
        if ((uint8_t)text[i] > ' ')
            parser->uuid.text[end++] = text[i];
    parser->uuid.text[end] = '\0';
}

static void finish_uuid(OmeParser *parser) {
    OmeRun *run = last_run(parser);
    run->names_file = true;
    run->has_our_uuid = *parser->our_uuid.text &&
                        !strcasecmp(strrchr(parser->uuid.text, ' ') + 1, parser->our_uuid.text);
    parser->has_our_uuid |= run->has_our_uuid;
    parser->has_our_name |= run->has_our_name;
    if (!*parser->first_file.text)
        parser->first_file = parser->uuid;
    parser->names_several |= strcmp(parser->first_file.text, parser->uuid.text) != 0;
}

static void on_end(void *context, const char *element) {
    OmeParser *parser = context;
    (void)element;
    if (!parser->is_stopped && parser->depth-- == parser->matched && --parser->matched == UUID)
        finish_uuid(parser);
}

/* A file is known by its UUID, or else by its name. If it has been renamed, it can still be the
 * only one that there is. */
static void find_our_runs(const OmeParser *parser) {
    for (int64_t i = 0; i < parser->xml->count; i++) {
        const OmePixels *pixels = &parser->xml->items[i];
        for (int64_t j = 0; j < pixels->run_count; j++) {
            OmeRun *run = &pixels->runs[j];
            run->is_here = !run->names_file || (parser->has_our_uuid   ? run->has_our_uuid
                                                : parser->has_our_name ? run->has_our_name
                                                                       : !parser->names_several);
        }
    }
}

/* Programs copy their users' notes into the XML, not always with the escapes that it needs. */
static void blank_stray_characters(char *text) {
    static const char name[] = "#0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
    for (char *at = text; *at; at++)
        if (((uint8_t)*at < ' ' && *at != '\n') ||
            (*at == '&' && at[1 + strspn(at + 1, name)] != ';'))
            *at = ' ';
}

bool ome_xml_parse(OmeXml *xml, Arena *arena, char *text, const char *name) {
    enum { BLOCK = 1 << 20 };
    *xml = (OmeXml){0};
    blank_stray_characters(text);
    /* Programs write units such as um in any encoding, whatever they declare. What matters is
     * ASCII, and every byte is valid in Latin-1. */
    OmeParser parser = {xml, arena, XML_ParserCreate("ISO-8859-1"), .name = name};
    if (!parser.expat)
        return fail(arena->error, RST_ERROR_MEMORY, "out of memory");
    XML_SetUserData(parser.expat, &parser);
    XML_SetElementHandler(parser.expat, on_start, on_end);
    XML_SetCharacterDataHandler(parser.expat, on_text);
    enum XML_Status status = XML_STATUS_OK;
    for (size_t length = BLOCK; length == BLOCK && status == XML_STATUS_OK; text += length) {
        length = strnlen(text, BLOCK);
        status = XML_Parse(parser.expat, text, (int)length, length < BLOCK);
    }
    enum XML_Error code = XML_GetErrorCode(parser.expat);
    if (status != XML_STATUS_OK && !parser.is_stopped)
        xml->problem = phrase("%s, in line %lu", XML_ErrorString(code),
                              (unsigned long)XML_GetCurrentLineNumber(parser.expat));
    XML_ParserFree(parser.expat);
    if (code == XML_ERROR_NO_MEMORY)
        return fail(arena->error, RST_ERROR_MEMORY, "out of memory");
    if (!arena->error->status)
        find_our_runs(&parser);
    return !arena->error->status;
}
