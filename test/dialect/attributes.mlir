// RUN: %opt --split-input-file --verify-diagnostics %s | FileCheck %s

// An attribute is one of the op's own, or has a dialect's prefix.

func.func @misspelt(%x: tensor<2x2xf32>) -> tensor<2x2xf32> {
  // expected-error @+2 {{'relay.nn.softmax' op has no attribute 'axes'; it takes axis}}
  // expected-note @+1 {{needs a prefix, as in 'my.axes'}}
  %0 = relay.nn.softmax %x {axes = 0} : (tensor<2x2xf32>) -> tensor<2x2xf32>
  return %0 : tensor<2x2xf32>
}

// -----

func.func @misspelt_and_required(%x: tensor<4xf32>) {
  // expected-error @+2 {{has no attribute 'shape'; it takes allowzero, newshape}}
  // expected-note @+1 {{needs a prefix}}
  %0 = relay.reshape %x {shape = [2, 2]} : (tensor<4xf32>) -> tensor<2x2xf32>
  return
}

// -----

func.func @mark_of_another_op(%x: tensor<4xf32>) {
  // expected-error @+2 {{has no attribute 'reshape_only'; it takes none}}
  // expected-note @+1 {{needs a prefix}}
  %0 = "relay.exp"(%x) {reshape_only} : (tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

// CHECK-LABEL: @prefixed_and_marked
// CHECK: relay.fused %arg0 {origin = 1 : i64, parameter_names = ["v"], reshape_only, shared = 0 : i64}
// CHECK: relay.squeeze %arg1 {axis = [0], my.device = 1 : i64}
func.func @prefixed_and_marked(%x: tensor<1xf32>) {
  %0 = relay.fused %x {origin = 1, parameter_names = ["v"], reshape_only, shared = 0}
      : (tensor<1xf32>) -> tensor<f32> {
  ^bb0(%v: tensor<1xf32>):
    %1 = relay.squeeze %v {axis = [0], my.device = 1} : (tensor<1xf32>) -> tensor<f32>
    relay.yield %1 : tensor<f32>
  }
  return
}
