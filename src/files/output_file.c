#include "files/output_file.h"

#include <string.h>

#include "files/formats/format.h"
#include "files/io/disk.h"

const char *item_text(const OutputTensor *item) {
    const OutputFile *output_file = item->output_file;
    const char *path = output_file->output->path;
    const char *text = output_file->format->has_names
                           ? files_print(output_file->files, "%s:%.120s", path, item->name)
                           : NULL;
    return text ? text : path;
}

bool item_refuse(const OutputTensor *item, const char *holds) {
    Files *files = item->output_file->files;
    return file_refuse(files, item_text(item), "cannot be %.80s of shape %s: %s holds %s",
                       type_name(files, item->tensor.dtype),
                       tuple_text(item->tensor.shape, item->tensor.rank).text,
                       item->output_file->format->title, holds);
}

static bool admit(OutputFile *output_file, OutputTensor *item) {
    const Format *format = output_file->format;
    item->output_file = output_file;
    item->bytes = rst_dtype_size(item->tensor.dtype);
    measure((rst_dims){item->tensor.shape, item->tensor.rank}, &item->bytes);
    if (item->from && item->from->foreign && !item->from->spelling)
        return file_refuse(output_file->files, entry_text(item->from), "%s; %s",
                           item->from->foreign,
                           item->from->name ? "the rule 'drop * if not tensor' leaves out all such"
                                            : "of a model, save its state_dict()");
    if (item->from && item->from->foreign && item->from->archive->format != format)
        return file_refuse(output_file->files, entry_text(item->from), "%s; drop it, or write %s",
                           item->from->foreign, item->from->archive->format->title);
    if (format->admit && !format->admit(item))
        return false;
    if (item->colours)
        colours_check(output_file->files, item->colours, item_text(item), item->support);
    return true;
}

static bool add_output_file(OutputFiles *output_files, AtomicFile *output, const Format *format,
                            OutputTensor *items, int64_t count, bool is_shard) {
    Files *files = output_files->files;
    OutputFile *output_file = ARENA_NEW(&files->arena, OutputFile, 1);
    if (!output_file || !format_is_built(format, files, output->path))
        return false;
    *output_file = (OutputFile){NULL,
                                files,
                                output,
                                format,
                                items,
                                count,
                                is_shard,
                                .metadata = output_files->metadata,
                                .axes = output_files->axes};
    *(output_files->last ? &output_files->last->next : &output_files->first) = output_file;
    output_files->last = output_file;
    if (format->divide)
        return true;
    if (!format->lay_out && !format->encode)
        return file_refuse(files, output->path, "%s can be read, but not written%s", format->title,
                           format->has_names ? "; write .safetensors instead" : "");
    if (output_files->metadata.count && format != &formats[SAFETENSORS])
        return file_refuse(files, output->path, "%s holds no metadata; safetensors does",
                           format->title);
    if (!format->has_names && count != 1)
        return file_refuse(files, output->path,
                           "%s holds one tensor, not %" PRId64 "; .npz and .safetensors hold many",
                           format->title, count);
    int64_t total = 0;
    for (int64_t i = 0; i < count; i++) {
        if (!admit(output_file, &items[i]))
            return false;
        if (!checked_add(total, items[i].bytes, &total) || total > INT64_MAX / 2)
            return file_refuse(files, output->path, "would overflow the limit of 2^62 bytes");
    }
    if (format->lay_out && !format->lay_out(output_file))
        return false;
    for (int64_t i = 0; format->lay_out && i < count; i++)
        items[i].offset = i ? items[i - 1].offset + items[i - 1].bytes : output_file->header_size;
    return true;
}

bool output_files_add(OutputFiles *output_files, AtomicFile *output, const Format *format,
                      OutputTensor *items, int64_t count) {
    if (!format->divide)
        return add_output_file(output_files, output, format, items, count, false);
    Shards shards;
    if (!format->divide(&shards, output, items, count, output_files->shard_size))
        return false;
    for (int64_t i = 0; i < shards.count; i++)
        if (!add_output_file(output_files, shards.outputs[i], &formats[SAFETENSORS],
                             items + shards.starts[i], shards.starts[i + 1] - shards.starts[i],
                             true))
            return false;
    return add_output_file(output_files, output, format, NULL, 0, false) &&
           format->list_shards(output_files->last, items, count);
}

/* The least that it can take. */
static int64_t output_file_bytes(const OutputFile *output_file) {
    int64_t bytes = output_file->header_size;
    for (const OutputTensor *item = output_file->items;
         item && item < output_file->items + output_file->count; item++)
        bytes += output_file->format->lay_out ||
                         (!item->is_compressed && output_file->format != &formats[PNG])
                     ? item->bytes
                     : 0;
    return bytes;
}

static const OutputFile *replacer_of(const OutputFiles *output_files, const Source *source) {
    FileStatus status;
    const OutputFile *output_file = output_files->first;
    while (output_file &&
           !(output_file->output->target && os_status(output_file->output->target, &status) &&
             source_is(source, &status)))
        output_file = output_file->next;
    return output_file;
}

/* An index that was read must not be left with a shard of another's. */
static bool spares_shards(const OutputFiles *output_files) {
    const Archive *kept = NULL, *replaced = NULL;
    for (const Archive *input = output_files->files->archives; input; input = input->next) {
        if (!input->index || input->index == replaced)
            continue;
        if (input->index != kept)
            *(replacer_of(output_files, input->index->source) ? &replaced : &kept) = input->index;
        const OutputFile *output_file =
            input->index == kept ? replacer_of(output_files, input->source) : NULL;
        if (output_file)
            return file_refuse(output_files->files, output_file->output->path,
                               "would be replaced, but is a shard of %s", kept->source->path);
    }
    return true;
}

bool output_files_check(const OutputFiles *output_files) {
    if (!outputs_are_distinct(output_files->files) || !spares_shards(output_files))
        return false;
    for (const OutputFile *output_file = output_files->first; output_file;
         output_file = output_file->next)
        if (output_file->output->target &&
            !disk_claim(output_files->files, output_file->output->folder,
                        output_file_bytes(output_file),
                        phrase("%.100s", path_name(output_file->output->path)).text))
            return false;
    return true;
}

static bool publish(const OutputFiles *output_files, bool indices) {
    for (const OutputFile *output_file = output_files->first; output_file;
         output_file = output_file->next)
        if ((output_file->format == &formats[INDEX]) == indices &&
            !atomic_file_publish(output_file->output))
            return false;
    const char *synced = "";
    for (const OutputFile *output_file = output_files->first; output_file;
         output_file = output_file->next) {
        const char *folder = output_file->output->folder;
        if ((output_file->format == &formats[INDEX]) == indices && folder &&
            strcmp(folder, synced) != 0) {
            atomic_file_sync_folder(output_file->output);
            synced = folder;
        }
    }
    return true;
}

bool output_files_publish(const OutputFiles *output_files) {
    for (const OutputFile *output_file = output_files->first; output_file;
         output_file = output_file->next)
        if (!atomic_file_finish(output_file->output))
            return false;
    sources_let_go(output_files->files); /* Windows cannot replace a file that is open */
    return publish(output_files, false) && publish(output_files, true);
}
