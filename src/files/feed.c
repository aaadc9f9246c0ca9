#include "files/feed.h"

#include <string.h>

#include "base/layouts/runs.h"
#include "files/formats/format.h"

struct Feed {
    Files *files;
    OutputPlanner *planner;
    bool in_order;
    OutputTensor **items; /* from the first of the plan */
    int64_t items_left;
    int64_t done, total; /* bytes, before the plan and in all */

    OutputPlan output_plan;
    int64_t plan_bytes;
    rst_stream *stream;
    TemporaryStore spill;

    rst_piece piece;
    const uint8_t *unread; /* of the piece */
    int64_t unread_size;
};

bool output_plan_from_values(OutputPlan *output_plan, Files *files, Entry **inputs,
                             int64_t input_count, const rst_value *values, int64_t count,
                             rst_options options) {
    rst_tensor *tensors = ARENA_NEW(&files->arena, rst_tensor, input_count);
    if (!tensors)
        return false;
    for (int64_t i = 0; i < input_count; i++)
        tensors[i] = inputs[i]->tensor;
    options.inputs = tensors;
    *output_plan = (OutputPlan){rst_plan_new(values, count, &options, &files->error), inputs};
    return output_plan->plan != NULL;
}

bool output_plan_init(OutputPlan *output_plan, Entry **inputs, int64_t input_count,
                      rst_value *values, OutputTensor *const *items, int64_t count,
                      rst_options options) {
    for (int64_t i = 0; i < count; i++)
        values[i] = rst_astype(values[i], items[i]->tensor.dtype);
    return output_plan_from_values(output_plan, items[0]->output_file->files, inputs, input_count,
                                   values, count, options);
}

void output_plan_free(OutputPlan *output_plan) {
    for (int64_t i = 0; output_plan->plan && i < rst_plan_input_count(output_plan->plan); i++)
        entry_release(output_plan->inputs[i]);
    rst_plan_free(output_plan->plan);
    *output_plan = (OutputPlan){0};
}

/* The stream's error will replace the files' own. */
static rst_status answer(const Feed *feed, bool done, rst_error *error) {
    if (!done)
        *error = feed->files->error;
    return done ? RST_OK : error->status;
}

static rst_status read_box(void *context, int64_t input, const int64_t *start,
                           const rst_tensor *box, rst_error *error) {
    Feed *feed = context;
    return answer(feed, entry_read(feed->output_plan.inputs[input], start, box), error);
}

static rst_status spill(void *context, int64_t offset, const void *bytes, size_t size,
                        rst_error *error) {
    Feed *feed = context;
    return answer(feed, store_write(feed->files, &feed->spill, offset, bytes, (int64_t)size),
                  error);
}

static rst_status unspill(void *context, int64_t offset, void *bytes, size_t size,
                          rst_error *error) {
    Feed *feed = context;
    return answer(feed, store_read(feed->files, &feed->spill, offset, bytes, (int64_t)size), error);
}

/* Stores need their share only if something is to be put into them. */
static int64_t stream_memory(const Feed *feed) {
    const Files *files = feed->files;
    bool unpacks = false;
    for (int64_t i = 0; i < rst_plan_input_count(feed->output_plan.plan); i++)
        unpacks |= feed->output_plan.inputs[i]->packing == ENTRY_PACKED;
    return max64(
        files->memory - (unpacks || feed->in_order ? stores_share(files) : files->spool.held), 1);
}

static bool begin_plan(Feed *feed) {
    Files *files = feed->files;
    OutputPlanner *planner = feed->planner;
    if (!planner->plan(planner->context, feed->items, feed->items_left, &feed->output_plan))
        return false;
    for (int64_t i = 0; i < rst_plan_output_count(feed->output_plan.plan); i++)
        feed->plan_bytes += feed->items[i]->bytes;
    rst_stream_options options = RST_STREAM_OPTIONS_INIT;
    options.memory = stream_memory(feed);
    options.read = read_box;
    options.spill = spill;
    options.unspill = unspill;
    options.context = feed;
    options.in_order = feed->in_order;
    if (!(feed->stream = rst_stream_new(feed->output_plan.plan, &options, &files->error)))
        return false;
    int64_t spilled = rst_stream_get(feed->stream, RST_STREAM_SPILL_BYTES);
    planner->max_spilled = max64(planner->max_spilled, spilled);
    planner->takes_many_passes |=
        rst_stream_get(feed->stream, RST_STREAM_WORK) / 2 > feed->plan_bytes;
    return !spilled ||
           store_new(files, &feed->spill, spilled, "the temporary file of a second pass");
}

static void end_plan(Feed *feed) {
    feed->items += rst_plan_output_count(feed->output_plan.plan);
    feed->items_left -= rst_plan_output_count(feed->output_plan.plan);
    feed->done += feed->plan_bytes;
    store_free(feed->files, &feed->spill);
    rst_stream_free(feed->stream);
    output_plan_free(&feed->output_plan);
    feed->stream = NULL;
    feed->plan_bytes = 0;
}

static void tell_progress(const Feed *feed) {
    double share = (double)rst_stream_get(feed->stream, RST_STREAM_WORK_DONE) /
                   (double)rst_stream_get(feed->stream, RST_STREAM_WORK);
    if (feed->planner->progress)
        feed->planner->progress(feed->done + (int64_t)(share * (double)feed->plan_bytes),
                                feed->total);
}

/* False at the end too. */
static bool next_piece(Feed *feed) {
    while (feed->items_left && !feed->files->error.status && (feed->stream || begin_plan(feed))) {
        if (!rst_stream_next(feed->stream, &feed->piece, &feed->files->error)) {
            end_plan(feed);
            continue;
        }
        tell_progress(feed);
        if (feed->piece.output < 0)
            continue;
        const rst_tensor *box = &feed->piece.tensor;
        feed->unread = box->data;
        feed->unread_size = rst_dtype_size(box->dtype);
        return measure((rst_dims){box->shape, box->rank}, &feed->unread_size);
    }
    return false;
}

/* Shortens `*size` to what is at hand. */
static const uint8_t *take_bytes(Feed *feed, int64_t *size) {
    if (!feed->unread_size && !next_piece(feed))
        return NULL;
    *size = min64(*size, feed->unread_size);
    feed->unread_size -= *size;
    return (feed->unread += *size) - *size;
}

bool feed_read(Feed *feed, void *bytes, int64_t size) {
    for (int64_t done = 0, part; done < size; done += part) {
        part = size - done;
        const uint8_t *taken = take_bytes(feed, &part);
        if (!taken)
            return false;
        memcpy((uint8_t *)bytes + done, taken, (size_t)part);
    }
    return true;
}

static int64_t laid_out_size(const OutputFile *output_file) {
    const OutputTensor *last =
        output_file->count ? &output_file->items[output_file->count - 1] : NULL;
    return last ? last->offset + last->bytes : output_file->header_size;
}

static bool begin_laid_out(const OutputFile *output_file) {
    return atomic_file_begin(output_file->output, laid_out_size(output_file), false) &&
           atomic_file_write(output_file->output, 0, output_file->header, output_file->header_size);
}

static bool write_in_order(Feed *feed, OutputFile *output_file) {
    AtomicFile *output = output_file->output;
    if (output_file->format->encode)
        return atomic_file_begin(output, 0, true) && output_file->format->encode(output_file, feed);
    if (!begin_laid_out(output_file))
        return false;
    for (int64_t size; (size = laid_out_size(output_file) - output->size);) {
        const uint8_t *bytes = take_bytes(feed, &size);
        if (!bytes || !atomic_file_write(output, output->size, bytes, size))
            return false;
        atomic_file_settle(output, output->size);
    }
    return true;
}

/* Windows come in C order, so a piece whose inner axes all reach their ends completes a band. */
static bool completes_band(const rst_tensor *whole, const rst_piece *piece) {
    bool is_inner = false, completes = true;
    for (int i = 0; i < whole->rank; i++) {
        completes &= !is_inner || piece->start[i] + piece->tensor.shape[i] == whole->shape[i];
        is_inner |= piece->tensor.shape[i] > 1;
    }
    return completes;
}

static bool write_piece(const Feed *feed) {
    const rst_piece *piece = &feed->piece;
    const OutputTensor *item = feed->items[piece->output];
    AtomicFile *output = item->output_file->output;
    const uint8_t *at = piece->tensor.data;
    for (Runs runs = runs_of(&item->tensor, piece->start, piece->tensor.shape); runs.left;
         at += runs.bytes, runs_next(&runs))
        if (!atomic_file_write(output, item->offset + runs.offset, at, runs.bytes))
            return false;
    if (completes_band(&item->tensor, piece))
        atomic_file_settle(output, output->last_end);
    return true;
}

static bool write_output_files(Feed *feed, OutputFile *first) {
    if (feed->items_left && !begin_plan(feed)) /* which may refuse before a pipe has had a byte */
        return false;
    for (OutputFile *output_file = first; output_file; output_file = output_file->next)
        if (!(feed->in_order
                  ? write_in_order(feed, output_file) && atomic_file_sync(output_file->output)
                  : begin_laid_out(output_file)))
            return false;
    while (next_piece(feed))
        if (!write_piece(feed))
            return false;
    for (OutputFile *output_file = first; output_file && !feed->in_order;
         output_file = output_file->next)
        if (feed->files->error.status || !atomic_file_sync(output_file->output))
            return false;
    return !feed->files->error.status;
}

bool output_files_write(const OutputFiles *output_files, OutputPlanner *planner) {
    Feed feed = {.files = output_files->files, .planner = planner};
    int64_t open = 0;
    for (OutputFile *output_file = output_files->first; output_file;
         output_file = output_file->next) {
        feed.in_order |= output_file->format->encode || !output_file->output->target ||
                         ++open >= outputs_most_open();
        for (int64_t i = 0; i < output_file->count; i++) {
            if (!(feed.items = arena_grow(&feed.files->arena, feed.items, feed.items_left,
                                          sizeof(OutputTensor *))))
                return false;
            feed.items[feed.items_left++] = &output_file->items[i];
            feed.total = min64(feed.total + output_file->items[i].bytes, INT64_MAX / 2);
        }
    }
    bool done = write_output_files(&feed, output_files->first);
    if (feed.output_plan.plan)
        end_plan(&feed);
    return done;
}
