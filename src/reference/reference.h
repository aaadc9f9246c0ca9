/* The meaning of a graph, element by element. It shares no code with lowering. */
#pragma once

#include "graph/backend.h"

extern const Backend reference_backend;
