// A stand-in for the CUDA driver, compiled against NVIDIA's own cuda.h. It
// holds callers to the API's documented rules, and runs kernels on the
// emulator.
//
// For a module whose first kernel is NAME, $STAND_IN_KERNELS/NAME is the
// emulator's library. The arguments' sizes come from the PTX.

#define _GNU_SOURCE
#include <cuda.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST = 4096 };

// Tests set the first two, and read the others.
long capability = 80, room = 1L << 32;
long allocated, uploaded, launches, captures, replays, live_graphs;

struct CUmod_st {
  char *ptx;
  void *library;
};

struct CUfunc_st {
  const char *(*launch)(void *, long, long, void **);
  void *entry;
  int count, sizes[512];
};

typedef struct {
  CUfunction kernel;
  CUhostFn callback;
  long blocks, threads, values[512];
} Work;

struct CUgraph_st {
  Work *work;
  int count;
};

static struct {
  CUdeviceptr start;
  size_t size;
} blocks[MOST];
static int is_initialized, the_context, the_stream;
static __thread int depth;
static CUgraph capture;

#define REQUIRE(holds, error)                                                  \
  if (!(holds))                                                                \
  return CUDA_ERROR_##error
#define IN_CONTEXT REQUIRE(depth, INVALID_CONTEXT)
#define ON_STREAM                                                              \
  IN_CONTEXT;                                                                  \
  REQUIRE(stream == (CUstream) & the_stream, INVALID_HANDLE)
#define UNCAPTURED REQUIRE(!capture, STREAM_CAPTURE_UNSUPPORTED)

static int is_allocated(CUdeviceptr address, size_t size) {
  for (int i = 0; i < MOST; i++)
    if (blocks[i].start <= address &&
        address + size <= blocks[i].start + blocks[i].size)
      return 1;
  return 0;
}

static CUresult perform(Work *work) {
  if (work->callback)
    return work->callback((void *)work->values[0]), CUDA_SUCCESS;
  if (!work->kernel)
    return memcpy((void *)work->values[0], (void *)work->values[1],
                  work->values[2]),
           CUDA_SUCCESS;
  void *addresses[512];
  for (int i = 0; i < work->kernel->count; i++)
    addresses[i] = work->values + i;
  REQUIRE(!work->kernel->launch(work->kernel->entry, work->blocks,
                                work->threads, addresses),
          LAUNCH_FAILED);
  return CUDA_SUCCESS;
}

static CUresult enqueue(Work *work) {
  if (!capture)
    return perform(work);
  capture->work = realloc(capture->work, ++capture->count * sizeof(Work));
  capture->work[capture->count - 1] = *work;
  return CUDA_SUCCESS;
}

CUresult cuInit(unsigned flags) {
  REQUIRE(capability, NO_DEVICE);
  return is_initialized = 1, CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int *version) {
  return *version = CUDA_VERSION, CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
  REQUIRE(is_initialized, NOT_INITIALIZED);
  return *device = ordinal, CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute which, CUdevice) {
  int is_major = which == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR;
  return *value = is_major ? capability / 10 : capability % 10, CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int length, CUdevice) {
  return snprintf(name, length, "stand-in"), CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice) {
  return *context = (CUcontext)&the_context, CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext context) {
  REQUIRE(context == (CUcontext)&the_context, INVALID_CONTEXT);
  return depth++, CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext *context) {
  IN_CONTEXT;
  return *context = (CUcontext)&the_context, depth--, CUDA_SUCCESS;
}

CUresult cuCtxSynchronize(void) {
  IN_CONTEXT;
  UNCAPTURED;
  return CUDA_SUCCESS;
}

CUresult cuStreamCreate(CUstream *stream, unsigned flags) {
  IN_CONTEXT;
  return *stream = (CUstream)&the_stream, CUDA_SUCCESS;
}

CUresult cuStreamSynchronize(CUstream stream) {
  ON_STREAM;
  return cuCtxSynchronize();
}

CUresult cuModuleLoadData(CUmodule *module, const void *image) {
  IN_CONTEXT;
  char name[64], path[MOST];
  const char *entry = strstr(image, ".entry ");
  REQUIRE(entry && sscanf(entry, ".entry %63[^(]", name), INVALID_PTX);
  snprintf(path, sizeof path, "%s/%s", getenv("STAND_IN_KERNELS"), name);
  *module = malloc(sizeof **module);
  **module = (struct CUmod_st){strdup(image), dlopen(path, RTLD_LAZY)};
  REQUIRE((*module)->library, INVALID_PTX);
  return CUDA_SUCCESS;
}

CUresult cuModuleUnload(CUmodule module) {
  IN_CONTEXT;
  UNCAPTURED;
  return free(module->ptx), free(module), CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction *found, CUmodule module,
                             const char *name) {
  char text[128];
  snprintf(text, sizeof text, ".entry %s(", name);
  const char *at = strstr(module->ptx, text);
  REQUIRE(at, NOT_FOUND);
  CUfunction kernel = *found = calloc(1, sizeof *kernel);
  for (const char *end = strchr(at, ')');
       (at = strstr(at + 1, ".param .")) && at < end;)
    kernel->sizes[kernel->count++] = atoi(at + strlen(".param .u")) / 8;
  snprintf(text, sizeof text, "%s_entry", name);
  kernel->entry = dlsym(module->library, text);
  kernel->launch = dlsym(module->library, "emulate_launch");
  return CUDA_SUCCESS;
}

CUresult cuMemAlloc(CUdeviceptr *address, size_t size) {
  IN_CONTEXT;
  UNCAPTURED;
  REQUIRE(size, INVALID_VALUE);
  REQUIRE(allocated + size <= room, OUT_OF_MEMORY);
  int i = 0;
  while (blocks[i].size)
    i++;
  void *block = memset(aligned_alloc(256, size + 255 & ~255), 0xFF, size);
  *address = blocks[i].start = (CUdeviceptr)block;
  return allocated += blocks[i].size = size, CUDA_SUCCESS;
}

CUresult cuMemFree(CUdeviceptr address) {
  IN_CONTEXT;
  UNCAPTURED;
  for (int i = 0; i < MOST; i++)
    if (blocks[i].size && blocks[i].start == address) {
      free(memset((void *)address, 0xFF, blocks[i].size));
      return allocated -= blocks[i].size, blocks[i].size = 0, CUDA_SUCCESS;
    }
  return CUDA_ERROR_INVALID_VALUE;
}

// A graph would keep the host's address, so these two must not be captured.
CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void *from, size_t size,
                           CUstream stream) {
  ON_STREAM;
  UNCAPTURED;
  REQUIRE(is_allocated(to, size), INVALID_VALUE);
  return memcpy((void *)to, from, size), uploaded += size, CUDA_SUCCESS;
}

CUresult cuMemcpyDtoHAsync(void *to, CUdeviceptr from, size_t size,
                           CUstream stream) {
  ON_STREAM;
  UNCAPTURED;
  REQUIRE(is_allocated(from, size), INVALID_VALUE);
  return memcpy(to, (void *)from, size), CUDA_SUCCESS;
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t size,
                           CUstream stream) {
  ON_STREAM;
  REQUIRE(is_allocated(to, size) && is_allocated(from, size), INVALID_VALUE);
  REQUIRE(to + size <= from || from + size <= to, INVALID_VALUE);
  return enqueue(&(Work){.values = {to, from, size}});
}

CUresult cuLaunchKernel(CUfunction kernel, unsigned x, unsigned y, unsigned z,
                        unsigned width, unsigned height, unsigned layers,
                        unsigned shared, CUstream stream, void **arguments,
                        void **extra) {
  ON_STREAM;
  REQUIRE(x && y * z * height * layers == 1 && !shared && !extra,
          INVALID_VALUE);
  Work work = {.kernel = kernel, .blocks = x, .threads = width};
  for (int i = 0; i < kernel->count; i++)
    memcpy(work.values + i, arguments[i], kernel->sizes[i]);
  return launches++, enqueue(&work);
}

CUresult cuLaunchHostFunc(CUstream stream, CUhostFn callback, void *data) {
  ON_STREAM;
  return enqueue(&(Work){.callback = callback, .values = {(long)data}});
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode) {
  ON_STREAM;
  REQUIRE(!capture, ILLEGAL_STATE);
  capture = calloc(1, sizeof *capture);
  return captures++, live_graphs++, CUDA_SUCCESS;
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph) {
  ON_STREAM;
  REQUIRE(capture, ILLEGAL_STATE);
  return *graph = capture, capture = 0, CUDA_SUCCESS;
}

CUresult cuGraphInstantiate(CUgraphExec *ready, CUgraph graph,
                            unsigned long long flags) {
  CUgraph copy = malloc(sizeof *copy);
  size_t size = graph->count * sizeof(Work);
  *copy = (struct CUgraph_st){memcpy(malloc(size), graph->work, size),
                              graph->count};
  return *ready = (CUgraphExec)copy, live_graphs++, CUDA_SUCCESS;
}

CUresult cuGraphDestroy(CUgraph graph) {
  return free(graph->work), free(graph), live_graphs--, CUDA_SUCCESS;
}

CUresult cuGraphExecDestroy(CUgraphExec ready) {
  return cuGraphDestroy((CUgraph)ready);
}

CUresult cuGraphLaunch(CUgraphExec ready, CUstream stream) {
  ON_STREAM;
  CUresult status = CUDA_SUCCESS;
  for (int i = 0; i < ((CUgraph)ready)->count && !status; i++)
    status = perform(((CUgraph)ready)->work + i);
  return replays++, status;
}

// cuda.h renames some functions to their second versions.
CUresult cuGetProcAddress(const char *name, void **function, int version,
                          cuuint64_t flags, CUdriverProcAddressQueryResult *) {
  void *self = dlopen("libcuda.so.1", RTLD_LAZY);
  char second[128];
  snprintf(second, sizeof second, "%s_v2", name);
  *function = dlsym(self, second) ?: dlsym(self, name);
  return CUDA_SUCCESS;
}
