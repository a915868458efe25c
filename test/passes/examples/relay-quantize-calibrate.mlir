// RUN: %opt --pass-pipeline='builtin.module(relay-quantize-calibrate)' %s | %match

func.func @main(%arg0: tensor<1x2x4x4xf32> {relay.name = "input0"}, %arg1: tensor<f32> {relay.name = "dom_scale"}, %arg2: tensor<f32> {relay.name = "clip_min"}, %arg3: tensor<f32> {relay.name = "clip_max"}, %arg4: tensor<f32> {relay.name = "dom_scale"}, %arg5: tensor<f32> {relay.name = "clip_min"}, %arg6: tensor<f32> {relay.name = "clip_max"}) -> tensor<1x1x4x4xf32> {
  %0 = relay.annotation.simulated_quantize %arg0, %arg1, %arg2, %arg3 : (tensor<1x2x4x4xf32>, tensor<f32>, tensor<f32>, tensor<f32>) -> tensor<1x2x4x4xf32>
  %1 = relay.constant dense<[[[[5.000000e-01]], [[-7.500000e-01]]]]> : tensor<1x2x1x1xf32>
  %2 = relay.annotation.simulated_quantize %1, %arg4, %arg5, %arg6 {kind = 2 : i64} : (tensor<1x2x1x1xf32>, tensor<f32>, tensor<f32>, tensor<f32>) -> tensor<1x2x1x1xf32>
  %3 = relay.nn.conv2d %0, %2 : (tensor<1x2x4x4xf32>, tensor<1x2x1x1xf32>) -> tensor<1x1x4x4xf32>
  return %3 : tensor<1x1x4x4xf32>
}

// CHECK:      module {
// CHECK-NEXT:   func.func @main(%arg0: tensor<1x2x4x4xf32> {relay.name = "input0"}) -> tensor<1x1x4x4xf32> {
// CHECK-NEXT:     %0 = relay.constant dense<6.250000e-02> : tensor<f32>
// CHECK-NEXT:     %1 = relay.constant dense<-1.270000e+02> : tensor<f32>
// CHECK-NEXT:     %2 = relay.constant dense<1.270000e+02> : tensor<f32>
// CHECK-NEXT:     %3 = relay.annotation.simulated_quantize %arg0, %0, %1, %2 : (tensor<1x2x4x4xf32>, tensor<f32>, tensor<f32>, tensor<f32>) -> tensor<1x2x4x4xf32>
// CHECK-NEXT{LITERAL}:     %4 = relay.constant dense<[[[[5.000000e-01]], [[-7.500000e-01]]]]> : tensor<1x2x1x1xf32>
// CHECK-NEXT:     %5 = relay.constant dense<7.812500e-03> : tensor<f32>
// CHECK-NEXT:     %6 = relay.constant dense<-1.270000e+02> : tensor<f32>
// CHECK-NEXT:     %7 = relay.constant dense<1.270000e+02> : tensor<f32>
// CHECK-NEXT:     %8 = relay.annotation.simulated_quantize %4, %5, %6, %7 {kind = 2 : i64} : (tensor<1x2x1x1xf32>, tensor<f32>, tensor<f32>, tensor<f32>) -> tensor<1x2x1x1xf32>
// CHECK-NEXT:     %9 = relay.nn.conv2d %3, %8 : (tensor<1x2x4x4xf32>, tensor<1x2x1x1xf32>) -> tensor<1x1x4x4xf32>
// CHECK-NEXT:     return %9 : tensor<1x1x4x4xf32>
// CHECK-NEXT:   }
// CHECK-NEXT: }
