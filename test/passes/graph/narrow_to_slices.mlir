// RUN: %opt --split-input-file --pass-pipeline='builtin.module(relay-narrow-to-slices)' %s | FileCheck %s

// CHECK-LABEL: @residual
// CHECK: %[[ROW:.*]] = relay.strided_slice %arg0 {axes = [0], begin = [7], end = [8]}
// CHECK: %[[H:.*]] = relay.nn.relu %[[ROW]]
// CHECK: %[[P:.*]] = relay.nn.matmul %[[H]], %arg1 {{.*}} -> tensor<1x4xf32>
// CHECK: relay.add %[[P]], %[[H]]
// CHECK-NOT: relay.take
func.func @residual(%x: tensor<8x4xf32>, %w: tensor<4x4xf32>) -> tensor<4xf32> {
  %last = relay.constant dense<-1> : tensor<i64>
  %0 = relay.nn.relu %x : (tensor<8x4xf32>) -> tensor<8x4xf32>
  %1 = relay.nn.matmul %0, %w : (tensor<8x4xf32>, tensor<4x4xf32>) -> tensor<8x4xf32>
  %2 = relay.add %1, %0 : (tensor<8x4xf32>, tensor<8x4xf32>) -> tensor<8x4xf32>
  %3 = relay.take %2, %last {axis = 0, mode = "error"} : (tensor<8x4xf32>, tensor<i64>) -> tensor<4xf32>
  return %3 : tensor<4xf32>
}

// -----

// CHECK-LABEL: @along_the_softmax
// CHECK-NEXT: relay.nn.softmax %arg0
func.func @along_the_softmax(%x: tensor<8x4xf32>) -> tensor<2x4xf32> {
  %0 = relay.nn.softmax %x {axis = 0} : (tensor<8x4xf32>) -> tensor<8x4xf32>
  %1 = relay.strided_slice %0 {begin = [0], end = [2]} : (tensor<8x4xf32>) -> tensor<2x4xf32>
  return %1 : tensor<2x4xf32>
}

// -----

// CHECK-LABEL: @also_used_whole
// CHECK-NEXT: relay.exp %arg0
// CHECK-NOT: relay.exp
func.func @also_used_whole(%x: tensor<8x4xf32>) -> (tensor<2x4xf32>, tensor<8x4xf32>) {
  %0 = relay.exp %x : (tensor<8x4xf32>) -> tensor<8x4xf32>
  %1 = relay.strided_slice %0 {begin = [0], end = [2]} : (tensor<8x4xf32>) -> tensor<2x4xf32>
  return %1, %0 : tensor<2x4xf32>, tensor<8x4xf32>
}
