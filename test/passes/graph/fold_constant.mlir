// RUN: %opt --split-input-file --pass-pipeline='builtin.module(relay-fold-constant)' %s | FileCheck %s
// RUN: %opt --split-input-file --pass-pipeline='builtin.module(func.func(relay-fold-constant))' %s | FileCheck %s

// CHECK-LABEL: @chain
// CHECK-NEXT: %[[C:.*]] = relay.constant dense<[-2.000000e+00, -6.000000e+00]>
// CHECK-NEXT: relay.add %arg0, %[[C]]
func.func @chain(%x: tensor<2xf32>) -> tensor<2xf32> {
  %c = relay.constant dense<[1.0, 3.0]> : tensor<2xf32>
  %0 = relay.add %c, %c : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  %1 = relay.negative %0 : (tensor<2xf32>) -> tensor<2xf32>
  %2 = relay.add %x, %1 : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  return %2 : tensor<2xf32>
}

// -----

// CHECK-LABEL: @no_reassociation
// CHECK-COUNT-2: relay.add
func.func @no_reassociation(%x: tensor<2xf32>) -> tensor<2xf32> {
  %c = relay.constant dense<[1.0, 3.0]> : tensor<2xf32>
  %0 = relay.add %x, %c : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  %1 = relay.add %0, %c : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  return %1 : tensor<2xf32>
}
