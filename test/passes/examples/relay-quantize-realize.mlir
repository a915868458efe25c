// RUN: %opt --pass-pipeline='builtin.module(relay-quantize-realize)' %s | %match

func.func @main(%arg0: tensor<1x2x4x4xf32> {relay.name = "input0"}) -> tensor<1x1x4x4xf32> {
  %0 = relay.constant dense<6.250000e-02> : tensor<f32>
  %1 = relay.constant dense<-1.270000e+02> : tensor<f32>
  %2 = relay.constant dense<1.270000e+02> : tensor<f32>
  %3 = relay.annotation.simulated_quantize %arg0, %0, %1, %2 : (tensor<1x2x4x4xf32>, tensor<f32>, tensor<f32>, tensor<f32>) -> tensor<1x2x4x4xf32>
  %4 = relay.constant dense<[[[[5.000000e-01]], [[-7.500000e-01]]]]> : tensor<1x2x1x1xf32>
  %5 = relay.constant dense<7.812500e-03> : tensor<f32>
  %6 = relay.constant dense<-1.270000e+02> : tensor<f32>
  %7 = relay.constant dense<1.270000e+02> : tensor<f32>
  %8 = relay.annotation.simulated_quantize %4, %5, %6, %7 {kind = 2 : i64} : (tensor<1x2x1x1xf32>, tensor<f32>, tensor<f32>, tensor<f32>) -> tensor<1x2x1x1xf32>
  %9 = relay.nn.conv2d %3, %8 : (tensor<1x2x4x4xf32>, tensor<1x2x1x1xf32>) -> tensor<1x1x4x4xf32>
  return %9 : tensor<1x1x4x4xf32>
}

// CHECK:      module {
// CHECK-NEXT:   func.func @main(%arg0: tensor<1x2x4x4xf32> {relay.name = "input0"}) -> tensor<1x1x4x4xf32> {
// CHECK-NEXT:     %0 = relay.constant dense<1.600000e+01> : tensor<f32>
// CHECK-NEXT:     %1 = relay.multiply %arg0, %0 : (tensor<1x2x4x4xf32>, tensor<f32>) -> tensor<1x2x4x4xf32>
// CHECK-NEXT:     %2 = relay.round %1 : (tensor<1x2x4x4xf32>) -> tensor<1x2x4x4xf32>
// CHECK-NEXT:     %3 = relay.clip %2 {a_max = 1.270000e+02 : f64, a_min = -1.270000e+02 : f64} : (tensor<1x2x4x4xf32>) -> tensor<1x2x4x4xf32>
// CHECK-NEXT:     %4 = relay.cast %3 {dtype = "int8"} : (tensor<1x2x4x4xf32>) -> tensor<1x2x4x4xi8>
// CHECK-NEXT{LITERAL}:     %5 = relay.constant dense<[[[[5.000000e-01]], [[-7.500000e-01]]]]> : tensor<1x2x1x1xf32>
// CHECK-NEXT:     %6 = relay.constant dense<1.280000e+02> : tensor<f32>
// CHECK-NEXT:     %7 = relay.multiply %5, %6 : (tensor<1x2x1x1xf32>, tensor<f32>) -> tensor<1x2x1x1xf32>
// CHECK-NEXT:     %8 = relay.round %7 : (tensor<1x2x1x1xf32>) -> tensor<1x2x1x1xf32>
// CHECK-NEXT:     %9 = relay.clip %8 {a_max = 1.270000e+02 : f64, a_min = -1.270000e+02 : f64} : (tensor<1x2x1x1xf32>) -> tensor<1x2x1x1xf32>
// CHECK-NEXT:     %10 = relay.cast %9 {dtype = "int8"} : (tensor<1x2x1x1xf32>) -> tensor<1x2x1x1xi8>
// CHECK-NEXT:     %11 = relay.nn.conv2d %4, %10 {out_dtype = "int32"} : (tensor<1x2x4x4xi8>, tensor<1x2x1x1xi8>) -> tensor<1x1x4x4xi32>
// CHECK-NEXT:     %12 = relay.cast %11 {dtype = "float32"} : (tensor<1x1x4x4xi32>) -> tensor<1x1x4x4xf32>
// CHECK-NEXT:     %13 = relay.constant dense<4.8828125E-4> : tensor<f32>
// CHECK-NEXT:     %14 = relay.multiply %12, %13 : (tensor<1x1x4x4xf32>, tensor<f32>) -> tensor<1x1x4x4xf32>
// CHECK-NEXT:     return %14 : tensor<1x1x4x4xf32>
// CHECK-NEXT:   }
// CHECK-NEXT: }
