// RUN: %opt --canonicalize %s | FileCheck %s

// Each identity, and the near misses that must stay. test_canonicalize.py checks their numbers.

!f = tensor<?x4xf32>
!i = tensor<?x4xi32>
!b = tensor<?x4xi1>
!s = tensor<2x6xf32>
!cube = tensor<?x?x?xf32>

// CHECK-LABEL: @arithmetic
// CHECK-NEXT: return %arg0, %arg1, %arg2
func.func @arithmetic(%x: !f, %n: !i, %p: !b) -> (!f, !i, !b) {
  %one = relay.constant dense<1.0> : tensor<4xf32>
  %zero = arith.constant dense<0.0> : tensor<f32>
  %minus_zero = relay.constant dense<-0.0> : tensor<1x1xf32>
  %0 = relay.multiply %x, %one : (!f, tensor<4xf32>) -> !f
  %1 = relay.multiply %one, %0 : (tensor<4xf32>, !f) -> !f
  %2 = relay.divide %1, %one : (!f, tensor<4xf32>) -> !f
  %3 = relay.subtract %2, %zero : (!f, tensor<f32>) -> !f
  %4 = relay.add %3, %minus_zero : (!f, tensor<1x1xf32>) -> !f
  %5 = relay.negative %4 : (!f) -> !f
  %6 = relay.negative %5 : (!f) -> !f

  %none = relay.constant dense<0> : tensor<i32>
  %7 = relay.add %none, %n : (tensor<i32>, !i) -> !i
  %8 = relay.bitwise_not %7 : (!i) -> !i
  %9 = relay.bitwise_not %8 : (!i) -> !i

  %true = relay.constant dense<true> : tensor<i1>
  %false = relay.constant dense<false> : tensor<i1>
  %10 = relay.logical_and %p, %true : (!b, tensor<i1>) -> !b
  %11 = relay.logical_or %false, %10 : (tensor<i1>, !b) -> !b
  %12 = relay.logical_not %11 : (!b) -> !b
  %13 = relay.logical_not %12 : (!b) -> !b
  return %6, %9, %13 : !f, !i, !b
}

// CHECK-LABEL: @inexact
// CHECK: relay.add
// CHECK-NEXT: relay.subtract
// CHECK-NEXT: relay.subtract
// CHECK-NEXT: relay.multiply
// CHECK-NEXT: relay.cast
// CHECK-NEXT: relay.cast
func.func @inexact(%x: !f) -> !f {
  %zero = relay.constant dense<0.0> : tensor<f32>
  %minus_zero = relay.constant dense<-0.0> : tensor<f32>
  %0 = relay.add %x, %zero : (!f, tensor<f32>) -> !f
  %1 = relay.subtract %0, %minus_zero : (!f, tensor<f32>) -> !f
  %2 = relay.subtract %zero, %1 : (tensor<f32>, !f) -> !f
  %3 = relay.multiply %2, %zero : (!f, tensor<f32>) -> !f
  %4 = relay.cast %3 {dtype = "float16"} : (!f) -> tensor<?x4xf16>
  %5 = relay.cast %4 {dtype = "float32"} : (tensor<?x4xf16>) -> !f
  return %5 : !f
}

// CHECK-LABEL: @moves_nothing
// CHECK-NEXT: return %arg0
func.func @moves_nothing(%x: !f, %value: tensor<f32>) -> !f {
  %0 = relay.copy %x : (!f) -> !f
  %1 = relay.cast %0 {dtype = "float32"} : (!f) -> !f
  %2 = relay.cast_like %1, %value : (!f, tensor<f32>) -> !f
  %3 = relay.reinterpret %2 {dtype = "float32"} : (!f) -> !f
  %4 = relay.reshape %3 {newshape = [-1, 4]} : (!f) -> !f
  %5 = relay.nn.batch_flatten %4 : (!f) -> !f
  %6 = relay.expand_dims %5 {axis = 0, num_newaxis = 0} : (!f) -> !f
  %7 = relay.transpose %6 {axes = [0, -1]} : (!f) -> !f
  %8 = relay.nn.pad %7, %value {pad_width = [[0, 0], [0, 0]]} : (!f, tensor<f32>) -> !f
  %9 = relay.strided_slice %8 {begin = [-9], end = [9], axes = [1]} : (!f) -> !f
  %10 = relay.tile %9 {reps = [1, 1]} : (!f) -> !f
  %11 = relay.repeat %10 {repeats = 1, axis = 0} : (!f) -> !f
  %12 = relay.coerce %11 : (!f) -> !f
  %13 = relay.tuple %12 : (!f) -> tuple<!f>
  %14 = relay.concatenate %13 {axis = 0} : (tuple<!f>) -> !f
  %15 = relay.tuple %value, %14 : (tensor<f32>, !f) -> tuple<tensor<f32>, !f>
  %16 = relay.tuple_get_item %15 {index = 1} : (tuple<tensor<f32>, !f>) -> !f
  return %16 : !f
}

// CHECK-LABEL: @same_static_shape
// CHECK-NEXT: return %arg0
func.func @same_static_shape(%x: !s, %like: !s) -> !s {
  %0 = relay.broadcast_to %x {shape = [2, 6]} : (!s) -> !s
  %1 = relay.broadcast_to_like %0, %like : (!s, !s) -> !s
  %2 = relay.reshape_like %1, %like : (!s, !s) -> !s
  %3 = relay.squeeze %2 : (!s) -> !s
  return %3 : !s
}

// Each of these keeps the type, but may change the `?`, fail on it, or move elements.
// CHECK-LABEL: @same_type_only
// CHECK: relay.multiply
// CHECK-NEXT: relay.where
// CHECK-NEXT: relay.broadcast_to
// CHECK-NEXT: relay.broadcast_to_like
// CHECK-NEXT: relay.reshape_like
// CHECK-NEXT: relay.reshape
// CHECK-NEXT: relay.strided_slice
// CHECK-NEXT: relay.strided_slice
// CHECK-NEXT: relay.nn.pad
// CHECK-NEXT: relay.tile
// CHECK-NEXT: relay.repeat
func.func @same_type_only(%x: !f, %y: !f, %value: tensor<f32>) -> !f {
  %ones = relay.constant dense<1.0> : tensor<3x4xf32>
  %true = relay.constant dense<true> : tensor<i1>
  %0 = relay.multiply %x, %ones : (!f, tensor<3x4xf32>) -> !f
  %1 = relay.where %true, %0, %y : (tensor<i1>, !f, !f) -> !f
  %2 = relay.broadcast_to %1 {shape = [3, 4]} : (!f) -> !f
  %3 = relay.broadcast_to_like %2, %y : (!f, !f) -> !f
  %4 = relay.reshape_like %3, %y : (!f, !f) -> !f
  %5 = relay.reshape %4 {newshape = [3, 4]} : (!f) -> !f
  %6 = relay.strided_slice %5 {begin = [0], end = [1000]} : (!f) -> !f
  %7 = relay.strided_slice %6 {begin = [], end = [], strides = [1, -1]} : (!f) -> !f
  %8 = relay.nn.pad %7, %value {pad_width = [[0, 0], [1, -1]]} : (!f, tensor<f32>) -> !f
  %9 = relay.tile %8 {reps = [2, 1]} : (!f) -> !f
  %10 = relay.repeat %9 {repeats = 2, axis = 0} : (!f) -> !f
  return %10 : !f
}

// CHECK-LABEL: @reshapes
// CHECK-NEXT: %[[R:.*]] = relay.reshape %arg0 {my.device = 1 : i64, newshape = [3, 4]}
// CHECK-NEXT: return %[[R]], %arg0
func.func @reshapes(%x: !s) -> (tensor<3x4xf32>, !s) {
  %0 = relay.reshape %x {newshape = [3, 2, 2]} : (!s) -> tensor<3x2x2xf32>
  %1 = relay.reshape %0 {newshape = [0, -1], my.device = 1} : (tensor<3x2x2xf32>) -> tensor<3x4xf32>
  %2 = relay.expand_dims %x {axis = 0} : (!s) -> tensor<1x2x6xf32>
  %3 = relay.squeeze %2 : (tensor<1x2x6xf32>) -> !s
  return %1, %3 : tensor<3x4xf32>, !s
}

// The first checks that the rows are even in number.
// CHECK-LABEL: @open_reshapes
// CHECK-COUNT-2: relay.reshape
func.func @open_reshapes(%x: !f) -> !f {
  %0 = relay.reshape %x {newshape = [-1, 8]} : (!f) -> tensor<?x8xf32>
  %1 = relay.reshape %0 {newshape = [-1, 4]} : (tensor<?x8xf32>) -> !f
  return %1 : !f
}

// CHECK-LABEL: @transposes
// CHECK-NEXT: %[[T:.*]] = relay.transpose %arg0 {axes = [2, 1, 0]}
// CHECK-NEXT: return %[[T]], %arg0
func.func @transposes(%x: !cube) -> (!cube, !cube) {
  %0 = relay.transpose %x {axes = [1, 2, 0]} : (!cube) -> !cube
  %1 = relay.transpose %0 {axes = [1, 0, 2]} : (!cube) -> !cube
  %2 = relay.transpose %1 : (!cube) -> !cube
  return %1, %2 : !cube, !cube
}

// A splat changes shape for free. Any other constant is left to relay-fold-constant.
// CHECK-LABEL: @splats
// CHECK-DAG: %[[SPLAT:.*]] = relay.constant dense<2.000000e+00> : tensor<6x2xf32>
// CHECK-DAG: %[[DENSE:.*]] = relay.constant dense<[1.000000e+00, 2.000000e+00]>
// CHECK: %[[R:.*]] = relay.reshape %[[DENSE]]
// CHECK-NEXT: return %[[SPLAT]], %[[R]]
func.func @splats() -> (tensor<6x2xf32>, tensor<2x1xf32>) {
  %two = relay.constant dense<2.0> : tensor<f32>
  %0 = relay.broadcast_to %two {shape = [2, 6]} : (tensor<f32>) -> !s
  %1 = relay.transpose %0 : (!s) -> tensor<6x2xf32>
  %dense = relay.constant dense<[1.0, 2.0]> : tensor<2xf32>
  %2 = relay.reshape %dense {newshape = [2, 1]} : (tensor<2xf32>) -> tensor<2x1xf32>
  return %1, %2 : tensor<6x2xf32>, tensor<2x1xf32>
}

// CHECK-LABEL: @choices
// CHECK-NEXT: %[[E:.*]] = relay.exp %arg1
// CHECK-NEXT: %[[OPEN:.*]] = relay.coerce %[[E]] : (tensor<2x6xf32>) -> tensor<?x6xf32>
// CHECK-NEXT: return %arg1, %arg0, %[[OPEN]]
func.func @choices(%x: !s, %y: !s, %c: tensor<6xi1>) -> (!s, !s, tensor<?x6xf32>) {
  %false = relay.constant dense<false> : tensor<i1>
  %0 = relay.where %false, %x, %y : (tensor<i1>, !s, !s) -> !s
  %1 = relay.where %c, %x, %x : (tensor<6xi1>, !s, !s) -> !s
  %2 = relay.if %false : (tensor<i1>) -> tensor<?x6xf32> {
    relay.yield %x : !s
  } else {
    %3 = relay.exp %y : (!s) -> !s
    relay.yield %3 : !s
  }
  return %0, %1, %2 : !s, !s, tensor<?x6xf32>
}

// CHECK-LABEL: @emptied_group
// CHECK-NEXT: return %arg0
func.func @emptied_group(%x: !s) -> !s {
  %0 = relay.fused %x : (!s) -> !s {
  ^bb0(%p: !s):
    %1 = relay.copy %p : (!s) -> !s
    relay.yield %1 : !s
  }
  return %0 : !s
}

// CHECK-LABEL: @constants_stay_in_their_regions
// CHECK-NEXT: relay.function
// CHECK-NEXT: ^bb0
// CHECK-NEXT:   relay.constant dense_resource<weights>
// CHECK:      relay.fused
// CHECK-NEXT: ^bb0
// CHECK-NEXT:   relay.constant dense<3.000000e+00>
func.func @constants_stay_in_their_regions(%x: !s) -> !s {
  %f = relay.function {relay.Composite = "scale"} : (!s) -> !s {
  ^bb0(%p: !s):
    %w = relay.constant dense_resource<weights> : !s
    %0 = relay.multiply %p, %w : (!s, !s) -> !s
    relay.yield %0 : !s
  }
  %1 = relay.call %f, %x : ((!s) -> !s, !s) -> !s
  %2 = relay.fused %1 : (!s) -> !s {
  ^bb0(%p: !s):
    %three = relay.constant dense<3.0> : tensor<f32>
    %3 = relay.add %p, %three : (!s, tensor<f32>) -> !s
    relay.yield %3 : !s
  }
  return %2 : !s
}

// A write runs only while something uses it.
// CHECK-LABEL: func.func @a_field_with_an_effect
// CHECK: %[[WRITE:.*]] = relay.ref_write
// CHECK: relay.tuple %[[WRITE]]
func.func @a_field_with_an_effect(%x: tensor<f32>, %y: tensor<f32>) -> tensor<f32> {
  %cell = relay.ref_create %x : (tensor<f32>) -> !relay_ty.ref<tensor<f32>>
  %write = relay.ref_write %cell, %y : (!relay_ty.ref<tensor<f32>>, tensor<f32>) -> tuple<>
  %read = relay.ref_read %cell : (!relay_ty.ref<tensor<f32>>) -> tensor<f32>
  %both = relay.tuple %write, %read : (tuple<>, tensor<f32>) -> tuple<tuple<>, tensor<f32>>
  %item = relay.tuple_get_item %both {index = 1} : (tuple<tuple<>, tensor<f32>>) -> tensor<f32>
  return %item : tensor<f32>
}
