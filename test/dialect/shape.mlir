// RUN: %opt --split-input-file --verify-diagnostics %s

// Ill-typed reshapes and transposes.

func.func @two_open_extents(%a: tensor<2x3xf32>) {
  // expected-error @+1 {{cannot reshape [2, 3] to [-1, -1]}}
  %0 = relay.reshape %a {newshape = [-1, -1]} : (tensor<2x3xf32>) -> tensor<f32>
  return
}

// -----

func.func @past_the_end(%a: tensor<6xf32>) {
  // expected-error @+1 {{cannot reshape [6] to [-3]}}
  %0 = relay.reshape %a {newshape = [-3]} : (tensor<6xf32>) -> tensor<f32>
  return
}

// -----

func.func @unfinished_split(%a: tensor<6xf32>) {
  // expected-error @+1 {{cannot reshape}}
  %0 = relay.reshape %a {newshape = [-4, 2]} : (tensor<6xf32>) -> tensor<f32>
  return
}

// -----

func.func @other_size(%a: tensor<2x3xf32>) {
  // expected-error @+1 {{cannot reshape}}
  %0 = relay.reshape %a {newshape = [4, -1]} : (tensor<2x3xf32>) -> tensor<f32>
  return
}

// -----

func.func @overflow(%a: tensor<2x3xf32>) {
  // expected-error @+1 {{cannot reshape}}
  %0 = relay.reshape %a {newshape = [4294967296, 4294967296]} : (tensor<2x3xf32>) -> tensor<f32>
  return
}

// -----

func.func @like_other_size(%a: tensor<2x3xf32>, %b: tensor<7xf32>) {
  // expected-error @+1 {{cannot reshape [2, 3] to [7]}}
  %0 = relay.reshape_like %a, %b : (tensor<2x3xf32>, tensor<7xf32>) -> tensor<f32>
  return
}

// -----

func.func @flatten_scalar(%a: tensor<f32>) {
  // expected-error @+1 {{needs at least one axis}}
  %0 = relay.nn.batch_flatten %a : (tensor<f32>) -> tensor<f32>
  return
}

// -----

func.func @squeeze_extent(%a: tensor<2x1xf32>) {
  // expected-error @+1 {{cannot drop axis 0, whose extent is 2}}
  %0 = relay.squeeze %a {axis = [0]} : (tensor<2x1xf32>) -> tensor<f32>
  return
}

// -----

func.func @squeeze_dynamic(%a: tensor<?x1xf32>) {
  // expected-error @+1 {{needs an axis to squeeze the dynamic shape [?, 1]}}
  %0 = relay.squeeze %a : (tensor<?x1xf32>) -> tensor<f32>
  return
}

// -----

func.func @expand_axis(%a: tensor<3xf32>) {
  // expected-error @+1 {{axis -3 is out of range}}
  %0 = relay.expand_dims %a {axis = -3} : (tensor<3xf32>) -> tensor<f32>
  return
}

// -----

func.func @expand_count(%a: tensor<3xf32>) {
  // expected-error @+1 {{num_newaxis must be between 0 and 64, but is -1}}
  %0 = relay.expand_dims %a {axis = 0, num_newaxis = -1} : (tensor<3xf32>) -> tensor<f32>
  return
}

// -----

func.func @transpose_twice(%a: tensor<2x3xf32>) {
  // expected-error @+1 {{names axis 0 twice}}
  %0 = relay.transpose %a {axes = [0, -2]} : (tensor<2x3xf32>) -> tensor<f32>
  return
}

// -----

func.func @transpose_too_few(%a: tensor<2x3xf32>) {
  // expected-error @+1 {{has 0 axes for rank 2}}
  %0 = relay.transpose %a {axes = []} : (tensor<2x3xf32>) -> tensor<f32>
  return
}

// -----

func.func @reverse_scalar(%a: tensor<f32>) {
  // expected-error @+1 {{axis 0 is out of range for rank 0}}
  %0 = relay.reverse %a {axis = 0} : (tensor<f32>) -> tensor<f32>
  return
}

// -----

func.func @other_axes(%a: tensor<2x3xf32>) {
  // expected-error @+1 {{must name each of the axes NC once}}
  %0 = relay.layout_transform %a {src_layout = "NC", dst_layout = "NH"}
    : (tensor<2x3xf32>) -> tensor<f32>
  return
}

// -----

func.func @other_rank(%a: tensor<2x3xf32>) {
  // expected-error @+1 {{does not fit the layout "NCW"}}
  %0 = relay.layout_transform %a {src_layout = "NCW", dst_layout = "NWC"}
    : (tensor<2x3xf32>) -> tensor<f32>
  return
}

// -----

func.func @uneven_block(%a: tensor<2x3xf32>) {
  // expected-error @+1 {{does not divide an extent of 3}}
  %0 = relay.layout_transform %a {src_layout = "NC", dst_layout = "NC2c"}
    : (tensor<2x3xf32>) -> tensor<f32>
  return
}

// -----

func.func @reverse_reshape(%a: tensor<2x3xf32>) {
  // expected-error @+1 {{cannot reshape [2, 3] to [4, 0]}}
  %0 = relay.contrib_reverse_reshape %a {newshape = [4, 0]} : (tensor<2x3xf32>) -> tensor<f32>
  return
}
