// The functions that a C library's header declares and documents. Each library
// gets them under its own prefix, in place of `library`.

#include "model.h"

enum { SMALL_RUNS = 16, NEGLIGIBLE_BYTES = 1 << 20 };
static const int64_t MOST_ELEMENTS = (int64_t)1 << 36;

// The bytes of the arena, and those for each thread.
typedef struct {
  int64_t arena, thread;
} Room;

typedef struct {
  void *start;
  size_t size;
} Mapping;

// A plan writes an output straight into `data`, unless its shape depends on the
// data. It then reports where its own copy lies, and the extents. Otherwise the
// shape is filled in before the run.
typedef struct {
  void *data;
  struct {
    void *address;
    int64_t shape[MAX_RANK];
  } report;
} Output;

// The header's opaque session. The arena and the threads' memory are separate
// mappings, so that either can be replaced between runs.
typedef struct {
  Mapping arena, state;
  Room room, most_of_late; // the second is what the `small_runs` needed
  int small_runs;
  int threads, process; // after a fork, the threads exist only in the parent
  _Atomic int runs;     // those that are under way
  Output *outputs;
  int64_t *extents,
      *measured; // an open plan's `measure` reads and writes these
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
  memset(handle->state.start, 0, sizeof(Session));
  baton_start(handle->state.start, handle->threads, handle->room.thread);
}

// If there is no memory for the new room, the session stays as it was.
static bool resize(Handle *handle, Room room) {
  Mapping arena, state;
  if (!map(&arena, room.arena ?: 1))
    return false;
  if (!map(&state, sizeof(Session) + handle->threads * room.thread)) {
    munmap(arena.start, arena.size);
    return false;
  }
  if (handle->state.start) {
    baton_stop(handle->state.start);
    munmap(handle->arena.start, handle->arena.size);
    munmap(handle->state.start, handle->state.size);
  }
  handle->arena = arena;
  handle->state = state;
  handle->room = room;
  start_threads(handle);
  return true;
}

static Room larger(Room a, Room b) {
  return (Room){a.arena > b.arena ? a.arena : b.arena,
                a.thread > b.thread ? a.thread : b.thread};
}

static Room with_margin(Room room) {
  return (Room){(room.arena + room.arena / 2 + 63) & -64,
                (room.thread + room.thread / 2 + 63) & -64};
}

// Grows the session, or shrinks it by the rule of runtime/room.py.
static bool make_room(Handle *handle, Room needed) {
  Room room = handle->room;
  needed = larger(needed, (Room){model.arena_bytes, model.thread_bytes});
  bool is_enough = needed.arena <= room.arena && needed.thread <= room.thread;
  if (!is_enough) {
    is_enough = resize(handle, larger(room, with_margin(needed)));
  } else if (room.arena + room.thread >
             4 * (needed.arena + needed.thread) + NEGLIGIBLE_BYTES) {
    handle->most_of_late = larger(handle->most_of_late, needed);
    if (++handle->small_runs < SMALL_RUNS)
      return true;
    resize(handle, with_margin(handle->most_of_late));
  }
  handle->most_of_late = (Room){};
  handle->small_runs = 0;
  return is_enough;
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

  int64_t words =
      model.pointer_count + model.extent_count + model.measure_count;
  Handle *handle = calloc(1, sizeof(Handle) + words * 8 +
                                 model.output_count * sizeof(Output));
  if (handle)
    handle->threads = threads ?: default_threads();
  if (!handle ||
      !resize(handle, (Room){model.arena_bytes, model.thread_bytes})) {
    free(handle);
    return "there is no memory for the session";
  }
  handle->extents = (int64_t *)(handle->pointers + model.pointer_count);
  handle->measured = handle->extents + model.extent_count;
  handle->outputs = (Output *)(handle->pointers + words);
  *place = handle;
  return NULL;
}

static int64_t count_elements(const int64_t *shape, int rank) {
  int64_t count = 1;
  for (int axis = 0; axis < rank; axis++)
    count *= shape[axis];
  return count;
}

// An empty tensor has strides too, and they must not overflow.
static bool has_valid_shape(const Tensor *tensor) {
  int64_t room = MOST_ELEMENTS;
  for (int axis = 0; axis < tensor->rank; axis++)
    if (tensor->shape[axis] < 0 || !(room /= tensor->shape[axis] ?: 1))
      return false;
  return true;
}

static bool fits(const Plan *plan, const Tensor *inputs) {
  for (int i = 0; i < model.input_count; i++) {
    if (inputs[i].rank != plan->inputs[i].rank)
      return false;
    for (int axis = 0; axis < inputs[i].rank; axis++)
      if (plan->inputs[i].shape[axis] >= 0 &&
          inputs[i].shape[axis] != plan->inputs[i].shape[axis])
        return false;
  }
  return true;
}

// Checks an open plan's guards, and leaves what it needs in the handle.
static const char *measure(Handle *handle, const Plan *plan,
                           const Tensor *inputs) {
  int64_t *extent = handle->extents;
  for (int i = 0; i < model.input_count; i++) {
    if (!has_valid_shape(&inputs[i]))
      return model.inputs[i].wrong_extent;
    for (int axis = 0; axis < inputs[i].rank; axis++)
      if (plan->inputs[i].shape[axis] < 0)
        *extent++ = inputs[i].shape[axis];
  }
  int64_t code = plan->measure(handle->extents, handle->measured);
  return code ? plan->errors[code - 1] : NULL;
}

// The table has the fixed plans first, so they are preferred.
static const char *choose(Handle *handle, const Tensor *inputs,
                          const Plan **chosen) {
  const char *error = model.wrong_shapes;
  for (int i = 0; error && i < model.plan_count; i++)
    if (fits(*chosen = &model.plans[i], inputs))
      error = (*chosen)->measure ? measure(handle, *chosen, inputs) : NULL;
  return error;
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
  Room needed = {};
  const int64_t *measured = handle->measured;
  if (plan->measure) {
    *pointer++ = handle->extents;
    needed.arena = *measured++;
    needed.thread = *measured++;
  }
  if (!make_room(handle, needed))
    return "there is no memory for inputs of these shapes";
  for (int i = 0; i < model.output_count; i++) {
    Output *output = &handle->outputs[i];
    const Tensor *declared = &plan->outputs[i];
    if (plan->is_reported[i]) {
      *pointer++ = &output->report;
      continue;
    }
    int64_t *shape = output->report.shape;
    for (int axis = 0; axis < declared->rank; axis++)
      shape[axis] =
          declared->shape[axis] < 0 ? *measured++ : declared->shape[axis];
    int64_t size =
        model.outputs[i].element_bytes * count_elements(shape, declared->rank);
    // For no bytes, malloc may give NULL.
    if (!(*pointer++ = output->data = malloc(size ?: 1)))
      return model.outputs[i].no_memory;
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
  const Plan *plan;
  const char *error = choose(handle, inputs, &plan);
  if (error)
    return error;

  memset(handle->outputs, 0, model.output_count * sizeof(Output));
  error = compute(handle, plan, inputs);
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
  if (handle->process != getpid()) {
    handle->runs = 0;
    start_threads(handle);
  }
  const char *error = "the session is in use; give each thread its own";
  if (handle->runs++ == 0)
    error = run(handle, inputs, outputs);
  handle->runs--;
  return error;
}
