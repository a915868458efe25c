// RUN: %opt --pass-pipeline='builtin.module(relay-simplify-expr)' %s | FileCheck %s

// CHECK-LABEL: @reshapes
// CHECK-NEXT: relay.reshape %arg0 {newshape = [3, 2]}
// CHECK-NEXT: return
func.func @reshapes(%x: tensor<2x3xf32>) -> tensor<3x2xf32> {
  %0 = relay.reshape %x {newshape = [-1]} : (tensor<2x3xf32>) -> tensor<6xf32>
  %1 = relay.reshape %0 {newshape = [3, -1]} : (tensor<6xf32>) -> tensor<3x2xf32>
  return %1 : tensor<3x2xf32>
}

// CHECK-LABEL: @reshapes_of_unknown_extents
// CHECK-COUNT-2: relay.reshape
func.func @reshapes_of_unknown_extents(%x: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %0 = relay.reshape %x {newshape = [-1, 0, 1]} : (tensor<?x?xf32>) -> tensor<?x?x1xf32>
  %1 = relay.reshape %0 {newshape = [0, -1]} : (tensor<?x?x1xf32>) -> tensor<?x?xf32>
  return %1 : tensor<?x?xf32>
}

// CHECK-LABEL: @transposes
// CHECK-NEXT: return %arg0
func.func @transposes(%x: tensor<?x3xf32>) -> tensor<?x3xf32> {
  %0 = relay.transpose %x : (tensor<?x3xf32>) -> tensor<3x?xf32>
  %1 = relay.layout_transform %0 {src_layout = "CN", dst_layout = "NC"} : (tensor<3x?xf32>) -> tensor<?x3xf32>
  return %1 : tensor<?x3xf32>
}

// The ones may have more elements than %y, so that product is not %y.
// CHECK-LABEL: @times_one
// CHECK: %[[PRODUCT:.*]] = relay.multiply %arg1
// CHECK-NEXT: return %arg0, %[[PRODUCT]]
func.func @times_one(%x: tensor<?xf32>, %y: tensor<?xf32>) -> (tensor<?xf32>, tensor<?xf32>) {
  %one = relay.constant dense<1.0> : tensor<f32>
  %ones = relay.ones_like %x : (tensor<?xf32>) -> tensor<?xf32>
  %0 = relay.multiply %x, %one : (tensor<?xf32>, tensor<f32>) -> tensor<?xf32>
  %1 = relay.multiply %y, %ones : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
  return %0, %1 : tensor<?xf32>, tensor<?xf32>
}
