// RUN: %opt --pass-pipeline='builtin.module(relay-recognize-attention)' %s | %match

func.func @main(%arg0: tensor<3x4x2xf32>, %arg1: tensor<3x4x2xf32>, %arg2: tensor<3x4x2xf32>) -> tensor<3x4x2xf32> {
  %0 = relay.nn.batch_matmul %arg0, %arg1 : (tensor<3x4x2xf32>, tensor<3x4x2xf32>) -> tensor<3x4x4xf32>
  %1 = relay.constant dense<5.000000e-01> : tensor<f32>
  %2 = relay.multiply %0, %1 : (tensor<3x4x4xf32>, tensor<f32>) -> tensor<3x4x4xf32>
  %3 = relay.nn.softmax %2 : (tensor<3x4x4xf32>) -> tensor<3x4x4xf32>
  %4 = relay.nn.batch_matmul %3, %arg2 {transpose_b = false} : (tensor<3x4x4xf32>, tensor<3x4x2xf32>) -> tensor<3x4x2xf32>
  return %4 : tensor<3x4x2xf32>
}

// CHECK:      module {
// CHECK-NEXT:   func.func @main(%arg0: tensor<3x4x2xf32>, %arg1: tensor<3x4x2xf32>, %arg2: tensor<3x4x2xf32>) -> tensor<3x4x2xf32> {
// CHECK-NEXT:     %0 = relay.reshape %arg0 {newshape = [1, 3, 4, 2]} : (tensor<3x4x2xf32>) -> tensor<1x3x4x2xf32>
// CHECK-NEXT:     %1 = relay.reshape %arg1 {newshape = [1, 3, 4, 2]} : (tensor<3x4x2xf32>) -> tensor<1x3x4x2xf32>
// CHECK-NEXT:     %2 = relay.reshape %arg2 {newshape = [1, 3, 4, 2]} : (tensor<3x4x2xf32>) -> tensor<1x3x4x2xf32>
// CHECK-NEXT:     %3 = relay.nn.attention %0, %1, %2 {scale = 5.000000e-01 : f64} : (tensor<1x3x4x2xf32>, tensor<1x3x4x2xf32>, tensor<1x3x4x2xf32>) -> tensor<1x3x4x2xf32>
// CHECK-NEXT:     %4 = relay.reshape %3 {newshape = [3, 4, 2]} : (tensor<1x3x4x2xf32>) -> tensor<3x4x2xf32>
// CHECK-NEXT:     return %4 : tensor<3x4x2xf32>
// CHECK-NEXT:   }
// CHECK-NEXT: }
