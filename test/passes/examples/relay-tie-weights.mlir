// RUN: %opt --pass-pipeline='builtin.module(relay-tie-weights{target="llvm -mcpu=haswell"})' %s | %match
// SHOW: func|relay\.|return

func.func @main(%arg0: tensor<2xi32>, %arg1: tensor<2x64xf32>) -> (tensor<2x64xf32>, tensor<2x1024xf32>) {
  %0 = relay.constant dense<5.000000e-01> : tensor<1024x64xf32>
  %1 = relay.take %0, %arg0 {axis = 0 : i64} : (tensor<1024x64xf32>, tensor<2xi32>) -> tensor<2x64xf32>
  %2 = relay.nn.dense %arg1, %0 : (tensor<2x64xf32>, tensor<1024x64xf32>) -> tensor<2x1024xf32>
  return %1, %2 : tensor<2x64xf32>, tensor<2x1024xf32>
}

// CHECK:        func.func @main(%arg0: tensor<2xi32>, %arg1: tensor<2x64xf32>) -> (tensor<2x64xf32>, tensor<2x1024xf32>) {
// CHECK-NEXT:     %0 = relay.constant dense<5.000000e-01> : tensor<1024x64xf32>
// CHECK-NEXT:     %1 = relay.constant dense_resource<weight_0> : tensor<64x64x16x1xf32>
// CHECK-NEXT:     %2 = relay.transpose %1 {axes = [0, 2, 1, 3]} : (tensor<64x64x16x1xf32>) -> tensor<64x16x64x1xf32>
// CHECK-NEXT:     %3 = relay.reshape %2 {newshape = [1024, 64]} : (tensor<64x16x64x1xf32>) -> tensor<1024x64xf32>
// CHECK-NEXT:     %4 = relay.take %3, %arg0 {axis = 0 : i64} : (tensor<1024x64xf32>, tensor<2xi32>) -> tensor<2x64xf32>
// CHECK-NEXT:     %5 = relay.nn.dense %arg1, %0 : (tensor<2x64xf32>, tensor<1024x64xf32>) -> tensor<2x1024xf32>
// CHECK-NEXT:     return %4, %5 : tensor<2x64xf32>, tensor<2x1024xf32>
