// RUN: %opt --pass-pipeline='builtin.module(relay-fuse)' %s | %match

func.func @main(%arg0: tensor<2x4xf32>, %arg1: tensor<4x4xf32>) -> tensor<2x4xf32> {
  %0 = relay.nn.dense %arg0, %arg1 : (tensor<2x4xf32>, tensor<4x4xf32>) -> tensor<2x4xf32>
  %1 = relay.nn.relu %0 : (tensor<2x4xf32>) -> tensor<2x4xf32>
  return %1 : tensor<2x4xf32>
}

// CHECK:      module {
// CHECK-NEXT:   func.func @main(%arg0: tensor<2x4xf32>, %arg1: tensor<4x4xf32>) -> tensor<2x4xf32> {
// CHECK-NEXT:     %0 = relay.fused %arg0, %arg1 : (tensor<2x4xf32>, tensor<4x4xf32>) -> tensor<2x4xf32> {
// CHECK-NEXT:     ^bb0(%arg2: tensor<2x4xf32>, %arg3: tensor<4x4xf32>):
// CHECK-NEXT:       %1 = relay.nn.dense %arg2, %arg3 : (tensor<2x4xf32>, tensor<4x4xf32>) -> tensor<2x4xf32>
// CHECK-NEXT:       %2 = relay.nn.relu %1 : (tensor<2x4xf32>) -> tensor<2x4xf32>
// CHECK-NEXT:       relay.yield %2 : tensor<2x4xf32>
// CHECK-NEXT:     }
// CHECK-NEXT:     return %0 : tensor<2x4xf32>
// CHECK-NEXT:   }
// CHECK-NEXT: }
