// Checks of the tensors that a C library's caller gives.

#include "model.h"

int64_t count_elements(const int64_t *shape, int rank) {
  int64_t count = 1;
  for (int axis = 0; axis < rank; axis++)
    count *= shape[axis];
  return count;
}

// An empty tensor has strides too, and they must not overflow.
bool has_valid_shape(const Tensor *tensor) {
  int64_t room = MOST_ELEMENTS;
  for (int axis = 0; axis < tensor->rank; axis++)
    if (tensor->shape[axis] < 0 || !(room /= tensor->shape[axis] ?: 1))
      return false;
  return true;
}

bool has_shape(const Tensor *tensor, const Tensor *declared) {
  if (tensor->rank != declared->rank)
    return false;
  for (int axis = 0; axis < tensor->rank; axis++)
    if (declared->shape[axis] >= 0 &&
        tensor->shape[axis] != declared->shape[axis])
      return false;
  return true;
}

const char *check_data(const Port *port, const Tensor *input) {
  if (!count_elements(input->shape, input->rank))
    return NULL;
  if (!input->data)
    return port->no_data;
  return (uintptr_t)input->data % port->element_bytes ? port->misaligned : NULL;
}
