/* restride on tensors that need not fit in memory (docs/large.md).
 *
 * A stream runs a plan a window at a time. It asks for the boxes of the inputs that each window
 * reads, and gives the outputs back in pieces:
 *
 *     rst_stream_options options = RST_STREAM_OPTIONS_INIT;
 *     options.read = read_box;
 *     rst_stream *stream = rst_stream_new(plan, &options, &error);
 *     for (rst_piece piece; stream && rst_stream_next(stream, &piece, &error);)
 *         if (piece.output >= 0)
 *             write_box(piece.output, piece.start, &piece.tensor);
 *     rst_stream_free(stream);   // error.status tells the end from a failure
 *
 * It opens no file. One thread at a time may use it, and the functions in its options are called
 * from that thread. */
#ifndef RESTRIDE_STREAM_H
#define RESTRIDE_STREAM_H

#include "restride.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Start from `rst_stream_options options = RST_STREAM_OPTIONS_INIT;`. Each function returns RST_OK,
 * or puts a message into `error` and returns the status with which the stream is to fail. */
typedef struct rst_stream_options {
    size_t size; /* of this struct, so that it can grow */

    /* The most bytes to hold in buffers; 0 means rst_stream_default_memory(). The indices of takes
     * are held besides, and a window has at least one element. Back ends other than "cpu" hold
     * every tensor whole. */
    int64_t memory;

    /* Fills `box` from an input, beginning at the index `start`. The box has no gaps, and its axes
     * are in the order of the strides that the input was planned with. */
    rst_status (*read)(void *context, int64_t input, const int64_t *start, const rst_tensor *box,
                       rst_error *error);

    /* A temporary store of RST_STREAM_SPILL_BYTES. With one, a job takes two or more passes if it
     * cannot have long runs at both ends in one. Both may be NULL. */
    rst_status (*spill)(void *context, int64_t offset, const void *bytes, size_t size,
                        rst_error *error);
    rst_status (*unspill)(void *context, int64_t offset, void *bytes, size_t size,
                          rst_error *error);

    void *context;

    /* For each tensor, the shape of the chunks that it is stored in, or NULL if it has none. Either
     * list may be NULL. */
    const int64_t *const *input_chunks, *const *output_chunks;

    /* If not 0, each piece goes on where the last ended: in C order, and output after output. */
    int64_t in_order;
} rst_stream_options;

#define RST_STREAM_OPTIONS_INIT                                                                    \
    { sizeof(rst_stream_options), 0, NULL, NULL, NULL, NULL, NULL, NULL, 0 }

/* A quarter of the least of the machine's memory, the cgroup's limit and the process's limits. */
RST_API int64_t rst_stream_default_memory(void);

typedef struct rst_stream rst_stream;

/* Chooses the windows. It reads only the inputs that indices come from, and checks those. The plan
 * must outlast the stream. Returns NULL on failure. */
RST_API rst_stream *rst_stream_new(const rst_plan *plan, const rst_stream_options *options,
                                   rst_error *error);

/* NULL is ignored. */
RST_API void rst_stream_free(rst_stream *stream);

/* A box of an output, which lasts until the next call. Each element is in exactly one. */
typedef struct rst_piece {
    int64_t output;       /* -1 after a step of an earlier pass, which has nothing to give */
    const int64_t *start; /* the index of its first element */
    rst_tensor tensor;    /* in C order with no gaps, and never empty */
} rst_piece;

/* Does a window's work at most, and returns 1. Returns 0 at the end, and from a failure on. */
RST_API int rst_stream_next(rst_stream *stream, rst_piece *piece, rst_error *error);

typedef enum rst_stream_property {
    RST_STREAM_SPILL_BYTES = 1, /* 0 for a job of one pass */
    RST_STREAM_WORK = 2,        /* the bytes that all the passes write */
    RST_STREAM_WORK_DONE = 3,
} rst_stream_property;

/* -1 for NULL, or for a property that this version does not know. */
RST_API int64_t rst_stream_get(const rst_stream *stream, rst_stream_property property);

#ifdef __cplusplus
}
#endif

#endif
