// RUN: %opt --pass-pipeline='builtin.module(relay-fold-explicit-padding)' %s | %match

func.func @main(%arg0: tensor<1x2x4x4xf32>, %arg1: tensor<8x2x3x3xf32>) -> tensor<1x8x4x4xf32> {
  %0 = relay.constant dense<0.0> : tensor<f32>
  %1 = relay.nn.pad %arg0, %0 {pad_width = [[0, 0], [0, 0], [1, 1], [0, 2]]} : (tensor<1x2x4x4xf32>, tensor<f32>) -> tensor<1x2x6x6xf32>
  %2 = relay.nn.conv2d %1, %arg1 : (tensor<1x2x6x6xf32>, tensor<8x2x3x3xf32>) -> tensor<1x8x4x4xf32>
  return %2 : tensor<1x8x4x4xf32>
}

// CHECK:      module {
// CHECK-NEXT:   func.func @main(%arg0: tensor<1x2x4x4xf32>, %arg1: tensor<8x2x3x3xf32>) -> tensor<1x8x4x4xf32> {
// CHECK-NEXT:     %0 = relay.nn.conv2d %arg0, %arg1 {padding = [1, 0, 1, 2]} : (tensor<1x2x4x4xf32>, tensor<8x2x3x3xf32>) -> tensor<1x8x4x4xf32>
// CHECK-NEXT:     return %0 : tensor<1x8x4x4xf32>
// CHECK-NEXT:   }
// CHECK-NEXT: }
