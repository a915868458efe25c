// RUN: %opt --pass-pipeline='builtin.module(relay-decompose)' %s | %match

func.func @main(%arg0: tensor<1x8x3x5xf32>) -> tensor<1x2x6x10xf32> {
  %0 = relay.nn.depth_to_space %arg0 {block_size = 2} : (tensor<1x8x3x5xf32>) -> tensor<1x2x6x10xf32>
  return %0 : tensor<1x2x6x10xf32>
}

// CHECK:      module {
// CHECK-NEXT:   func.func @main(%arg0: tensor<1x8x3x5xf32>) -> tensor<1x2x6x10xf32> {
// CHECK-NEXT:     %0 = relay.reshape %arg0 {newshape = [1, 2, 2, 2, 3, 5]} : (tensor<1x8x3x5xf32>) -> tensor<1x2x2x2x3x5xf32>
// CHECK-NEXT:     %1 = relay.transpose %0 {axes = [0, 3, 4, 1, 5, 2]} : (tensor<1x2x2x2x3x5xf32>) -> tensor<1x2x3x2x5x2xf32>
// CHECK-NEXT:     %2 = relay.reshape %1 {newshape = [1, 2, 6, 10]} : (tensor<1x2x3x2x5x2xf32>) -> tensor<1x2x6x10xf32>
// CHECK-NEXT:     return %2 : tensor<1x2x6x10xf32>
// CHECK-NEXT:   }
// CHECK-NEXT: }
