// RUN: %opt --relay-fold-constant %s | FileCheck %s

!t = tensor<4xf32>

// CHECK-LABEL: @dense
// CHECK-NEXT: %[[C:.*]] = relay.constant dense<4.000000e+00>
// CHECK-NEXT: relay.add %arg0, %[[C]]
func.func @dense(%x: !t) -> !t {
  %c = arith.constant dense<2.0> : !t
  %0 = relay.add %c, %c : (!t, !t) -> !t
  %1 = relay.add %x, %0 : (!t, !t) -> !t
  return %1 : !t
}

// CHECK-LABEL: @resource_with_another_use
// CHECK-NEXT: %[[BLOB:.*]] = arith.constant dense_resource<pair>
// CHECK-NEXT: %[[C:.*]] = relay.constant dense<[-1, -2]>
// CHECK-NEXT: return %[[BLOB]], %[[C]]
func.func @resource_with_another_use() -> (tensor<2xi32>, tensor<2xi32>) {
  %c = arith.constant dense_resource<pair> : tensor<2xi32>
  %0 = relay.negative %c : (tensor<2xi32>) -> tensor<2xi32>
  return %c, %0 : tensor<2xi32>, tensor<2xi32>
}

// CHECK-LABEL: @not_for_relay
// CHECK: relay.exp
// CHECK-COUNT-2: relay.annotation.stop_fusion
func.func @not_for_relay() -> (!t, tensor<2xindex>, f32) {
  %sparse = arith.constant sparse<[[1]], [2.0]> : !t
  %indices = arith.constant dense<1> : tensor<2xindex>
  %scalar = arith.constant 1.0 : f32
  %0 = relay.exp %sparse : (!t) -> !t
  %1 = relay.annotation.stop_fusion %indices : (tensor<2xindex>) -> tensor<2xindex>
  %2 = relay.annotation.stop_fusion %scalar : (f32) -> f32
  return %0, %1, %2 : !t, tensor<2xindex>, f32
}

{-# dialect_resources: {builtin: {pair: "0x040000000100000002000000"}} #-}
