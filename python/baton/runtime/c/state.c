// The functions on a state that a C library's header declares and documents.
// The memory follows the rules of runtime/state.py. Small tensors are mapped
// one after another, which mostly puts them side by side, on shared huge pages.

#include "state.h"

enum { RESERVED_ROWS = 1 << 17, MOST_RESERVED_BYTES = 1 << 30 };
enum { FEWEST_ROWS = 64, HUGE_PAGE = 2 << 20 };

static const char *const NO_ROOM = "there is no memory for the state";

// A tensor in the plans' layout. One that is absent has no memory.
typedef struct {
  Mapping memory;
  int64_t shape[MAX_RANK];
} Held;

struct State {
  const void *model;
  _Atomic int user; // the process of the thread that is using it, or 0
  struct {
    Held now, next; // `next` is the output of the run that is under way
  } tensors[];
};

static const Port *port_of(int i) {
  return &model.inputs[model.state[i].input];
}

static int64_t bytes_of(int i, const int64_t *shape) {
  const Port *port = port_of(i);
  return port->element_bytes * count_elements(shape, port->tensor.rank);
}

static bool reserve(Mapping *mapping, size_t size) {
  void *start = mmap(NULL, size ?: 1, PROT_READ_WRITE,
                     MAP_PRIVATE_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == (void *)-1)
    return false;
  madvise(start, size, MADV_HUGEPAGE);
  *mapping = (Mapping){start, size ?: 1};
  return true;
}

// Memory for the `i`th tensor in this shape, with room to grow if it does.
static bool allocate(Held *held, int i, const int64_t *shape) {
  int rank = port_of(i)->tensor.rank;
  memmove(held->shape, shape, rank * sizeof(int64_t));
  int64_t size = bytes_of(i, shape);
  if (!model.state[i].grows)
    return reserve(&held->memory, size);
  int64_t row = port_of(i)->element_bytes * count_elements(shape + 1, rank - 1);
  int64_t modest = shape[0] < FEWEST_ROWS / 2 ? FEWEST_ROWS * row : 2 * size;
  if (modest < HUGE_PAGE)
    return reserve(&held->memory, modest);
  int64_t ample = row < MOST_RESERVED_BYTES / RESERVED_ROWS
                      ? row * RESERVED_ROWS
                      : MOST_RESERVED_BYTES;
  return (ample > 2 * size && reserve(&held->memory, ample)) ||
         reserve(&held->memory, 2 * size);
}

// Frees the memory, unless `kept` shares it.
static void drop(Held *held, const Held *kept) {
  if (held->memory.start && (!kept || held->memory.start != kept->memory.start))
    munmap(held->memory.start, held->memory.size);
  *held = (Held){};
}

const char *state_enter(State *state) {
  if (!state)
    return "the state is NULL";
  if (state->model != &model)
    return "the state belongs to another model";
  // After a fork, a thread that was using it exists only in the parent.
  int self = getpid(), user = state->user;
  if (user == self ||
      !__c11_atomic_compare_exchange_strong(&state->user, &user, self,
                                            __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST))
    return "the state is in use by another thread";
  return NULL;
}

void state_leave(State *state) { state->user = 0; }

const char *state_inputs(const State *state, const Plan *plan, Tensor *inputs) {
  for (int i = 0; i < model.state_count; i++) {
    const Held *held = &state->tensors[i].now;
    const Update *update = &plan->updates[i];
    Tensor *input = &inputs[model.state[i].input];
    if (!held->memory.start && update->kind == KEEP)
      return model.state[i].absent;
    *input = port_of(i)->tensor;
    input->data = held->memory.start;
    for (int axis = 0; axis < input->rank; axis++) {
      const Extent *empty = &update->empty[axis];
      input->shape[axis] = input->data ? held->shape[axis]
                           : empty->input < 0
                               ? empty->number
                               : inputs[empty->input].shape[empty->number];
    }
  }
  return NULL;
}

void *state_output(State *state, const Plan *plan, int i,
                   const int64_t *shape) {
  Held *now = &state->tensors[i].now, *next = &state->tensors[i].next;
  int rank = plan->outputs[model.state[i].output].rank;
  size_t size = port_of(i)->element_bytes * count_elements(shape, rank);
  // What is kept is either passed through, or has an empty output.
  if (plan->updates[i].kind == KEEP)
    return now->memory.start;
  if (plan->updates[i].kind == APPEND && now->memory.start &&
      size <= now->memory.size) {
    next->memory = now->memory;
    memmove(next->shape, shape, rank * sizeof(int64_t));
  } else if (!allocate(next, i, shape)) {
    return NULL;
  }
  return next->memory.start;
}

void state_finish(State *state, const Plan *plan, bool has_succeeded) {
  for (int i = 0; i < model.state_count; i++) {
    Held *now = &state->tensors[i].now, *next = &state->tensors[i].next;
    if (has_succeeded && plan->updates[i].kind != KEEP) {
      drop(now, next);
      *now = *next;
    }
    drop(next, now);
  }
}

const char *library_state_create(State **place) {
  if (!place)
    return "the place for the state is NULL";
  *place = calloc(1, sizeof(State) + model.state_count * 2 * sizeof(Held));
  if (!*place)
    return NO_ROOM;
  (*place)->model = &model;
  return NULL;
}

const char *library_state_reset(State *state) {
  const char *error = state_enter(state);
  if (error)
    return error;
  for (int i = 0; i < model.state_count; i++)
    drop(&state->tensors[i].now, NULL);
  state_leave(state);
  return NULL;
}

void library_state_destroy(State *state) {
  if (!library_state_reset(state))
    free(state);
}

int64_t library_state_length(const State *state) {
  for (int i = 0; state && state->model == &model && i < model.state_count; i++)
    if (model.state[i].grows)
      return state->tensors[i].now.shape[0];
  return 0;
}

const char *library_state_truncate(State *state, int64_t length) {
  const char *error = state_enter(state);
  if (error)
    return error;
  int64_t old = library_state_length(state);
  if (length < 0 || length > old)
    error = "a state can be cut only to a length from 0 to its own";
  for (int i = 0; i < model.state_count; i++)
    if (model.state[i].grows && state->tensors[i].now.shape[0] != old)
      error = "cannot cut a state whose tensors differ in length";
  for (int i = 0; !error && i < model.state_count; i++)
    if (model.state[i].grows)
      state->tensors[i].now.shape[0] = length;
  state_leave(state);
  return error;
}

// If there is no memory for the copy, `held` stays as it was.
static const char *copy_into(Held *held, int i, const void *data,
                             const int64_t *shape) {
  Held copy = {};
  if (!allocate(&copy, i, shape))
    return NO_ROOM;
  memmove(copy.memory.start, data, bytes_of(i, shape));
  drop(held, NULL);
  *held = copy;
  return NULL;
}

const char *library_state_copy(State **place, State *state) {
  const char *error = library_state_create(place);
  if (error)
    return error;
  if (!(error = state_enter(state))) {
    for (int i = 0; !error && i < model.state_count; i++) {
      const Held *held = &state->tensors[i].now;
      if (held->memory.start)
        error = copy_into(&(*place)->tensors[i].now, i, held->memory.start,
                          held->shape);
    }
    state_leave(state);
  }
  if (error) {
    library_state_destroy(*place);
    *place = NULL;
  }
  return error;
}

static const char *hold(State *state, int i, const Tensor *tensor) {
  const Port *port = port_of(i);
  if (tensor->dtype != port->tensor.dtype)
    return port->wrong_dtype;
  if (!has_shape(tensor, &port->tensor))
    return model.wrong_shapes;
  if (!has_valid_shape(tensor))
    return port->wrong_extent;
  return check_data(port, tensor)
             ?: copy_into(&state->tensors[i].now, i, tensor->data,
                          tensor->shape);
}

const char *library_state_hold(State *state, const Tensor *tensor) {
  if (!tensor || !tensor->name)
    return "the tensor, or its name, is NULL";
  const char *error = state_enter(state);
  if (error)
    return error;
  error = "the state has no tensor of this name that does not grow";
  for (int i = 0; i < model.state_count; i++)
    if (!model.state[i].grows && !strcmp(tensor->name, port_of(i)->tensor.name))
      error = hold(state, i, tensor);
  state_leave(state);
  return error;
}
