// RUN: %opt --pass-pipeline='builtin.module(relay-qnn-canonicalize-ops)' %s | %match

func.func @main(%arg0: tensor<4xi32>) -> tensor<4xi8> {
  %0 = relay.constant dense<0.75> : tensor<f32>
  %1 = relay.constant dense<0> : tensor<i32>
  %2 = relay.constant dense<2.0> : tensor<f32>
  %3 = relay.qnn.requantize %arg0, %0, %1, %2, %1 : (tensor<4xi32>, tensor<f32>, tensor<i32>, tensor<f32>, tensor<i32>) -> tensor<4xi8>
  return %3 : tensor<4xi8>
}

// CHECK:      module {
// CHECK-NEXT:   func.func @main(%arg0: tensor<4xi32>) -> tensor<4xi8> {
// CHECK-NEXT:     %0 = relay.cast %arg0 {dtype = "int64"} : (tensor<4xi32>) -> tensor<4xi64>
// CHECK-NEXT:     %1 = relay.constant dense<1610612736> : tensor<i64>
// CHECK-NEXT:     %2 = relay.multiply %0, %1 : (tensor<4xi64>, tensor<i64>) -> tensor<4xi64>
// CHECK-NEXT:     %3 = relay.constant dense<2147483648> : tensor<i64>
// CHECK-NEXT:     %4 = relay.add %2, %3 : (tensor<4xi64>, tensor<i64>) -> tensor<4xi64>
// CHECK-NEXT:     %5 = relay.constant dense<32> : tensor<i64>
// CHECK-NEXT:     %6 = relay.right_shift %4, %5 : (tensor<4xi64>, tensor<i64>) -> tensor<4xi64>
// CHECK-NEXT:     %7 = relay.clip %6 {a_max = 1.270000e+02 : f64, a_min = -1.280000e+02 : f64} : (tensor<4xi64>) -> tensor<4xi64>
// CHECK-NEXT:     %8 = relay.cast %7 {dtype = "int8"} : (tensor<4xi64>) -> tensor<4xi8>
// CHECK-NEXT:     return %8 : tensor<4xi8>
// CHECK-NEXT:   }
// CHECK-NEXT: }
