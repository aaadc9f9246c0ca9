/* What run and map do once they know their outputs. */
#include <stdio.h>
#include <string.h>

#include "cli.h"

enum { WIDEST_BAR = 30, OTHER_COLUMNS = 50 };
static const double REDRAW_SECONDS = 0.1;

static struct { double start, drawn; /* the second is 0 while there is no bar */ } bar;

static void draw_bar(int64_t done, int64_t total) {
    double time = now(), elapsed = time - bar.start;
    if (time - bar.drawn < REDRAW_SECONDS || !done || elapsed <= 0)
        return;
    bar.drawn = time;
    int width = (int)clamp64(terminal_columns() - OTHER_COLUMNS, 0, WIDEST_BAR);
    double share = (double)done / (double)total, left = elapsed / share - elapsed;
    int filled = (int)(share * width);
    int64_t seconds = left < 1e9 ? (int64_t)left : 0;
    fprintf(stderr, "\r[%.*s%*s] %3d%% of %s, %s/s, %" PRId64 ":%02d left\033[K", filled,
            "##############################", width - filled, "", (int)(100 * share),
            bytes_text(total).text, bytes_text((int64_t)((double)done / elapsed)).text,
            seconds / 60, (int)(seconds % 60));
}

const Format *atomic_file_format(const CommandLine *line, const char *path, size_t length) {
    const Format *format = line->format ? line->format : format_of_path(path, length);
    return format ? format : &formats[NPY];
}

const char *atomic_file_name(const CommandLine *line, const char *operand) {
    for (const char *colon = strchr(operand, ':'); colon; colon = strchr(colon + 1, ':')) {
        size_t length = (size_t)(colon - operand);
        if ((format_of_path(operand, length) || !strncmp(operand, "-:", 2)) &&
            atomic_file_format(line, operand, length)->has_names)
            return colon;
    }
    return NULL;
}

static Exit check_options(const CommandLine *line, const OutputFiles *output_files) {
    bool compresses = false, has_shards = false, has_tiff = false;
    for (const OutputFile *output_file = output_files->first; output_file;
         output_file = output_file->next) {
        compresses |= output_file->format->encode != NULL;
        has_shards |= output_file->format == &formats[INDEX];
        has_tiff |= output_file->format == &formats[TIFF_STACK];
    }
    if (line->axes && !has_tiff)
        return report(EXIT_WRONG_CALL, "--axes needs an output in TIFF, such as stack.ome.tif");
    if (line->compress && !compresses)
        return report(EXIT_WRONG_CALL, "--compress needs an output in .npz, TIFF or PNG");
    if (line->shard_size && !has_shards)
        return report(EXIT_WRONG_CALL,
                      "--shard-size needs an output such as model.safetensors.index.json");
    return output_files_check(output_files) ? EXIT_OK : report_files(output_files->files);
}

static void check_extensions(const CommandLine *line, const OutputFiles *output_files) {
    for (const OutputFile *output_file = output_files->first; output_file;
         output_file = output_file->next)
        if (!line->format && path_belies_format(output_file->output->path, output_file->format))
            file_warn(output_files->files, output_file->output->path,
                      "is written as %s, which its extension does not mean; rename it, or choose "
                      "with --format",
                      output_file->format->title);
}

Exit write_output_files(const CommandLine *line, const OutputFiles *output_files,
                        OutputPlanner planner) {
    Exit exit = check_options(line, output_files);
    if (!exit)
        check_extensions(line, output_files);
    if (exit || line->dry_run)
        return exit;
    bar.start = now();
    planner.progress = terminal_columns() ? draw_bar : NULL;
    bool written = output_files_write(output_files, &planner);
    if (bar.drawn > 0)
        fputs("\r\033[K", stderr);
    if (written)
        signals_ignore();
    if (!written || !output_files_publish(output_files))
        return report_files(output_files->files);
    if (line->verbose)
        report(EXIT_OK, "took %.2f s within %s of memory, in %s%s%s", now() - bar.start,
               bytes_text(output_files->files->memory).text,
               planner.takes_many_passes ? "several passes"
               : planner.max_spilled     ? "two passes"
                                         : "one pass",
               planner.max_spilled ? " through a temporary file of " : "",
               planner.max_spilled ? bytes_text(planner.max_spilled).text : "");
    return EXIT_OK;
}
