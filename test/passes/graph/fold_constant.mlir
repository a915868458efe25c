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

// -----

// CHECK-LABEL: @constant_condition
// CHECK-NEXT: %[[R:.*]] = relay.tanh %arg0
// CHECK-NEXT: return %[[R]]
func.func @constant_condition(%x: tensor<2xf32>) -> tensor<2xf32> {
  %true = relay.constant dense<true> : tensor<i1>
  %c = relay.logical_not %true : (tensor<i1>) -> tensor<i1>
  %0 = relay.if %c : (tensor<i1>) -> tensor<2xf32> {
    relay.yield %x : tensor<2xf32>
  } else {
    %1 = relay.tanh %x : (tensor<2xf32>) -> tensor<2xf32>
    relay.yield %1 : tensor<2xf32>
  }
  return %0 : tensor<2xf32>
}

// -----

// CHECK-LABEL: @lets
// CHECK-NEXT: %[[C:.*]] = relay.constant dense<-3.0
// CHECK-NEXT: %[[SUM:.*]] = relay.add %arg0, %[[C]]
// CHECK-NEXT: %[[B:.*]] = relay.var %[[SUM]] {name_hint = "b"}
// CHECK-NEXT: %[[LET:.*]] = relay.let %[[B]], %[[B]]
// CHECK-NEXT: return %[[LET]]
func.func @lets(%x: tensor<f32>) -> tensor<f32> {
  %c = relay.constant dense<3.0> : tensor<f32>
  %a = relay.var %c {name_hint = "a"} : (tensor<f32>) -> tensor<f32>
  %0 = relay.negative %a : (tensor<f32>) -> tensor<f32>
  %1 = relay.add %x, %0 : (tensor<f32>, tensor<f32>) -> tensor<f32>
  %b = relay.var %1 {name_hint = "b"} : (tensor<f32>) -> tensor<f32>
  %2 = relay.let %b, %b : (tensor<f32>, tensor<f32>) -> tensor<f32>
  %3 = relay.let %a, %2 : (tensor<f32>, tensor<f32>) -> tensor<f32>
  return %3 : tensor<f32>
}

// -----

// CHECK-LABEL: @only_static_shapes
// CHECK-NEXT: relay.constant dense<[2, 3]>
// CHECK-NEXT: relay.shape_of %arg1
func.func @only_static_shapes(%x: tensor<2x3xf32>, %y: tensor<?x3xf32>) -> (tensor<2xi32>, tensor<2xi32>) {
  %0 = relay.shape_of %x : (tensor<2x3xf32>) -> tensor<2xi32>
  %1 = relay.shape_of %y : (tensor<?x3xf32>) -> tensor<2xi32>
  return %0, %1 : tensor<2xi32>, tensor<2xi32>
}

// -----

// CHECK-LABEL: @not_folded
// CHECK: relay.zeros
// CHECK: relay.nn.dropout
// CHECK: relay.fused
// CHECK: relay.exp
func.func @not_folded() -> (tensor<f32>, tuple<tensor<f32>, tensor<f32>>, tensor<f32>) {
  %c = relay.constant dense<3.0> : tensor<f32>
  %0 = relay.zeros {shape = [], dtype = "float32"} : () -> tensor<f32>
  %1 = relay.nn.dropout %c : (tensor<f32>) -> tuple<tensor<f32>, tensor<f32>>
  %2 = relay.fused : () -> tensor<f32> {
    %inner = relay.constant dense<3.0> : tensor<f32>
    %3 = relay.exp %inner : (tensor<f32>) -> tensor<f32>
    relay.yield %3 : tensor<f32>
  }
  return %0, %1, %2 : tensor<f32>, tuple<tensor<f32>, tensor<f32>>, tensor<f32>
}
