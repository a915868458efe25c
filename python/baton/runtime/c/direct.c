// Reads NumPy's arrays for runtime/direct.py, which would need a microsecond
// for each. Nothing here calls Python, and the caller says how its objects are
// laid out, so an artifact does not depend on a version of it.

#include "session.h"

enum { MISFIT = -1, CONTIGUOUS_AND_ALIGNED = 0x101 };

// What follows an array's object header. It is part of NumPy's ABI.
typedef struct {
  void *data;
  int rank;
  const int64_t *shape, *strides;
  const void *base, *dtype;
  int flags;
} Array;

typedef struct {
  const void *dtype;
  int64_t rank;
  const int64_t *shape; // -1 for an open axis
} Input;

typedef struct {
  int64_t header_bytes, tuple_bytes; // before an object's fields, and its items
  const void *array_type;
  int64_t input_count, output_count;
  const Input *inputs;
  int64_t (*run)(Session *, void *arena, void **pointers);
  int64_t (*measure)(const int64_t *extents, int64_t *out); // NULL if fixed
  Session *session;
  void *arena, **pointers;
  int64_t *extents, *measured;
} Call;

static const Array *item(const Call *call, const char *tuple, int64_t i) {
  const char *object = ((const char *const *)(tuple + call->tuple_bytes))[i];
  return (const Array *)(object + call->header_bytes);
}

// An object's header ends with its type.
static bool fits(const Call *call, const Array *array, const Input *input) {
  return ((const void *const *)array)[-1] == call->array_type &&
         array->dtype == input->dtype && array->rank == input->rank &&
         (array->flags & CONTIGUOUS_AND_ALIGNED) == CONTIGUOUS_AND_ALIGNED;
}

// Takes a tuple of inputs, and measures the run. Gives 0 if they are arrays
// that the plan can take as they are.
int64_t baton_bind(const Call *call, const char *inputs) {
  int64_t *extent = call->extents;
  for (int64_t i = 0; i < call->input_count; i++) {
    const Array *array = item(call, inputs, i);
    if (!fits(call, array, &call->inputs[i]))
      return MISFIT;
    int64_t count = 1;
    for (int axis = 0; axis < array->rank; axis++) {
      int64_t found = array->shape[axis], wanted = call->inputs[i].shape[axis];
      if (wanted < 0)
        *extent++ = found;
      else if (found != wanted)
        return MISFIT;
      if (__builtin_mul_overflow(count, found ?: 1, &count) ||
          count > MOST_ELEMENTS)
        return MISFIT;
    }
    call->pointers[i] = array->data;
  }
  if (!call->measure)
    return 0;
  call->pointers[call->input_count] = call->extents;
  return call->measure(call->extents, call->measured);
}

// Runs the plan on the inputs that are bound, into a tuple of outputs.
int64_t baton_call(const Call *call, const char *outputs) {
  void **pointer = call->pointers + call->input_count + (call->measure != NULL);
  for (int64_t i = 0; i < call->output_count; i++)
    pointer[i] = item(call, outputs, i)->data;
  int64_t code = call->run(call->session, call->arena, call->pointers);
  baton_release(call->session);
  return code;
}
