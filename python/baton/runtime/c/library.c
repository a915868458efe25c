// The functions that a C library's header declares and documents. Each library
// gets them under its own prefix, in place of `library`.

#include "model.h"

typedef struct {
  void *start;
  size_t size;
} Mapping;

// A plan writes an output straight into `data`, unless its shape depends on the
// data. It then reports where its own copy lies, and the extents.
typedef struct {
  void *data;
  struct {
    void *address;
    int64_t shape[MAX_RANK];
  } report;
} Output;

// The header's opaque session. The arena and the threads' memory are separate
// mappings, so that either can be replaced by a larger one between runs.
typedef struct {
  Mapping arena, state;
  int threads, process; // after a fork, the threads exist only in the parent
  _Atomic int runs;     // those that are under way
  Output *outputs;
  void *pointers[];
} Handle;

const Tensor *library_input(int i) {
  return i >= 0 && i < model.input_count ? &model.inputs[i].tensor : NULL;
}

const Tensor *library_output(int i) {
  return i >= 0 && i < model.output_count ? &model.outputs[i].tensor : NULL;
}

// Maps zeroed memory, on huge pages where the system allows.
static bool map(Mapping *mapping, size_t size) {
  void *start = mmap(NULL, size, PROT_READ_WRITE, MAP_PRIVATE_ANONYMOUS, -1, 0);
  if (start == (void *)-1)
    return false;
  madvise(start, size, MADV_HUGEPAGE);
  *mapping = (Mapping){start, size};
  return true;
}

static void start_threads(Handle *handle) {
  handle->process = getpid();
  handle->runs = 0;
  memset(handle->state.start, 0, sizeof(Session));
  baton_start(handle->state.start, handle->threads, model.thread_bytes);
}

void library_destroy(Handle *handle) {
  if (!handle)
    return;
  if (handle->process == getpid())
    baton_stop(handle->state.start);
  munmap(handle->arena.start, handle->arena.size);
  munmap(handle->state.start, handle->state.size);
  free(handle);
}

const char *library_create(Handle **place, int threads) {
  if (!place)
    return "the place for the session is NULL";
  *place = NULL;
  if (threads < 0 || threads > MAX_THREADS)
    return "the number of threads must be from 1 to 1024, or 0 for the default";
  for (int i = 0; i < model.feature_count; i++)
    if (!has_feature(&model.features[i]))
      return model.features[i].lack;

  threads = threads ? threads : default_threads();
  Handle *handle = calloc(1, sizeof(Handle) + model.pointer_count * 8 +
                                 model.output_count * sizeof(Output));
  if (!handle || !map(&handle->arena, model.arena_bytes ?: 1) ||
      !map(&handle->state, sizeof(Session) + threads * model.thread_bytes)) {
    library_destroy(handle);
    return "there is no memory for the session";
  }
  handle->threads = threads;
  handle->outputs = (Output *)(handle->pointers + model.pointer_count);
  start_threads(handle);
  *place = handle;
  return NULL;
}

// The number of elements, or -1 if an extent is not fixed.
static int64_t count_elements(const int64_t *shape, int rank) {
  int64_t count = 1;
  for (int axis = 0; axis < rank; axis++) {
    if (shape[axis] < 0)
      return -1;
    count *= shape[axis];
  }
  return count;
}

static bool fits(const Plan *plan, const Tensor *inputs) {
  for (int i = 0; i < model.input_count; i++) {
    if (inputs[i].rank != plan->inputs[i].rank)
      return false;
    for (int axis = 0; axis < inputs[i].rank; axis++)
      if (inputs[i].shape[axis] != plan->inputs[i].shape[axis])
        return false;
  }
  return true;
}

static const char *check_input(const Port *port, const Tensor *input) {
  if (!count_elements(input->shape, input->rank))
    return NULL;
  if (!input->data)
    return port->no_data;
  return (uintptr_t)input->data % port->element_bytes ? port->misaligned : NULL;
}

// Leaves each output's data in the handle. After an error, some may be NULL.
static const char *compute(Handle *handle, const Plan *plan,
                           const Tensor *inputs) {
  void **pointer = handle->pointers;
  for (int i = 0; i < model.input_count; i++) {
    const char *error = check_input(&model.inputs[i], &inputs[i]);
    if (error)
      return error;
    *pointer++ = inputs[i].data;
  }
  for (int i = 0; i < model.output_count; i++) {
    Output *output = &handle->outputs[i];
    int64_t size =
        model.outputs[i].element_bytes *
        count_elements(plan->outputs[i].shape, plan->outputs[i].rank);
    // For no bytes, malloc may give NULL.
    if (size >= 0 && !(output->data = malloc(size ?: 1)))
      return model.outputs[i].no_memory;
    *pointer++ = output->data ?: &output->report;
  }
  memmove(pointer, plan->weights, plan->weight_count * sizeof(void *));

  int64_t code =
      plan->run(handle->state.start, handle->arena.start, handle->pointers);
  if (code)
    return plan->errors[code - 1];
  for (int i = 0; i < model.output_count; i++) {
    Output *output = &handle->outputs[i];
    if (output->data)
      continue;
    int64_t size = model.outputs[i].element_bytes *
                   count_elements(output->report.shape, plan->outputs[i].rank);
    if (!(output->data = malloc(size ?: 1)))
      return model.outputs[i].no_memory;
    memmove(output->data, output->report.address, size);
  }
  return NULL;
}

static const char *run(Handle *handle, const Tensor *inputs, Tensor *outputs) {
  for (int i = 0; i < model.input_count; i++)
    if (inputs[i].dtype != model.inputs[i].tensor.dtype)
      return model.inputs[i].wrong_dtype;
  const Plan *plan = model.plans;
  while (!fits(plan, inputs))
    if (++plan == model.plans + model.plan_count)
      return model.wrong_shapes;

  memset(handle->outputs, 0, model.output_count * sizeof(Output));
  const char *error = compute(handle, plan, inputs);
  baton_release(handle->state.start);
  for (int i = 0; i < model.output_count; i++) {
    if (error) {
      free(handle->outputs[i].data);
      continue;
    }
    outputs[i] = plan->outputs[i];
    outputs[i].data = handle->outputs[i].data;
    for (int axis = 0; axis < outputs[i].rank; axis++)
      if (outputs[i].shape[axis] < 0)
        outputs[i].shape[axis] = handle->outputs[i].report.shape[axis];
  }
  return error;
}

const char *library_run(Handle *handle, const Tensor *inputs, Tensor *outputs) {
  if (!handle)
    return "the session is NULL";
  if (!inputs && model.input_count)
    return "the inputs are NULL";
  if (!outputs && model.output_count)
    return "the outputs are NULL";
  if (handle->process != getpid())
    start_threads(handle);
  const char *error = "the session is in use; give each thread its own";
  if (handle->runs++ == 0)
    error = run(handle, inputs, outputs);
  handle->runs--;
  return error;
}
