// RUN: %opt --pass-pipeline='builtin.module(relay-quantize-annotate{skip-conv-layers=none})' %s | %match

func.func @main(%arg0: tensor<1x2x4x4xf32>) -> tensor<1x1x4x4xf32> {
  %0 = relay.constant dense<[[[[5.000000e-01]], [[-7.500000e-01]]]]> : tensor<1x2x1x1xf32>
  %1 = relay.nn.conv2d %arg0, %0 : (tensor<1x2x4x4xf32>, tensor<1x2x1x1xf32>) -> tensor<1x1x4x4xf32>
  return %1 : tensor<1x1x4x4xf32>
}

// CHECK:      module {
// CHECK-NEXT:   func.func @main(%arg0: tensor<1x2x4x4xf32> {relay.name = "input0"}, %arg1: tensor<f32> {relay.name = "dom_scale"}, %arg2: tensor<f32> {relay.name = "clip_min"}, %arg3: tensor<f32> {relay.name = "clip_max"}, %arg4: tensor<f32> {relay.name = "dom_scale"}, %arg5: tensor<f32> {relay.name = "clip_min"}, %arg6: tensor<f32> {relay.name = "clip_max"}) -> tensor<1x1x4x4xf32> {
// CHECK-NEXT:     %0 = relay.annotation.simulated_quantize %arg0, %arg1, %arg2, %arg3 : (tensor<1x2x4x4xf32>, tensor<f32>, tensor<f32>, tensor<f32>) -> tensor<1x2x4x4xf32>
// CHECK-NEXT{LITERAL}:     %1 = relay.constant dense<[[[[5.000000e-01]], [[-7.500000e-01]]]]> : tensor<1x2x1x1xf32>
// CHECK-NEXT:     %2 = relay.annotation.simulated_quantize %1, %arg4, %arg5, %arg6 {kind = 2 : i64} : (tensor<1x2x1x1xf32>, tensor<f32>, tensor<f32>, tensor<f32>) -> tensor<1x2x1x1xf32>
// CHECK-NEXT:     %3 = relay.nn.conv2d %0, %2 : (tensor<1x2x4x4xf32>, tensor<1x2x1x1xf32>) -> tensor<1x1x4x4xf32>
// CHECK-NEXT:     return %3 : tensor<1x1x4x4xf32>
// CHECK-NEXT:   }
// CHECK-NEXT: }
