// The functions that a C library's header declares and documents. Each library
// gets them under its own prefix, in place of `library`.

#include "state.h"

enum { SMALL_RUNS = 16, NEGLIGIBLE_BYTES = 1 << 20 };

// The bytes of the arena, and those for each thread.
typedef struct {
  int64_t arena, thread;
} Room;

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
  Mapping arena, pool;
  Room room, most_of_late; // the second is what the `small_runs` needed
  int small_runs;
  int threads, process; // after a fork, the threads exist only in the parent
  _Atomic int runs;     // those that are under way
  Tensor *inputs;       // the caller's and the state's, in the plans' order
  Output *outputs;
  int64_t *extents,
      *measured; // an open plan's `measure` reads and writes these
  void *pointers[];
} Handle;

static const Tensor *find(const Port *ports, int count, int position) {
  for (int i = 0; position >= 0 && i < count; i++)
    if (ports[i].position == position)
      return &ports[i].tensor;
  return NULL;
}

const Tensor *library_input(int i) {
  return find(model.inputs, model.input_count, i);
}

const Tensor *library_output(int i) {
  return find(model.outputs, model.output_count, i);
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
  memset(handle->pool.start, 0, sizeof(Session));
  baton_start(handle->pool.start, handle->threads, handle->room.thread);
}

// If there is no memory for the new room, the session stays as it was.
static bool resize(Handle *handle, Room room) {
  Mapping arena, pool;
  if (!map(&arena, room.arena ?: 1))
    return false;
  if (!map(&pool, sizeof(Session) + handle->threads * room.thread)) {
    munmap(arena.start, arena.size);
    return false;
  }
  if (handle->pool.start) {
    baton_stop(handle->pool.start);
    munmap(handle->arena.start, handle->arena.size);
    munmap(handle->pool.start, handle->pool.size);
  }
  handle->arena = arena;
  handle->pool = pool;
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
    baton_stop(handle->pool.start);
  munmap(handle->arena.start, handle->arena.size);
  munmap(handle->pool.start, handle->pool.size);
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
                                 model.output_count * sizeof(Output) +
                                 model.input_count * sizeof(Tensor));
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
  handle->inputs = (Tensor *)(handle->outputs + model.output_count);
  *place = handle;
  return NULL;
}

// Whether the caller's inputs have the plan's shapes, and any values that it is
// compiled for. An input with no data is left for `compute` to refuse.
static bool fits(const Plan *plan, const Tensor *inputs) {
  for (int i = 0; i < model.input_count; i++)
    if (model.inputs[i].position >= 0 &&
        !has_shape(&inputs[i], &plan->inputs[i]))
      return false;
  for (int i = 0; i < plan->value_count; i++) {
    const Value *value = &plan->values[i];
    const void *data = inputs[value->input].data;
    if (data && memcmp(data, value->bytes, value->size))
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
    if (!has_shape(&inputs[i], &plan->inputs[i]))
      return model.wrong_shapes;
    for (int axis = 0; axis < inputs[i].rank; axis++)
      if (plan->inputs[i].shape[axis] < 0)
        *extent++ = inputs[i].shape[axis];
  }
  int64_t code = plan->measure(handle->extents, handle->measured);
  return code ? plan->errors[code - 1] : NULL;
}

// The table has the fixed plans first, so they are preferred.
static const char *choose(Handle *handle, const State *state,
                          const Plan **chosen) {
  Tensor *inputs = handle->inputs;
  const char *error = model.wrong_shapes;
  for (int i = 0; error && i < model.plan_count; i++)
    if (fits(*chosen = &model.plans[i], inputs))
      error = state_inputs(state, *chosen, inputs)
                  ?: (*chosen)->measure ? measure(handle, *chosen, inputs)
                                        : NULL;
  return error;
}

// Leaves each output's data in the handle. After an error, some may be NULL.
static const char *compute(Handle *handle, State *state, const Plan *plan) {
  const Tensor *inputs = handle->inputs;
  void **pointer = handle->pointers;
  for (int i = 0; i < model.input_count; i++) {
    const char *error = check_data(&model.inputs[i], &inputs[i]);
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
  void **places = pointer;
  for (int i = 0; i < model.output_count; i++, pointer++) {
    Output *output = &handle->outputs[i];
    const Tensor *declared = &plan->outputs[i];
    if (plan->is_reported[i]) {
      *pointer = &output->report;
      continue;
    }
    int64_t *shape = output->report.shape;
    for (int axis = 0; axis < declared->rank; axis++)
      shape[axis] =
          declared->shape[axis] < 0 ? *measured++ : declared->shape[axis];
    int64_t size =
        model.outputs[i].element_bytes * count_elements(shape, declared->rank);
    // For no bytes, malloc may give NULL.
    if (model.outputs[i].position >= 0 &&
        !(*pointer = output->data = malloc(size ?: 1)))
      return model.outputs[i].no_memory;
  }
  for (int i = 0; i < model.state_count; i++) {
    int64_t output = model.state[i].output;
    const int64_t *shape = handle->outputs[output].report.shape;
    if (!(places[output] = state_output(state, plan, i, shape)))
      return model.outputs[output].no_memory;
  }
  memmove(pointer, plan->weights, plan->weight_count * sizeof(void *));

  int64_t code =
      plan->run(handle->pool.start, handle->arena.start, handle->pointers);
  if (code)
    return plan->errors[code - 1];
  for (int i = 0; i < model.output_count; i++) {
    Output *output = &handle->outputs[i];
    if (!plan->is_reported[i])
      continue;
    int64_t size = model.outputs[i].element_bytes *
                   count_elements(output->report.shape, plan->outputs[i].rank);
    if (!(output->data = malloc(size ?: 1)))
      return model.outputs[i].no_memory;
    memmove(output->data, output->report.address, size);
  }
  return NULL;
}

static const char *run(Handle *handle, State *state, const Tensor *inputs,
                       Tensor *outputs) {
  for (int i = 0; i < model.input_count; i++) {
    const Port *port = &model.inputs[i];
    if (port->position < 0)
      continue;
    if (inputs[port->position].dtype != port->tensor.dtype)
      return port->wrong_dtype;
    handle->inputs[i] = inputs[port->position];
  }
  const Plan *plan;
  const char *error = choose(handle, state, &plan);
  if (error)
    return error;

  memset(handle->outputs, 0, model.output_count * sizeof(Output));
  error = compute(handle, state, plan);
  baton_release(handle->pool.start);
  state_finish(state, plan, !error);
  for (int i = 0; i < model.output_count; i++) {
    if (error || model.outputs[i].position < 0) {
      free(handle->outputs[i].data);
      continue;
    }
    Tensor *output = &outputs[model.outputs[i].position];
    *output = plan->outputs[i];
    output->data = handle->outputs[i].data;
    for (int axis = 0; axis < output->rank; axis++)
      if (output->shape[axis] < 0)
        output->shape[axis] = handle->outputs[i].report.shape[axis];
  }
  return error;
}

static const char *run_if_free(Handle *handle, State *state,
                               const Tensor *inputs, Tensor *outputs) {
  if (!handle)
    return "the session is NULL";
  if (!inputs && model.input_count > model.state_count)
    return "the inputs are NULL";
  if (!outputs && model.output_count > model.state_count)
    return "the outputs are NULL";
  if (handle->process != getpid()) {
    handle->runs = 0;
    start_threads(handle);
  }
  const char *error = "the session is in use; give each thread its own";
  if (handle->runs++ == 0)
    error = run(handle, state, inputs, outputs);
  handle->runs--;
  return error;
}

const char *library_run(Handle *handle, const Tensor *inputs, Tensor *outputs) {
  if (model.state_count)
    return "the model is stateful, so it must be run with a state";
  return run_if_free(handle, NULL, inputs, outputs);
}

const char *library_run_with_state(Handle *handle, State *state,
                                   const Tensor *inputs, Tensor *outputs) {
  const char *error = state_enter(state);
  if (error)
    return error;
  error = run_if_free(handle, state, inputs, outputs);
  state_leave(state);
  return error;
}
