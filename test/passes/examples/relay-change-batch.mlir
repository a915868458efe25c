// RUN: %opt --pass-pipeline='builtin.module(relay-change-batch{data=x:0 batch-size=8})' %s | %match

func.func @main(%arg0: tensor<1x4xf32> {relay.name = "x"}, %arg1: tensor<3x4xf32> {relay.name = "w"}) -> tensor<1x3xf32> {
  %0 = relay.nn.dense %arg0, %arg1 : (tensor<1x4xf32>, tensor<3x4xf32>) -> tensor<1x3xf32>
  return %0 : tensor<1x3xf32>
}

// CHECK:      module {
// CHECK-NEXT:   func.func @main(%arg0: tensor<8x4xf32> {relay.name = "x"}, %arg1: tensor<3x4xf32> {relay.name = "w"}) -> tensor<8x3xf32> {
// CHECK-NEXT:     %0 = relay.nn.dense %arg0, %arg1 : (tensor<8x4xf32>, tensor<3x4xf32>) -> tensor<8x3xf32>
// CHECK-NEXT:     return %0 : tensor<8x3xf32>
// CHECK-NEXT:   }
// CHECK-NEXT: }
