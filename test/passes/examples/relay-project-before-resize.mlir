// RUN: %opt --pass-pipeline='builtin.module(relay-project-before-resize)' %s | %match

func.func @main(%arg0: tensor<1x64x4x4xf32>) -> tensor<1x2x8x8xf32> {
  %0 = relay.nn.upsampling %arg0 {scale_h = 2.000000e+00 : f64, scale_w = 2.000000e+00 : f64} : (tensor<1x64x4x4xf32>) -> tensor<1x64x8x8xf32>
  %1 = relay.constant dense<5.000000e-01> : tensor<2x64x1x1xf32>
  %2 = relay.nn.conv2d %0, %1 : (tensor<1x64x8x8xf32>, tensor<2x64x1x1xf32>) -> tensor<1x2x8x8xf32>
  return %2 : tensor<1x2x8x8xf32>
}

// CHECK:      module {
// CHECK-NEXT:   func.func @main(%arg0: tensor<1x64x4x4xf32>) -> tensor<1x2x8x8xf32> {
// CHECK-NEXT:     %0 = relay.constant dense<5.000000e-01> : tensor<2x64x1x1xf32>
// CHECK-NEXT:     %1 = relay.nn.conv2d %arg0, %0 : (tensor<1x64x4x4xf32>, tensor<2x64x1x1xf32>) -> tensor<1x2x4x4xf32>
// CHECK-NEXT:     %2 = relay.nn.upsampling %1 {scale_h = 2.000000e+00 : f64, scale_w = 2.000000e+00 : f64} : (tensor<1x2x4x4xf32>) -> tensor<1x2x8x8xf32>
// CHECK-NEXT:     return %2 : tensor<1x2x8x8xf32>
// CHECK-NEXT:   }
// CHECK-NEXT: }
