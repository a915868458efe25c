// RUN: %opt --pass-pipeline='builtin.module(relay-fold-constant,relay-cse)' %s | FileCheck %s

// CHECK: %[[C:.*]] = relay.constant dense<[2.000000e+00, 4.000000e+00]>
// CHECK-NEXT: %[[Y:.*]] = relay.multiply %arg0, %[[C]]
// CHECK-NEXT: relay.add %[[Y]], %[[Y]]
func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
  %c = relay.constant dense<[1.0, 2.0]> : tensor<2xf32>
  %twice = relay.add %c, %c : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  %a = relay.multiply %x, %twice : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  %b = relay.multiply %x, %twice : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  %y = relay.add %a, %b : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  return %y : tensor<2xf32>
}
