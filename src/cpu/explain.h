/* What the back end says about a program. */
#pragma once

#include "graph/backend.h"

void cpu_explain(const Program *program, const Resources *resources, Text *text);
