// The constants that describe a C library's model, as driver/c_library/table.py
// writes them. Messages are among them because the caller never frees one.
#pragma once

#include "session.h"

enum { MAX_RANK = 16, MAX_THREADS = 1024 };

// The header's `baton_tensor`.
typedef struct {
  const char *name;
  void *data;
  int32_t dtype, rank;
  int64_t shape[MAX_RANK]; // -1 for an extent that is not fixed
} Tensor;

// An input or an output, with what all plans agree on.
typedef struct {
  Tensor tensor;
  int64_t element_bytes;
  int64_t position; // among the caller's tensors, or -1 if it is a state's
  const char *wrong_dtype, *wrong_extent, *no_data, *misaligned, *no_memory;
} Port;

// A tensor of the state.
typedef struct {
  int64_t input, output, grows;
  const char *absent;
} Carried;

// An extent of a new state: `number`, or else that axis of an input.
typedef struct {
  int64_t input, number; // `input` is -1 for a plain number
} Extent;

// What one plan does with a tensor of the state.
typedef struct {
  enum : int64_t { APPEND, FILL, KEEP } kind;
  const Extent *empty;
} Update;

// An input whose value a plan is compiled for.
typedef struct {
  int64_t input, size;
  const void *bytes;
} Value;

typedef struct {
  int64_t (*run)(Session *, void *arena, void **pointers);
  int64_t (*measure)(const int64_t *extents, int64_t *out); // NULL if fixed
  const Tensor *inputs, *outputs;
  const int64_t *is_reported; // whether data decides each output's shape
  int64_t weight_count;
  void *const *weights;
  const char *const *errors;
  int64_t value_count;
  const Value *values;
  const Update *updates;
} Plan;

// Bits that the CPU must report in one word; see runtime/features.py.
typedef struct {
  enum : int64_t { CPUID, SAVED_STATE, HWCAP } source;
  uint64_t leaf, subleaf, register_number, mask; // HWCAP's key is in `leaf`
  const char *lack;
} Feature;

// The bytes are enough for every fixed plan, and the counts for every plan.
extern const struct {
  int64_t input_count, output_count, plan_count, feature_count;
  const Port *inputs, *outputs;
  const Plan *plans;
  const Feature *features;
  int64_t arena_bytes, thread_bytes, pointer_count, extent_count, measure_count;
  const char *wrong_shapes;
  int64_t state_count;
  const Carried *state;
} model;

typedef struct {
  void *start;
  size_t size;
} Mapping;

int64_t count_elements(const int64_t *shape, int rank);
bool has_valid_shape(const Tensor *tensor);
bool has_shape(const Tensor *tensor, const Tensor *declared);
const char *check_data(const Port *port, const Tensor *input);

bool has_feature(const Feature *feature);
int default_threads(void);
