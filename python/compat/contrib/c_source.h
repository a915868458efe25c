// What a C source module needs to be called: DLPack's tensor, and TVM's packed
// arguments. It answers for each of the headers that c_source.py lists.

#ifndef BATON_C_SOURCE_H
#define BATON_C_SOURCE_H

#include <stddef.h>
#include <stdint.h>

typedef enum { kDLCPU = 1 } DLDeviceType;
typedef enum {
  kDLInt,
  kDLUInt,
  kDLFloat,
  kDLBfloat = 4,
  kDLComplex,
  kDLBool
} DLDataTypeCode;
typedef enum {
  kTVMNullptr = 4,
  kTVMDLTensorHandle = 7,
  kTVMNDArrayHandle = 13
} TVMArgTypeCode;

typedef struct {
  DLDeviceType device_type;
  int32_t device_id;
} DLDevice;

typedef struct {
  uint8_t code;
  uint8_t bits;
  uint16_t lanes;
} DLDataType;

typedef struct {
  void *data;
  DLDevice device;
  int32_t ndim;
  DLDataType dtype;
  int64_t *shape;
  int64_t *strides;
  uint64_t byte_offset;
} DLTensor;

typedef union {
  int64_t v_int64;
  double v_float64;
  void *v_handle;
  const char *v_str;
} TVMValue;

#define TVM_DLL __attribute__((visibility("default")))

#ifdef __cplusplus
#include <utility>

template <typename Result, typename... Tensors, size_t... I>
void batonUnpack(Result (*function)(Tensors...), TVMValue *values,
                 std::index_sequence<I...>) {
  function(static_cast<Tensors>(values[I].v_handle)...);
}

template <typename Result, typename... Tensors>
int batonCall(Result (*function)(Tensors...), TVMValue *values, int count) {
  if (count != static_cast<int>(sizeof...(Tensors)))
    return -1;
  try {
    batonUnpack(function, values, std::index_sequence_for<Tensors...>());
  } catch (...) {
    return -1;
  }
  return 0;
}

// Exports a function whose parameters are all `DLTensor *`.
#define TVM_DLL_EXPORT_TYPED_FUNC(symbol, function)                            \
  extern "C" TVM_DLL int symbol(TVMValue *values, int *, int count,            \
                                TVMValue *, int *, void *) {                   \
    return batonCall(+function, values, count);                                \
  }
#endif

#endif
