// RUN: %opt --pass-pipeline='builtin.module(relay-merge-groups{target="llvm -mcpu=haswell"})' %s | %match

func.func @main(%arg0: tensor<2x4xf32>, %arg1: tensor<4x4xf32>) -> tensor<8xf32> {
  %0 = relay.fused %arg0, %arg1 : (tensor<2x4xf32>, tensor<4x4xf32>) -> tensor<2x4xf32> {
  ^bb0(%arg2: tensor<2x4xf32>, %arg3: tensor<4x4xf32>):
    %2 = relay.nn.dense %arg2, %arg3 : (tensor<2x4xf32>, tensor<4x4xf32>) -> tensor<2x4xf32>
    relay.yield %2 : tensor<2x4xf32>
  }
  %1 = relay.fused %0 : (tensor<2x4xf32>) -> tensor<8xf32> {
  ^bb0(%arg2: tensor<2x4xf32>):
    %2 = relay.reshape %arg2 {newshape = [8]} : (tensor<2x4xf32>) -> tensor<8xf32>
    %3 = relay.nn.relu %2 : (tensor<8xf32>) -> tensor<8xf32>
    relay.yield %3 : tensor<8xf32>
  }
  return %1 : tensor<8xf32>
}

// CHECK:      module {
// CHECK-NEXT:   func.func @main(%arg0: tensor<2x4xf32>, %arg1: tensor<4x4xf32>) -> tensor<8xf32> {
// CHECK-NEXT:     %0 = relay.fused %arg0, %arg1 : (tensor<2x4xf32>, tensor<4x4xf32>) -> tensor<8xf32> {
// CHECK-NEXT:     ^bb0(%arg2: tensor<2x4xf32>, %arg3: tensor<4x4xf32>):
// CHECK-NEXT:       %1 = relay.nn.dense %arg2, %arg3 : (tensor<2x4xf32>, tensor<4x4xf32>) -> tensor<2x4xf32>
// CHECK-NEXT:       %2 = relay.reshape %1 {newshape = [8]} : (tensor<2x4xf32>) -> tensor<8xf32>
// CHECK-NEXT:       %3 = relay.nn.relu %2 : (tensor<8xf32>) -> tensor<8xf32>
// CHECK-NEXT:       relay.yield %3 : tensor<8xf32>
// CHECK-NEXT:     }
// CHECK-NEXT:     return %0 : tensor<8xf32>
// CHECK-NEXT:   }
// CHECK-NEXT: }
