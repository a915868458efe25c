// A stand-in for the CUDA driver, compiled against NVIDIA's own cuda.h. It
// holds callers to the API's documented rules, and runs kernels on the
// emulator.
//
// For PTX of LENGTH bytes whose first kernel is NAME, the emulator's library is
// $STAND_IN_KERNELS/NAME-LENGTH. The arguments' sizes come from the PTX.
// $STAND_IN_FAULT, $STAND_IN_CRASH and $STAND_IN_HANG may each name a kernel.

#define _GNU_SOURCE
#include <cuda.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST = 4096, MOST_STREAMS = 64 };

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
  char *name;
  int count, sizes[512];
};

// A point in a stream's queue.
struct CUevent_st {
  CUstream stream;
  int count;
};

typedef struct {
  enum { KERNEL, CALLBACK, COPY, FILL, WAIT } kind;
  CUfunction kernel;
  CUhostFn callback;
  struct CUevent_st event;
  long blocks, threads, values[512];
} Work;

struct CUgraph_st {
  Work *work;
  int count;
};

// A late stream does its work only when something waits for it, so a missing
// wait gives wrong values. Any other is late only in waiting for events.
struct CUstream_st {
  int exists, is_blocking, is_late, done;
  struct CUgraph_st queue;
  CUgraph capture;
  CUstreamCaptureMode mode;
  pthread_t capturer;
  int is_invalidated;
};

static struct {
  CUdeviceptr start;
  size_t size;
} blocks[MOST];
// The first is the legacy default stream.
static struct CUstream_st streams[MOST_STREAMS] = {{.exists = 1, .is_late = 1}};
static int is_initialized, has_faulted, the_context;
static __thread int depth;
static __thread CUstreamCaptureMode thread_mode;

#define REQUIRE(holds, error)                                                  \
  if (!(holds))                                                                \
  return CUDA_ERROR_##error
#define EACH_STREAM(s)                                                         \
  for (CUstream s = streams; s < streams + MOST_STREAMS; s++)
#define IN_CONTEXT                                                             \
  REQUIRE(depth, INVALID_CONTEXT);                                             \
  REQUIRE(!has_faulted, LAUNCH_FAILED)
#define ON_STREAM                                                              \
  IN_CONTEXT;                                                                  \
  stream = resolve(stream);                                                    \
  REQUIRE(stream != streams || !invalidate(is_blocking),                       \
          STREAM_CAPTURE_IMPLICIT)
#define UNCAPTURED REQUIRE(!stream->capture, STREAM_CAPTURE_UNSUPPORTED)
// What cuda.h calls a potentially unsafe call.
#define UNSAFE                                                                 \
  REQUIRE(!invalidate(forbids_unsafe_calls), STREAM_CAPTURE_UNSUPPORTED)

static CUstream resolve(CUstream stream) {
  stream = stream == CU_STREAM_LEGACY ? streams : stream;
  // Using a stream that was destroyed is undefined.
  if (!stream->exists)
    abort();
  return stream;
}

static int is_any(CUstream) { return 1; }

static int is_blocking(CUstream stream) { return stream->is_blocking; }

static int forbids_unsafe_calls(CUstream stream) {
  if (thread_mode == CU_STREAM_CAPTURE_MODE_RELAXED)
    return 0;
  if (pthread_equal(stream->capturer, pthread_self()))
    return stream->mode != CU_STREAM_CAPTURE_MODE_RELAXED;
  return thread_mode == CU_STREAM_CAPTURE_MODE_GLOBAL &&
         stream->mode == CU_STREAM_CAPTURE_MODE_GLOBAL;
}

// Spoils each capture that conflicts with a call, and says if there was one.
static int invalidate(int (*conflicts)(CUstream)) {
  int found = 0;
  EACH_STREAM(stream)
  if (stream->capture && conflicts(stream))
    found = stream->is_invalidated = 1;
  return found;
}

static int is_allocated(CUdeviceptr address, size_t size) {
  for (int i = 0; i < MOST; i++)
    if (blocks[i].start <= address &&
        address + size <= blocks[i].start + blocks[i].size)
      return 1;
  return 0;
}

static int is_named_by(const char *variable, CUfunction kernel) {
  return getenv(variable) && !strcmp(getenv(variable), kernel->name);
}

static void launch(Work *work) {
  CUfunction kernel = work->kernel;
  if (is_named_by("STAND_IN_CRASH", kernel))
    abort();
  while (is_named_by("STAND_IN_HANG", kernel))
    pause();
  void *addresses[512];
  for (int i = 0; i < kernel->count; i++)
    addresses[i] = work->values + i;
  // As on a GPU, a fault ruins the context.
  has_faulted |=
      is_named_by("STAND_IN_FAULT", kernel) ||
      kernel->launch(kernel->entry, work->blocks, work->threads, addresses);
}

static void advance(CUstream stream, int count);

static void perform(Work *work) {
  void *target = (void *)work->values[0];
  switch (work->kind) {
  case KERNEL:
    return launch(work);
  case CALLBACK:
    return work->callback(target);
  case COPY:
    return (void)memcpy(target, (void *)work->values[1], work->values[2]);
  case FILL:
    return (void)memset(target, work->values[1], work->values[2]);
  case WAIT:
    return advance(work->event.stream, work->event.count);
  }
}

static void advance(CUstream stream, int count) {
  while (stream->done < count)
    perform(stream->queue.work + stream->done++);
}

static void finish(CUstream stream) { advance(stream, stream->queue.count); }

static void append(CUgraph list, Work *work) {
  list->work = realloc(list->work, ++list->count * sizeof(Work));
  list->work[list->count - 1] = *work;
}

static CUresult enqueue(CUstream stream, Work *work) {
  REQUIRE(!stream->is_invalidated, STREAM_CAPTURE_INVALIDATED);
  if (stream->capture)
    append(stream->capture, work);
  else if (stream->is_late || work->kind == WAIT)
    append(&stream->queue, work);
  else
    finish(stream), perform(work);
  return CUDA_SUCCESS;
}

// For tests.
void make_late(CUstream stream) { stream->is_late = 1; }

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

CUresult cuDeviceGetCount(int *count) { return *count = 1, CUDA_SUCCESS; }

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
  REQUIRE(depth, INVALID_CONTEXT);
  return *context = (CUcontext)&the_context, depth--, CUDA_SUCCESS;
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode) {
  CUstreamCaptureMode before = thread_mode;
  return thread_mode = *mode, *mode = before, CUDA_SUCCESS;
}

CUresult cuCtxSynchronize(void) {
  IN_CONTEXT;
  REQUIRE(!invalidate(is_any), STREAM_CAPTURE_UNSUPPORTED);
  EACH_STREAM(stream)
  finish(stream);
  return CUDA_SUCCESS;
}

CUresult cuStreamCreate(CUstream *stream, unsigned flags) {
  IN_CONTEXT;
  static int count = 1;
  REQUIRE(count < MOST_STREAMS, OUT_OF_MEMORY);
  *stream = streams + count++;
  **stream = (struct CUstream_st){
      .exists = 1, .is_blocking = !(flags & CU_STREAM_NON_BLOCKING)};
  return CUDA_SUCCESS;
}

CUresult cuStreamDestroy(CUstream stream) {
  ON_STREAM;
  return stream->exists = 0, CUDA_SUCCESS;
}

CUresult cuStreamSynchronize(CUstream stream) {
  ON_STREAM;
  UNCAPTURED;
  UNSAFE;
  finish(stream);
  REQUIRE(!has_faulted, LAUNCH_FAILED);
  return CUDA_SUCCESS;
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *status) {
  IN_CONTEXT;
  stream = resolve(stream);
  EACH_STREAM(other)
  REQUIRE(stream != streams || !other->capture || !other->is_blocking,
          STREAM_CAPTURE_IMPLICIT);
  return *status = !!stream->capture + stream->is_invalidated, CUDA_SUCCESS;
}

CUresult cuEventCreate(CUevent *event, unsigned flags) {
  IN_CONTEXT;
  return *event = calloc(1, sizeof **event), CUDA_SUCCESS;
}

// An event would join two streams in one capture, which no caller here means.
CUresult cuEventRecord(CUevent event, CUstream stream) {
  ON_STREAM;
  UNCAPTURED;
  return *event = (struct CUevent_st){stream, stream->queue.count},
         CUDA_SUCCESS;
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
  ON_STREAM;
  REQUIRE(!(stream->is_invalidated = !!stream->capture),
          STREAM_CAPTURE_ISOLATION);
  return enqueue(stream, &(Work){WAIT, .event = *event});
}

CUresult cuModuleLoadData(CUmodule *module, const void *image) {
  IN_CONTEXT;
  UNSAFE;
  char name[64], path[MOST];
  const char *entry = strstr(image, ".entry ");
  REQUIRE(entry && sscanf(entry, ".entry %63[^(]", name), INVALID_PTX);
  snprintf(path, sizeof path, "%s/%s-%zu", getenv("STAND_IN_KERNELS"), name,
           strlen(image));
  *module = malloc(sizeof **module);
  **module = (struct CUmod_st){strdup(image), dlopen(path, RTLD_LAZY)};
  REQUIRE((*module)->library, INVALID_PTX);
  return CUDA_SUCCESS;
}

CUresult cuModuleUnload(CUmodule module) {
  IN_CONTEXT;
  UNSAFE;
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
  kernel->name = strdup(name);
  kernel->entry = dlsym(module->library, text);
  kernel->launch = dlsym(module->library, "emulate_launch");
  return CUDA_SUCCESS;
}

CUresult cuMemAlloc(CUdeviceptr *address, size_t size) {
  IN_CONTEXT;
  UNSAFE;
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
  UNSAFE;
  EACH_STREAM(stream)
  finish(stream);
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
  finish(stream);
  return memcpy((void *)to, from, size), uploaded += size, CUDA_SUCCESS;
}

CUresult cuMemcpyDtoHAsync(void *to, CUdeviceptr from, size_t size,
                           CUstream stream) {
  ON_STREAM;
  UNCAPTURED;
  REQUIRE(is_allocated(from, size), INVALID_VALUE);
  finish(stream);
  return memcpy(to, (void *)from, size), CUDA_SUCCESS;
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t size,
                           CUstream stream) {
  ON_STREAM;
  REQUIRE(is_allocated(to, size) && is_allocated(from, size), INVALID_VALUE);
  REQUIRE(to + size <= from || from + size <= to, INVALID_VALUE);
  return enqueue(stream, &(Work){COPY, .values = {to, from, size}});
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t size,
                         CUstream stream) {
  ON_STREAM;
  REQUIRE(is_allocated(to, size), INVALID_VALUE);
  return enqueue(stream, &(Work){FILL, .values = {to, value, size}});
}

CUresult cuLaunchKernel(CUfunction kernel, unsigned x, unsigned y, unsigned z,
                        unsigned width, unsigned height, unsigned layers,
                        unsigned shared, CUstream stream, void **arguments,
                        void **extra) {
  ON_STREAM;
  REQUIRE(x && y * z * height * layers == 1 && !shared && !extra,
          INVALID_VALUE);
  Work work = {KERNEL, .kernel = kernel, .blocks = x, .threads = width};
  for (int i = 0; i < kernel->count; i++)
    memcpy(work.values + i, arguments[i], kernel->sizes[i]);
  return launches++, enqueue(stream, &work);
}

CUresult cuLaunchHostFunc(CUstream stream, CUhostFn callback, void *data) {
  ON_STREAM;
  return enqueue(
      stream, &(Work){CALLBACK, .callback = callback, .values = {(long)data}});
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode) {
  ON_STREAM;
  REQUIRE(!stream->capture, ILLEGAL_STATE);
  stream->capture = calloc(1, sizeof *stream->capture);
  stream->mode = mode, stream->capturer = pthread_self();
  return captures++, live_graphs++, CUDA_SUCCESS;
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph) {
  ON_STREAM;
  REQUIRE(stream->capture, ILLEGAL_STATE);
  *graph = stream->capture, stream->capture = 0;
  if (!stream->is_invalidated)
    return CUDA_SUCCESS;
  cuGraphDestroy(*graph), *graph = 0, stream->is_invalidated = 0;
  return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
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
    status = enqueue(stream, ((CUgraph)ready)->work + i);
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
