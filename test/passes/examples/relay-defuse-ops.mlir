// RUN: %opt --pass-pipeline='builtin.module(relay-defuse-ops)' %s | %match

func.func @main(%arg0: tensor<8xf32>, %arg1: tensor<8xf32>) -> tensor<8xf32> {
  %0 = relay.fused %arg0, %arg1 : (tensor<8xf32>, tensor<8xf32>) -> tensor<8xf32> {
  ^bb0(%arg2: tensor<8xf32>, %arg3: tensor<8xf32>):
    %1 = relay.add %arg2, %arg3 : (tensor<8xf32>, tensor<8xf32>) -> tensor<8xf32>
    %2 = relay.exp %1 : (tensor<8xf32>) -> tensor<8xf32>
    relay.yield %2 : tensor<8xf32>
  }
  return %0 : tensor<8xf32>
}

// CHECK:      module {
// CHECK-NEXT:   func.func @main(%arg0: tensor<8xf32>, %arg1: tensor<8xf32>) -> tensor<8xf32> {
// CHECK-NEXT:     %0 = relay.add %arg0, %arg1 : (tensor<8xf32>, tensor<8xf32>) -> tensor<8xf32>
// CHECK-NEXT:     %1 = relay.exp %0 : (tensor<8xf32>) -> tensor<8xf32>
// CHECK-NEXT:     return %1 : tensor<8xf32>
// CHECK-NEXT:   }
// CHECK-NEXT: }
