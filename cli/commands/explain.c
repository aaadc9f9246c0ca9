/* restride explain */
#include <stdio.h>
#include <stdlib.h>

#include "job.h"

static Exit print_plan(const rst_plan *plan) {
    size_t capacity = rst_plan_explain(plan, NULL, 0) + 1;
    char *text = malloc(capacity);
    if (!text)
        return report_no_memory();
    rst_plan_explain(plan, text, capacity);
    fputs(text, stdout);
    free(text);
    return EXIT_OK;
}

Exit command_explain(const CommandLine *line, Files *files) {
    CommandJob job;
    Exit exit = job_open(&job, line, files, false);
    exit = exit ? exit : job_plan(&job, job.backend, line->threads, &job.plan);
    exit = exit ? exit : print_plan(job.plan);
    job_close(&job);
    return exit;
}
