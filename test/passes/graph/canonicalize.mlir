// RUN: %opt --pass-pipeline='builtin.module(relay-canonicalize-ops,relay-canonicalize-cast)' %s | FileCheck %s

!wide = tensor<2x3xf32>

// CHECK-LABEL: @bias_add
// CHECK-NEXT: %[[B:.*]] = relay.expand_dims %arg1 {axis = 1 : i64}
// CHECK-NEXT: %[[SUM:.*]] = relay.add %arg0, %[[B]]
// CHECK-NEXT: relay.nn.prelu %[[SUM]], %arg1
func.func @bias_add(%x: !wide, %b: tensor<2xf32>) -> !wide {
  %0 = relay.nn.bias_add %x, %b {axis = 0} : (!wide, tensor<2xf32>) -> !wide
  %1 = relay.nn.prelu %0, %b {axis = 0} : (!wide, tensor<2xf32>) -> !wide
  return %1 : !wide
}

// CHECK-LABEL: @widening
// CHECK-NEXT: %[[FIRST:.*]] = relay.cast %arg0
// CHECK-NEXT: relay.exp %[[FIRST]]
// CHECK-NEXT: %[[COPY:.*]] = relay.cast %arg0
// CHECK-NEXT: relay.tanh %[[COPY]]
// CHECK-NEXT: relay.nn.softmax %[[FIRST]]
func.func @widening(%x: tensor<2x3xi8>) -> (!wide, !wide, !wide) {
  %0 = relay.cast %x {dtype = "float32"} : (tensor<2x3xi8>) -> !wide
  %1 = relay.exp %0 : (!wide) -> !wide
  %2 = relay.tanh %0 : (!wide) -> !wide
  %3 = relay.nn.softmax %0 : (!wide) -> !wide
  return %1, %2, %3 : !wide, !wide, !wide
}

// CHECK-LABEL: @narrowing
// CHECK: relay.cast
// CHECK-NOT: relay.cast
func.func @narrowing(%x: tensor<2x3xf64>) -> (!wide, !wide) {
  %0 = relay.cast %x {dtype = "float32"} : (tensor<2x3xf64>) -> !wide
  %1 = relay.exp %0 : (!wide) -> !wide
  %2 = relay.tanh %0 : (!wide) -> !wide
  return %1, %2 : !wide, !wide
}
