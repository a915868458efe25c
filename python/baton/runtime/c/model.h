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
  const char *wrong_dtype, *wrong_extent, *no_data, *misaligned, *no_memory;
} Port;

typedef struct {
  int64_t (*run)(Session *, void *arena, void **pointers);
  int64_t (*measure)(const int64_t *extents, int64_t *out); // NULL if fixed
  const Tensor *inputs, *outputs;
  const int64_t *is_reported; // whether data decides each output's shape
  int64_t weight_count;
  void *const *weights;
  const char *const *errors;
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
} model;

bool has_feature(const Feature *feature);
int default_threads(void);
