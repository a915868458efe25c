// RUN: %opt --pass-pipeline='builtin.module(relay-keep-weights-narrow)' %s | %match

func.func @main(%arg0: tensor<2xi32>) -> tensor<2x2xf32> {
  %0 = relay.constant dense<[[1.000000e+00, 2.000000e+00], [3.000000e+00, 4.000000e+00], [5.000000e+00, 6.000000e+00]]> : tensor<3x2xf16>
  %1 = relay.cast %0 {dtype = "float32"} : (tensor<3x2xf16>) -> tensor<3x2xf32>
  %2 = relay.take %1, %arg0 {axis = 0 : i64} : (tensor<3x2xf32>, tensor<2xi32>) -> tensor<2x2xf32>
  return %2 : tensor<2x2xf32>
}

// CHECK:      module {
// CHECK-NEXT:   func.func @main(%arg0: tensor<2xi32>) -> tensor<2x2xf32> {
// CHECK-NEXT{LITERAL}:     %0 = relay.constant dense<[[1.000000e+00, 2.000000e+00], [3.000000e+00, 4.000000e+00], [5.000000e+00, 6.000000e+00]]> : tensor<3x2xf16>
// CHECK-NEXT:     %1 = relay.take %0, %arg0 {axis = 0 : i64} : (tensor<3x2xf16>, tensor<2xi32>) -> tensor<2x2xf16>
// CHECK-NEXT:     %2 = relay.cast %1 {dtype = "float32"} : (tensor<2x2xf16>) -> tensor<2x2xf32>
// CHECK-NEXT:     return %2 : tensor<2x2xf32>
// CHECK-NEXT:   }
// CHECK-NEXT: }
