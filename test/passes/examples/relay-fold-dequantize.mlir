// RUN: %opt --pass-pipeline='builtin.module(relay-fold-dequantize)' %s | %match

func.func @main(%arg0: tensor<2x4xi8>, %arg1: tensor<3x4xi8>) -> tensor<2x3xf32> {
  %0 = relay.constant dense<5.000000e-01> : tensor<f32>
  %1 = relay.constant dense<0> : tensor<i8>
  %2 = relay.dequantize_linear %arg0, %0, %1 : (tensor<2x4xi8>, tensor<f32>, tensor<i8>) -> tensor<2x4xf32>
  %3 = relay.constant dense<2.500000e-01> : tensor<f32>
  %4 = relay.constant dense<0> : tensor<i8>
  %5 = relay.dequantize_linear %arg1, %3, %4 : (tensor<3x4xi8>, tensor<f32>, tensor<i8>) -> tensor<3x4xf32>
  %6 = relay.nn.dense %2, %5 : (tensor<2x4xf32>, tensor<3x4xf32>) -> tensor<2x3xf32>
  return %6 : tensor<2x3xf32>
}

// CHECK:      module {
// CHECK-NEXT:   func.func @main(%arg0: tensor<2x4xi8>, %arg1: tensor<3x4xi8>) -> tensor<2x3xf32> {
// CHECK-NEXT:     %0 = relay.constant dense<5.000000e-01> : tensor<f32>
// CHECK-NEXT:     %1 = relay.constant dense<2.500000e-01> : tensor<f32>
// CHECK-NEXT:     %2 = relay.cast %arg0 {dtype = "int16"} : (tensor<2x4xi8>) -> tensor<2x4xi16>
// CHECK-NEXT:     %3 = relay.cast %arg1 {dtype = "int16"} : (tensor<3x4xi8>) -> tensor<3x4xi16>
// CHECK-NEXT:     %4 = relay.nn.dense %2, %3 {out_dtype = "int32"} : (tensor<2x4xi16>, tensor<3x4xi16>) -> tensor<2x3xi32>
// CHECK-NEXT:     %5 = relay.cast %4 {dtype = "float32"} : (tensor<2x3xi32>) -> tensor<2x3xf32>
// CHECK-NEXT:     %6 = relay.multiply %0, %1 : (tensor<f32>, tensor<f32>) -> tensor<f32>
// CHECK-NEXT:     %7 = relay.multiply %5, %6 : (tensor<2x3xf32>, tensor<f32>) -> tensor<2x3xf32>
// CHECK-NEXT:     return %7 : tensor<2x3xf32>
// CHECK-NEXT:   }
// CHECK-NEXT: }
