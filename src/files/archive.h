/* An input file of any format, as a list of tensors. Opening one reads only its headers. */
#pragma once

#include "files/colours.h"
#include "files/io/source.h"
#include "files/types.h"

typedef struct Format Format;

typedef enum {
    ENTRY_PLAIN,     /* its elements lie in the file as they are */
    ENTRY_UNCHECKED, /* so they do, but there is a checksum to test first */
    ENTRY_PACKED,    /* they have to be decoded */
} Packing;

typedef struct {
    struct Archive *archive;
    const char *name;  /* NULL if the file has only this tensor, and no names */
    rst_tensor tensor; /* as it is stored; it has no gaps, and strides unless it is in C order */
    int64_t bytes;
    bool is_fortran;
    bool turns_native;      /* its byte order is the format's business, and no user's */
    const Colours *colours; /* NULL unless it is an image */

    /* What cannot be a tensor has a reason here. It is listed as bytes. If `spelling` says what it
     * is, it can be copied to a file of the same format. */
    const char *foreign, *spelling;

    Packing packing;
    bool is_compressed; /* in a way that a copy should keep */
    int64_t offset;
    const int64_t *page_offsets; /* in place of that, if it lies in pages of equal size */
    int64_t page_bytes;
    int64_t index, count; /* the format's own: a member; or a first page and how many */
    const void *detail;   /* the format's own too */
    TemporaryStore unpacked;
    bool was_read;
} Entry;

typedef struct {
    const char *key, *json; /* the value, as JSON */
} MetadataField;

typedef struct {
    MetadataField *items;
    int64_t count;
} Metadata;

/* The planes that a file has of an image which is spread over several; all 0 for any other. */
typedef struct {
    int64_t first, count, total;
} SetPart;

typedef struct Archive {
    struct Archive *next;
    Files *files;
    Source *source;
    const Format *format;
    const char *variant; /* for people: ".npy version 2.0", "BigTIFF" */

    Entry **entries, **by_name;
    int64_t count;
    int64_t unlisted_bytes; /* of tensors that lie within its foreign entries */
    Metadata metadata;
    struct Archive *index; /* that names it as a shard */
    SetPart part;
    const void *collector; /* the last to take its metadata */

    void *state; /* the format's own */
} Archive;

/* The format is told from the contents. */
Archive *archive_open(Files *files, const char *path);

/* With a format of NULL, that is told from the contents. */
Archive *archive_read(Source *source, const Format *format);

/* Elements in C order with no header. One extent may be -1, for as many as there are. They start at
 * `offset`, or if that is negative, they must fill the file. */
Archive *archive_open_raw(Files *files, const char *path, rst_tensor tensor, int64_t offset);

/* NULL, and no error, if there is none. */
Entry *archive_find(const Archive *archive, const char *name);

/* By its name, or for NULL the only one. */
Entry *archive_pick(const Archive *archive, const char *name);

/* Warns unless the parts of each set were all opened, and in order. */
void archives_check_sets(Files *files);

void archives_close(Files *files);

/* For the formats: an entry is added, then described. `order` has its axes from the outermost, or
 * is NULL for C order. */
bool archive_include(Archive *archive, Entry *entry);
Entry *archive_add(Archive *archive, const char *name);
bool entry_describe(Entry *entry, rst_dtype dtype, rst_dims shape, const uint8_t *order);

/* "PATH" or "PATH:NAME", for messages. */
const char *entry_text(const Entry *entry);

/* The bytes of an array; false if they overflow, or would without its extents of 0. */
bool measure(rst_dims shape, int64_t *bytes);

/* ---- entry.c */

/* Fails for what is foreign. */
bool entry_is_tensor(const Entry *entry);

/* With the type that an expression sees. */
rst_tensor entry_seen(const Entry *entry);

/* What an expression sees of it: a new input of the graph. */
rst_value entry_input(const Entry *entry, rst_graph *graph, const char *name);

/* As rst_stream_options.read. */
bool entry_read(Entry *entry, const int64_t *start, const rst_tensor *box);

/* Drops what was unpacked for reading it. */
void entry_release(Entry *entry);
