// RUN: %opt --split-input-file --verify-diagnostics %s

// Ill-typed ops whose result's size depends on data.

func.func @vector_bound(%a: tensor<f32>, %b: tensor<1xf32>, %c: tensor<f32>) {
  // expected-error @+1 {{must be a scalar}}
  %0 = relay.arange %a, %b, %c : (tensor<f32>, tensor<1xf32>, tensor<f32>) -> tensor<f32>
  return
}

// -----

func.func @mixed_bounds(%a: tensor<f32>, %b: tensor<f32>, %c: tensor<i32>) {
  // expected-error @+1 {{one element type}}
  %0 = relay.arange %a, %b, %c : (tensor<f32>, tensor<f32>, tensor<i32>) -> tensor<f32>
  return
}

// -----

func.func @shape_length(%a: tensor<6xf32>, %b: tensor<3xi64>) {
  // expected-error @+1 {{needs a shape operand of shape [2], but has [3]}}
  %0 = relay.dyn.reshape %a, %b {extents = [-1, -1]} : (tensor<6xf32>, tensor<3xi64>) -> tensor<f32>
  return
}

// -----

func.func @negative_extent(%a: tensor<1xf32>, %b: tensor<1xi64>) {
  // expected-error @+1 {{extents must be from -1}}
  %0 = relay.dyn.broadcast_to %a, %b {extents = [-2]}
    : (tensor<1xf32>, tensor<1xi64>) -> tensor<f32>
  return
}
