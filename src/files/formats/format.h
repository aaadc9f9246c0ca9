/* The table of formats, and what each has to offer. */
#pragma once

#include "files/feed.h"

/* Shard i has the items from starts[i] to starts[i + 1]. */
typedef struct {
    AtomicFile **outputs;
    int64_t *starts, count;
} Shards;

struct Format {
    const char *name;       /* for --format and for JSON */
    const char *title;      /* for people */
    const char *extensions; /* that choose it for an output, each followed by a space */
    const char *library;    /* that it was built without, if any */
    bool has_names;         /* and so any number of tensors */

    /* Adds the entries, and checks that the file can hold them. */
    bool (*list)(Archive *archive);

    /* Writes every byte of an entry that is not plain, or with NULL only checks them. */
    bool (*unpack)(Entry *entry, TemporaryStore *store);
    void (*close)(Archive *archive);

    /* Refuses what it cannot hold. May be NULL. */
    bool (*admit)(OutputTensor *item);

    /* A format has one of these, or it cannot be written. The first sets the header, and may sort
     * the items. */
    bool (*lay_out)(OutputFile *output_file);
    bool (*encode)(OutputFile *output_file, Feed *feed);

    /* Or it is an index: it divides the items among shards, and then sets its header. */
    bool (*divide)(Shards *shards, const AtomicFile *index, const OutputTensor *items,
                   int64_t count, int64_t size);
    bool (*list_shards)(OutputFile *output_file, const OutputTensor *items, int64_t count);
};

enum { NPY, NPZ, PYTORCH, SAFETENSORS, INDEX, RAW, TIFF_STACK, PNG, JPEG, FORMAT_COUNT };
extern const Format formats[FORMAT_COUNT];

/* From the first HEAD_BYTES, or as many as there are; NULL for none. Any zip archive is .npz, until
 * npz_list finds that it is PyTorch's. */
const Format *format_of_head(const uint8_t *head, int64_t size);

/* The same, with an error. */
const Format *format_recognize(Source *source);

/* Safetensors, or for a zip archive PyTorch. */
const Format *format_recognize_shard(Source *source);

/* By the extension of the first `length` bytes; NULL if that says nothing. */
const Format *format_of_path(const char *path, size_t length);

/* Whether its extension is well known as that of a format which is not written here. */
bool path_belies_format(const char *path, const Format *format);

const Format *format_named(const char *name);

/* Fails, and names the library that is missing. */
bool format_is_built(const Format *format, Files *files, const char *path);

/* Deflate can make data no more than this many times smaller. */
enum { DEFLATE_LIMIT = 1032 };

/* Refuses what claims more than `ratio` times the bytes that it is decoded from. */
bool claim_is_possible(Files *files, const char *path, int64_t claimed, int64_t stored,
                       int64_t ratio);

bool npy_list(Archive *archive);
bool npy_lay_out(OutputFile *output_file);

void members_close(Archive *archive);

bool npz_list(Archive *archive);
bool npz_unpack(Entry *entry, TemporaryStore *store);
bool npz_admit(OutputTensor *item);
bool npz_encode(OutputFile *output_file, Feed *feed);

bool torch_list(Archive *archive);
bool torch_unpack(Entry *entry, TemporaryStore *store);

bool safetensors_list(Archive *archive);
bool safetensors_admit(OutputTensor *item);
bool safetensors_lay_out(OutputFile *output_file);

bool index_list(Archive *archive);
bool shards_divide(Shards *shards, const AtomicFile *index, const OutputTensor *items,
                   int64_t count, int64_t size);
bool index_write(OutputFile *output_file, const OutputTensor *items, int64_t count);

bool tiff_list(Archive *archive);
bool tiff_unpack(Entry *entry, TemporaryStore *store);
bool tiff_admit(OutputTensor *item);
bool tiff_encode(OutputFile *output_file, Feed *feed);

bool png_list(Archive *archive);
bool png_unpack(Entry *entry, TemporaryStore *store);
bool png_admit(OutputTensor *item);
bool png_encode(OutputFile *output_file, Feed *feed);

bool jpeg_list(Archive *archive);
bool jpeg_unpack(Entry *entry, TemporaryStore *store);
