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

// -----

func.func @open_rank(%a: tensor<?xi32>) {
  // expected-error @+1 {{shape must be a vector of a known length}}
  %0 = relay.dyn.zeros %a {dtype = "float32"} : (tensor<?xi32>) -> tensor<f32>
  return
}

// -----

func.func @open_entries(%a: tensor<2xi32>, %b: tensor<?xi32>) {
  // expected-error @+1 {{newshape must be a vector of a known length}}
  %0 = relay.dyn.resolve_shape %a, %b : (tensor<2xi32>, tensor<?xi32>) -> tensor<f32>
  return
}

// -----

func.func @pad_widths(%a: tensor<3x4xf32>, %b: tensor<1x2xi32>, %c: tensor<f32>) {
  // expected-error @+1 {{needs pad_width of shape [2, 2]}}
  %0 = relay.dyn.nn.pad %a, %b, %c : (tensor<3x4xf32>, tensor<1x2xi32>, tensor<f32>) -> tensor<f32>
  return
}

// -----

func.func @slice_bounds(%a: tensor<3xf32>, %b: tensor<2xi32>, %c: tensor<1xi32>, %d: tensor<1xi32>) {
  // expected-error @+1 {{a bound has 2 entries for 1 axes}}
  %0 = relay.dyn.strided_slice %a, %b, %c, %d
    : (tensor<3xf32>, tensor<2xi32>, tensor<1xi32>, tensor<1xi32>) -> tensor<f32>
  return
}

// -----

func.func @squeezed_axes(%a: tensor<1xf32>, %b: tensor<2xi32>) {
  // expected-error @+1 {{cannot drop 2 of 1 axes}}
  %0 = relay.dyn.squeeze %a, %b : (tensor<1xf32>, tensor<2xi32>) -> tensor<f32>
  return
}
