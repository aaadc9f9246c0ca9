/* The files that a command writes, and the tensors in each. */
#pragma once

#include "files/archive.h"
#include "files/io/atomic_file.h"

typedef struct {
    const char *name;
    rst_tensor tensor; /* the format sets the byte order that it needs */
    int64_t origin;    /* the caller's number for it */
    const Entry *from; /* the first that it is made from, whose file's metadata it takes; or NULL */
    bool is_compressed;
    const Colours *colours; /* of the images that it is made from, or NULL */

    ColourSupport support; /* a format for images sets this */
    struct OutputFile *output_file;
    int64_t bytes;
    int64_t offset; /* in a file that is laid out */
} OutputTensor;

typedef struct OutputFile {
    struct OutputFile *next;
    Files *files;
    AtomicFile *output;
    const Format *format;
    OutputTensor *items;
    int64_t count;
    bool is_shard;
    Metadata metadata; /* besides that of the inputs */
    const char *axes;  /* a letter for each axis of a TIFF, or NULL */

    /* If it is laid out: the items follow this, without gaps. */
    const char *header;
    int64_t header_size;
} OutputFile;

typedef struct {
    Files *files;
    OutputFile *first, *last; /* in the order to write them */
    int64_t shard_size;       /* 0 keeps the shards of the input */
    Metadata metadata;        /* for each of them, as are the axes */
    const char *axes;
} OutputFiles;

/* Checks the path and the tensors, and changes nothing. An index brings its shards before it. The
 * items are kept, and may change their order. */
bool output_files_add(OutputFiles *output_files, AtomicFile *output, const Format *format,
                      OutputTensor *items, int64_t count);

/* Checks the output files together, and that there is room for them. */
bool output_files_check(const OutputFiles *output_files);

/* Renames them all, an index last. They have been synced. */
bool output_files_publish(const OutputFiles *output_files);

/* "PATH" or "PATH:NAME", for messages. */
const char *item_text(const OutputTensor *item);

/* Fails, and says what the format holds. */
bool item_refuse(const OutputTensor *item, const char *holds);
