// RUN: %opt --pass-pipeline='builtin.module(relay-fold-requantize)' %s | %match

func.func @main(%arg0: tensor<2x4xi8>, %arg1: tensor<3x4xi8>) -> tensor<2x3xui8> {
  %0 = relay.nn.dense %arg0, %arg1 {out_dtype = "int32"} : (tensor<2x4xi8>, tensor<3x4xi8>) -> tensor<2x3xi32>
  %1 = relay.cast %0 {dtype = "float32"} : (tensor<2x3xi32>) -> tensor<2x3xf32>
  %2 = relay.constant dense<1.250000e-01> : tensor<f32>
  %3 = relay.multiply %1, %2 : (tensor<2x3xf32>, tensor<f32>) -> tensor<2x3xf32>
  %4 = relay.nn.relu %3 : (tensor<2x3xf32>) -> tensor<2x3xf32>
  %5 = relay.constant dense<5.000000e-01> : tensor<f32>
  %6 = relay.constant dense<0> : tensor<ui8>
  %7 = relay.quantize_linear %4, %5, %6 : (tensor<2x3xf32>, tensor<f32>, tensor<ui8>) -> tensor<2x3xui8>
  return %7 : tensor<2x3xui8>
}

// CHECK:      module {
// CHECK-NEXT:   func.func @main(%arg0: tensor<2x4xi8>, %arg1: tensor<3x4xi8>) -> tensor<2x3xui8> {
// CHECK-NEXT:     %0 = relay.nn.dense %arg0, %arg1 {out_dtype = "int32"} : (tensor<2x4xi8>, tensor<3x4xi8>) -> tensor<2x3xi32>
// CHECK-NEXT:     %1 = relay.cast %0 {dtype = "float32"} : (tensor<2x3xi32>) -> tensor<2x3xf32>
// CHECK-NEXT:     %2 = relay.constant dense<0> : tensor<ui8>
// CHECK-NEXT:     %3 = relay.constant dense<2.500000e-01> : tensor<f32>
// CHECK-NEXT:     %4 = relay.multiply %1, %3 : (tensor<2x3xf32>, tensor<f32>) -> tensor<2x3xf32>
// CHECK-NEXT:     %5 = relay.constant dense<1.000000e+00> : tensor<f32>
// CHECK-NEXT:     %6 = relay.quantize_linear %4, %5, %2 : (tensor<2x3xf32>, tensor<f32>, tensor<ui8>) -> tensor<2x3xui8>
// CHECK-NEXT:     return %6 : tensor<2x3xui8>
// CHECK-NEXT:   }
// CHECK-NEXT: }
