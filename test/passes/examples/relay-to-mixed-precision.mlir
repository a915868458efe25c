// RUN: %opt --pass-pipeline='builtin.module(relay-to-mixed-precision)' %s | %match

func.func @main(%arg0: tensor<2x4xf32>, %arg1: tensor<4x4xf32>) -> tensor<2x4xf32> {
  %0 = relay.nn.dense %arg0, %arg1 : (tensor<2x4xf32>, tensor<4x4xf32>) -> tensor<2x4xf32>
  %1 = relay.nn.relu %0 : (tensor<2x4xf32>) -> tensor<2x4xf32>
  return %1 : tensor<2x4xf32>
}

// CHECK:      module {
// CHECK-NEXT:   func.func @main(%arg0: tensor<2x4xf32>, %arg1: tensor<4x4xf32>) -> tensor<2x4xf32> {
// CHECK-NEXT:     %0 = relay.cast %arg0 {dtype = "float16"} : (tensor<2x4xf32>) -> tensor<2x4xf16>
// CHECK-NEXT:     %1 = relay.cast %arg1 {dtype = "float16"} : (tensor<4x4xf32>) -> tensor<4x4xf16>
// CHECK-NEXT:     %2 = relay.nn.dense %0, %1 : (tensor<2x4xf16>, tensor<4x4xf16>) -> tensor<2x4xf16>
// CHECK-NEXT:     %3 = relay.nn.relu %2 : (tensor<2x4xf16>) -> tensor<2x4xf16>
// CHECK-NEXT:     %4 = relay.cast %3 {dtype = "float32"} : (tensor<2x4xf16>) -> tensor<2x4xf32>
// CHECK-NEXT:     return %4 : tensor<2x4xf32>
// CHECK-NEXT:   }
// CHECK-NEXT: }
