// RUN: %opt --pass-pipeline='builtin.module(relay-quantize-partition)' %s | %match

func.func @main(%arg0: tensor<1x2x4x4xf32>) -> tensor<1x1x4x4xf32> {
  %0 = relay.constant dense<[[[[5.000000e-01]], [[-7.500000e-01]]]]> : tensor<1x2x1x1xf32>
  %1 = relay.nn.conv2d %arg0, %0 : (tensor<1x2x4x4xf32>, tensor<1x2x1x1xf32>) -> tensor<1x1x4x4xf32>
  return %1 : tensor<1x1x4x4xf32>
}

// CHECK:      module {
// CHECK-NEXT:   func.func @main(%arg0: tensor<1x2x4x4xf32> {relay.name = "input0"}) -> tensor<1x1x4x4xf32> {
// CHECK-NEXT{LITERAL}:     %0 = relay.constant dense<[[[[5.000000e-01]], [[-7.500000e-01]]]]> : tensor<1x2x1x1xf32>
// CHECK-NEXT:     %1 = relay.nn.conv2d %arg0, %0 : (tensor<1x2x4x4xf32>, tensor<1x2x1x1xf32>) -> tensor<1x1x4x4xf32>
// CHECK-NEXT:     %2 = relay.annotation.cast_hint %1 {dtype = "int8"} : (tensor<1x1x4x4xf32>) -> tensor<1x1x4x4xf32>
// CHECK-NEXT:     %3 = relay.annotation.stop_fusion %2 : (tensor<1x1x4x4xf32>) -> tensor<1x1x4x4xf32>
// CHECK-NEXT:     return %3 : tensor<1x1x4x4xf32>
// CHECK-NEXT:   }
// CHECK-NEXT: }
