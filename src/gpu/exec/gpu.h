/* What running a launch plan needs of a GPU. Another API would be one more table of these
 * functions, with its own writer of shaders. */
#pragma once

#include "gpu/plan/launch_plan.h"

/* In WebAssembly the caller brings neither a context nor tensors on the device. */
#ifdef __wasm__
#define MAY_BORROW 0
#else
#define MAY_BORROW 1
#endif

/* The buffer or the texture that holds a tensor. */
typedef struct {
    unsigned name;
    bool is_ours; /* to delete */

    /* From the tensor's addresses to a buffer's offsets: a multiple of SKEW_PERIOD. */
    int64_t shift;
} DeviceObject;

/* What a device holds for a plan. All is zero at first. */
typedef struct {
    void **programs; /* by shader */
    void *constants;
    DeviceObject constants_object;
} LoadedPrograms;

/* It starts each API's own struct. */
typedef struct {
    const struct GpuApi *api;
    Limits limits;
    int texture_memory; /* for tensors from the host, if the plan draws */
    int64_t cpu_threshold;
    char description[440];
} Gpu;

typedef struct GpuApi {
    /* Fills in the plan's shaders. It calls no driver. */
    bool (*write)(LaunchPlan *plan, Arena *arena);

    /* Callers take turns. `enter` locks too, and `leave` returns `done` unless the device has
     * failed meanwhile. `close` gives up a program's share of the device. */
    bool (*lock)(Gpu *gpu, rst_error *error);
    void (*unlock)(Gpu *gpu);
    bool (*enter)(Gpu *gpu, rst_error *error);
    bool (*leave)(Gpu *gpu, bool done, const char *doing, rst_error *error);
    void (*close)(Gpu *gpu);

    /* This needs only the lock; all the rest need the device entered. */
    void (*unload)(Gpu *gpu, const LaunchPlan *plan, LoadedPrograms *loaded);

    /* Compiles and uploads what is still missing. */
    bool (*load)(Gpu *gpu, const LaunchPlan *plan, LoadedPrograms *loaded, rst_error *error);

    /* An empty tensor gets no object. A caller's is checked to hold the tensor, and is never
     * deleted. */
    bool (*make)(Gpu *gpu, DeviceObject *object, const DeviceTensor *tensor, rst_error *error);
    bool (*adopt)(Gpu *gpu, DeviceObject *object, const DeviceTensor *tensor, const Layout *layout,
                  const rst_tensor *given, const char *who, rst_error *error);
    void (*drop)(Gpu *gpu, DeviceObject *object, const DeviceTensor *tensor);

    /* These move all the bytes that a tensor spans. A download is not to be trusted until `leave`
     * has succeeded. The tensors of a copy differ at most in their skew. */
    bool (*upload)(Gpu *gpu, DeviceObject object, const DeviceTensor *tensor, const uint8_t *bytes,
                   rst_error *error);
    bool (*download)(Gpu *gpu, DeviceObject object, const DeviceTensor *tensor, uint8_t *bytes,
                     rst_error *error);
    void (*copy)(Gpu *gpu, DeviceObject dst, const DeviceTensor *dst_tensor, DeviceObject src,
                 const DeviceTensor *src_tensor);

    /* Queues the launches of a pass. Whatever follows sees their results. */
    bool (*launch)(Gpu *gpu, const LaunchPlan *plan, const LaunchPass *pass,
                   const LoadedPrograms *loaded, const DeviceObject *objects, rst_error *error);
} GpuApi;
