// RUN: %opt --pass-pipeline='builtin.module(relay-flatten-atrous-conv)' %s | %match

func.func @main(%arg0: tensor<1x8x8x2xf32>, %arg1: tensor<3x3x2x4xf32>) -> tensor<1x8x8x4xf32> {
  %0 = relay.nn.space_to_batch_nd %arg0 {block_shape = [2, 2], paddings = [[2, 2], [2, 2]]} : (tensor<1x8x8x2xf32>) -> tensor<4x6x6x2xf32>
  %1 = relay.nn.conv2d %0, %arg1 {data_layout = "NHWC", kernel_layout = "HWIO"} : (tensor<4x6x6x2xf32>, tensor<3x3x2x4xf32>) -> tensor<4x4x4x4xf32>
  %2 = relay.nn.batch_to_space_nd %1 {block_shape = [2, 2], crops = [[0, 0], [0, 0]]} : (tensor<4x4x4x4xf32>) -> tensor<1x8x8x4xf32>
  return %2 : tensor<1x8x8x4xf32>
}

// CHECK:      module {
// CHECK-NEXT:   func.func @main(%arg0: tensor<1x8x8x2xf32>, %arg1: tensor<3x3x2x4xf32>) -> tensor<1x8x8x4xf32> {
// CHECK-NEXT:     %0 = relay.nn.conv2d %arg0, %arg1 {data_layout = "NHWC", dilation = [2, 2], kernel_layout = "HWIO", padding = [2, 2, 2, 2]} : (tensor<1x8x8x2xf32>, tensor<3x3x2x4xf32>) -> tensor<1x8x8x4xf32>
// CHECK-NEXT:     return %0 : tensor<1x8x8x4xf32>
// CHECK-NEXT:   }
// CHECK-NEXT: }
