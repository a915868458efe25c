// RUN: %opt --split-input-file --verify-diagnostics %s

// Ill-typed reductions.

func.func @axis_twice(%a: tensor<2x3xf32>) {
  // expected-error @+1 {{names axis 1 twice}}
  %0 = relay.sum %a {axis = [1, -1]} : (tensor<2x3xf32>) -> tensor<f32>
  return
}

// -----

func.func @axis_out_of_range(%a: tensor<2x3xf32>) {
  // expected-error @+1 {{axis 2 is out of range for rank 2}}
  %0 = relay.max %a {axis = [2], exclude = true} : (tensor<2x3xf32>) -> tensor<f32>
  return
}

// -----

func.func @any_of_floats(%a: tensor<2x3xf32>) {
  // expected-error @+1 {{must be ranked tensor of bools}}
  %0 = relay.any %a : (tensor<2x3xf32>) -> tensor<f32>
  return
}

// -----

func.func @nothing_to_search(%a: tensor<2x0xf32>) {
  // expected-error @+1 {{cannot search 0 elements}}
  %0 = relay.argmax %a {axis = [1]} : (tensor<2x0xf32>) -> tensor<f32>
  return
}

// -----

func.func @too_much_to_search(%a: tensor<65536x65536xf32>) {
  // expected-error @+1 {{cannot search 4294967296 elements}}
  %0 = relay.argmin %a : (tensor<65536x65536xf32>) -> tensor<f32>
  return
}

// -----

func.func @mean_dtype(%a: tensor<2x3xf32>, %b: tensor<1x1xf64>) {
  // expected-error @+1 {{one element type}}
  %0 = relay.variance %a, %b : (tensor<2x3xf32>, tensor<1x1xf64>) -> tensor<f32>
  return
}

// -----

func.func @mean_shape(%a: tensor<2x3xf32>, %b: tensor<2xf32>) {
  // expected-error @+1 {{needs a mean of shape [2, 1], but has [2]}}
  %0 = relay.variance %a, %b {axis = [1]} : (tensor<2x3xf32>, tensor<2xf32>) -> tensor<f32>
  return
}

// -----

func.func @collapse_extent(%a: tensor<2x3xf32>) {
  // expected-error @+1 {{needs [2] to broadcast to [2, 3]}}
  %0 = relay.collapse_sum_to %a {shape = [2]} : (tensor<2x3xf32>) -> tensor<f32>
  return
}

// -----

func.func @collapse_negative(%a: tensor<2x3xf32>) {
  // expected-error @+1 {{has a negative extent}}
  %0 = relay.collapse_sum_to %a {shape = [-1]} : (tensor<2x3xf32>) -> tensor<f32>
  return
}

// -----

func.func @collapse_rank(%a: tensor<3xf32>, %b: tensor<1x3xf32>) {
  // expected-error @+1 {{needs [1, 3] to broadcast to [3]}}
  %0 = relay.collapse_sum_like %a, %b : (tensor<3xf32>, tensor<1x3xf32>) -> tensor<f32>
  return
}

// -----

func.func @loss_targets(%a: tensor<3x4xf32>, %b: tensor<4xi32>, %c: tensor<4xf32>) {
  // expected-error @+1 {{needs targets of shape [3]}}
  %0 = relay.nn.nll_loss %a, %b, %c : (tensor<3x4xf32>, tensor<4xi32>, tensor<4xf32>) -> tensor<f32>
  return
}

// -----

func.func @loss_weights(%a: tensor<3x4xf32>, %b: tensor<3xi32>, %c: tensor<3xf32>) {
  // expected-error @+1 {{needs weights of shape [4]}}
  %0 = relay.nn.nll_loss %a, %b, %c : (tensor<3x4xf32>, tensor<3xi32>, tensor<3xf32>) -> tensor<f32>
  return
}

// -----

func.func @loss_reduction(%a: tensor<3x4xf32>, %b: tensor<3xi32>, %c: tensor<4xf32>) {
  // expected-error @+1 {{reduction must be one of}}
  %0 = relay.nn.nll_loss %a, %b, %c {reduction = "max"}
    : (tensor<3x4xf32>, tensor<3xi32>, tensor<4xf32>) -> tensor<f32>
  return
}
