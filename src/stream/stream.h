/* The state that the files of a stream share. */
#pragma once

#include "api/plan.h"
#include "restride_stream.h"
#include "stream/storage.h"

typedef enum { ONE_PASS, FIRST_PASS, SECOND_PASS } PassRole;

/* A value within the graph, which the temporary store holds for later passes. */
typedef struct {
    Target target;
    Storage storage;
    int64_t offset;  /* in the store */
    int64_t skipped; /* bytes at the value's start, which nothing needs and the target leaves out */
} Intermediate;

/* A pass over neighbouring outputs that share their windows, and so read their inputs once. Either
 * they have one shape, or they are computed whole and the batch has rank 0. */
typedef struct {
    PassRole role;
    int first, count;
    const Target *targets;
    const Storage *storages;
    const Intermediate *intermediate; /* that it computes in place of outputs, or NULL */
    bool in_order;
    bool is_regrouped; /* it is one output in another shape, whose windows are ranges of it */
    int rank;
    const int64_t *shape;
    const int64_t *window, *other_window; /* their shapes; the second is that of the other pass */
    int64_t spill_offset;
} Batch;

typedef struct {
    Batch *batches;
    int count;
    int64_t stored_bytes; /* of the intermediates, which come first in the temporary store */
    int64_t cell_bytes;   /* the most that a first pass puts after them */
    int64_t work;
    double cost;
} Passes;

/* Memory that is kept from window to window. */
typedef struct {
    Arena arena;
    uint8_t *data;
    int64_t size;
} ReusedBuffer;

typedef struct {
    int64_t start[RST_MAX_RANK], stop[RST_MAX_RANK];
} WindowBox;

struct rst_stream {
    Arena arena; /* holds the stream itself */
    rst_error error;
    rst_stream_options options;
    const rst_plan *plan;
    Job job; /* the plan's, with layouts that have no gaps */
    Storage *inputs, *outputs;
    const int64_t *const *indices;
    const Intermediate **intermediates; /* the job's inputs that follow the plan's own */
    Passes passes;
    int64_t work_done;

    /* Where it has got to. */
    const Batch *batch;      /* NULL before the first */
    int waiting;             /* the outputs that have yet to give their piece of the window */
    int64_t given, computed; /* elements, of a regrouped output */
    int64_t piece_start[RST_MAX_RANK], piece_extent[RST_MAX_RANK]; /* likewise */
    Arena batch_arena;
    Job batch_job;
    WindowBox window;
    int64_t extent[RST_MAX_RANK];
    rst_tensor *tensors;        /* the window of each output of the batch */
    ReusedBuffer results, room; /* for those; for what they are made from */
};

/* ---- stream.c */

/* Turns what a function of the caller's returned into the stream's error. */
bool stream_heard(rst_stream *stream, rst_status status);

/* Its contents are lost if it has to grow. */
bool buffer_reserve(ReusedBuffer *buffer, int64_t size);
void buffer_clear(ReusedBuffer *buffer);

/* ---- window.c */

/* The job of a batch's outputs, whole. */
bool batch_job_init(Job *job, const rst_stream *stream, const Batch *batch, Arena *arena);

/* Of its outputs, whole. */
int64_t batch_bytes(const Batch *batch);

/* The memory for a window of each output. */
int64_t results_bytes(const Batch *batch, const int64_t *extent);

/* What computing a box takes, besides the memory for the result. */
typedef struct {
    int64_t memory;
    double cost;
} WindowCost;

bool window_measure(WindowCost *demand, rst_stream *stream, const Job *job, const Batch *batch,
                    const WindowBox *box);

typedef struct {
    int axis;
    int64_t middle;
    WindowCost demands[2];
} WindowHalves;

/* Those that need the least memory together. False for one element, and on failure. */
bool window_halve(WindowHalves *best, rst_stream *stream, const Job *job, const Batch *batch,
                  WindowBox *box);

/* Sets `tensors` for the current window, and returns their bytes. */
int64_t window_lay_out(rst_stream *stream);

/* Fills `results`. */
bool window_compute(rst_stream *stream);

/* Reads the inputs that are `wanted`, or all for NULL, into `arena`. */
rst_tensor *inputs_read_whole(rst_stream *stream, const bool *wanted, Arena *arena);

/* ---- shapes.c */

/* For each byte of the result. Two passes cost at least 4. Above a fair cost, a wider search pays.
 */
#define GOOD_COST 3.0
#define FAIR_COST 6.0

/* Of choosing the windows of one pass. A job that costs little more is not worth another search. */
#define SEARCH_COST (200 * WINDOW_COST)

typedef struct {
    int64_t extent[RST_MAX_RANK];
    bool fits;
    double cost; /* of the whole pass */
} WindowShape;

/* The cheapest window that is found for a batch in its role. A second pass knows the first's. */
bool shape_choose(WindowShape *shape, rst_stream *stream, const Batch *batch);

/* ---- batches.c */

bool batches_choose(rst_stream *stream);

/* These add the cheapest passes that are found. */
bool batches_add_outputs(rst_stream *stream);
bool batches_add_intermediate(rst_stream *stream, const Intermediate *intermediate);

/* ---- audit.c */

/* Adds to `*cost` what it takes to halve the windows that do not fit, judged by up to `most` of
 * them. It stops at `bound`. */
bool batch_audit(double *cost, rst_stream *stream, const Batch *batch, int64_t most, double bound);

/* The same for all the passes, and as far as possible by every window. */
bool passes_audit(rst_stream *stream, double bound);

/* ---- intermediates.c */

/* Replaces the passes, if it is cheaper to go by way of some intermediates. */
bool intermediates_choose(rst_stream *stream, int64_t output_bytes);

/* ---- spill.c */

/* Moves the current window to the temporary store in a first pass, and from it in a second. */
bool window_exchange(rst_stream *stream);

/* Stores the current window of an intermediate. */
bool intermediate_write(rst_stream *stream);

/* Fills a box of the job's input that stands for one. */
bool intermediate_read(rst_stream *stream, int input, const int64_t *start, const rst_tensor *box);
