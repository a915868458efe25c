// RUN: %opt --pass-pipeline='builtin.module(relay-quantize{skip-conv-layers=none})' %s | %match

func.func @main(%arg0: tensor<1x2x4x4xf32>) -> tensor<1x1x4x4xf32> {
  %0 = relay.constant dense<[[[[5.000000e-01]], [[-7.500000e-01]]]]> : tensor<1x2x1x1xf32>
  %1 = relay.nn.conv2d %arg0, %0 : (tensor<1x2x4x4xf32>, tensor<1x2x1x1xf32>) -> tensor<1x1x4x4xf32>
  return %1 : tensor<1x1x4x4xf32>
}

// CHECK:      module {
// CHECK-NEXT:   func.func @main(%arg0: tensor<1x2x4x4xf32> {relay.name = "input0"}) -> tensor<1x1x4x4xf32> {
// CHECK-NEXT:     %0 = relay.constant dense<1.600000e+01> : tensor<f32>
// CHECK-NEXT:     %1 = relay.multiply %arg0, %0 : (tensor<1x2x4x4xf32>, tensor<f32>) -> tensor<1x2x4x4xf32>
// CHECK-NEXT:     %2 = relay.round %1 : (tensor<1x2x4x4xf32>) -> tensor<1x2x4x4xf32>
// CHECK-NEXT:     %3 = relay.clip %2 {a_max = 1.270000e+02 : f64, a_min = -1.270000e+02 : f64} : (tensor<1x2x4x4xf32>) -> tensor<1x2x4x4xf32>
// CHECK-NEXT:     %4 = relay.cast %3 {dtype = "int8"} : (tensor<1x2x4x4xf32>) -> tensor<1x2x4x4xi8>
// CHECK-NEXT{LITERAL}:     %5 = relay.constant dense<[[[[64]], [[-96]]]]> : tensor<1x2x1x1xi8>
// CHECK-NEXT:     %6 = relay.nn.conv2d %4, %5 {out_dtype = "int32"} : (tensor<1x2x4x4xi8>, tensor<1x2x1x1xi8>) -> tensor<1x1x4x4xi32>
// CHECK-NEXT:     %7 = relay.constant dense<64> : tensor<i32>
// CHECK-NEXT:     %8 = relay.add %6, %7 : (tensor<1x1x4x4xi32>, tensor<i32>) -> tensor<1x1x4x4xi32>
// CHECK-NEXT:     %9 = relay.constant dense<7> : tensor<i32>
// CHECK-NEXT:     %10 = relay.right_shift %8, %9 : (tensor<1x1x4x4xi32>, tensor<i32>) -> tensor<1x1x4x4xi32>
// CHECK-NEXT:     %11 = relay.clip %10 {a_max = 1.270000e+02 : f64, a_min = -1.270000e+02 : f64} : (tensor<1x1x4x4xi32>) -> tensor<1x1x4x4xi32>
// CHECK-NEXT:     %12 = relay.cast %11 {dtype = "int8"} : (tensor<1x1x4x4xi32>) -> tensor<1x1x4x4xi8>
// CHECK-NEXT:     %13 = relay.annotation.stop_fusion %12 : (tensor<1x1x4x4xi8>) -> tensor<1x1x4x4xi8>
// CHECK-NEXT:     %14 = relay.cast %13 {dtype = "float32"} : (tensor<1x1x4x4xi8>) -> tensor<1x1x4x4xf32>
// CHECK-NEXT:     %15 = relay.constant dense<6.250000e-02> : tensor<f32>
// CHECK-NEXT:     %16 = relay.multiply %14, %15 : (tensor<1x1x4x4xf32>, tensor<f32>) -> tensor<1x1x4x4xf32>
// CHECK-NEXT:     return %16 : tensor<1x1x4x4xf32>
// CHECK-NEXT:   }
// CHECK-NEXT: }
