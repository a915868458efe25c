// RUN: %opt --pass-pipeline='builtin.module(relay-store-integers{target="llvm -mcpu=haswell"})' %s | %match

func.func @main(%arg0: tensor<4x2xi8>) -> tensor<4x2xf32> {
  %0 = relay.cast %arg0 {dtype = "int16"} : (tensor<4x2xi8>) -> tensor<4x2xi16>
  %1 = relay.constant dense<[[1, 2], [3, 4]]> : tensor<2x2xi16>
  %2 = relay.nn.dense %0, %1 {out_dtype = "int32"} : (tensor<4x2xi16>, tensor<2x2xi16>) -> tensor<4x2xi32>
  %3 = relay.cast %2 {dtype = "float32"} : (tensor<4x2xi32>) -> tensor<4x2xf32>
  %4 = relay.constant dense<1.250000e-01> : tensor<f32>
  %5 = relay.multiply %3, %4 : (tensor<4x2xf32>, tensor<f32>) -> tensor<4x2xf32>
  return %5 : tensor<4x2xf32>
}

// CHECK:      module {
// CHECK-NEXT:   func.func @main(%arg0: tensor<4x2xi8>) -> tensor<4x2xf32> {
// CHECK-NEXT:     %0 = relay.cast %arg0 {dtype = "int16"} : (tensor<4x2xi8>) -> tensor<4x2xi16>
// CHECK-NEXT{LITERAL}:     %1 = relay.constant dense<[[1, 2], [3, 4]]> : tensor<2x2xi8>
// CHECK-NEXT:     %2 = relay.nn.dense %0, %1 {out_dtype = "int32"} : (tensor<4x2xi16>, tensor<2x2xi8>) -> tensor<4x2xi32>
// CHECK-NEXT:     %3 = relay.cast %2 {dtype = "float32"} : (tensor<4x2xi32>) -> tensor<4x2xf32>
// CHECK-NEXT:     %4 = relay.constant dense<1.250000e-01> : tensor<f32>
// CHECK-NEXT:     %5 = relay.multiply %3, %4 : (tensor<4x2xf32>, tensor<f32>) -> tensor<4x2xf32>
// CHECK-NEXT:     return %5 : tensor<4x2xf32>
// CHECK-NEXT:   }
// CHECK-NEXT: }
