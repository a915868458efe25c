// RUN: %opt --split-input-file --verify-diagnostics %s

// Ill-typed moves of blocks and windows.

func.func @depth_layout(%a: tensor<4x2x2xf32>) {
  // expected-error @+1 {{does not fit the layout}}
  %0 = relay.nn.depth_to_space %a {block_size = 2} : (tensor<4x2x2xf32>) -> tensor<f32>
  return
}

// -----

func.func @depth_block(%a: tensor<1x6x2x2xf32>) {
  // expected-error @+1 {{a block of 4 does not divide an extent of 6}}
  %0 = relay.nn.depth_to_space %a {block_size = 2} : (tensor<1x6x2x2xf32>) -> tensor<f32>
  return
}

// -----

func.func @depth_mode(%a: tensor<1x4x2x2xf32>) {
  // expected-error @+1 {{mode must be one of}}
  %0 = relay.nn.depth_to_space %a {block_size = 2, mode = "RDC"}
    : (tensor<1x4x2x2xf32>) -> tensor<f32>
  return
}

// -----

func.func @space_layout(%a: tensor<1x4x2x2xf32>) {
  // expected-error @+1 {{layout must be one of}}
  %0 = relay.nn.space_to_depth %a {block_size = 2, layout = "CHWN"}
    : (tensor<1x4x2x2xf32>) -> tensor<f32>
  return
}

// -----

func.func @space_block(%a: tensor<1x4x2x3xf32>) {
  // expected-error @+1 {{a block of 2 does not divide an extent of 3}}
  %0 = relay.nn.space_to_depth %a {block_size = 2} : (tensor<1x4x2x3xf32>) -> tensor<f32>
  return
}

// -----

func.func @paddings(%a: tensor<1x4x4xf32>) {
  // expected-error @+1 {{must be equally long}}
  %0 = relay.nn.space_to_batch_nd %a {block_shape = [2, 2], paddings = [[0, 0]]}
    : (tensor<1x4x4xf32>) -> tensor<f32>
  return
}

// -----

func.func @padded_block(%a: tensor<1x4xf32>) {
  // expected-error @+1 {{does not divide an extent of 5}}
  %0 = relay.nn.space_to_batch_nd %a {block_shape = [2], paddings = [[0, 1]]}
    : (tensor<1x4xf32>) -> tensor<f32>
  return
}

// -----

func.func @negative_crop(%a: tensor<2x4xf32>) {
  // expected-error @+1 {{each pair of crops must be from 0}}
  %0 = relay.nn.batch_to_space_nd %a {block_shape = [2], crops = [[0, -1]]}
    : (tensor<2x4xf32>) -> tensor<f32>
  return
}

// -----

func.func @batch_block(%a: tensor<3x4xf32>) {
  // expected-error @+1 {{does not divide an extent of 3}}
  %0 = relay.nn.batch_to_space_nd %a {block_shape = [2], crops = [[0, 0]]}
    : (tensor<3x4xf32>) -> tensor<f32>
  return
}

// -----

func.func @long_crop(%a: tensor<2x4xf32>) {
  // expected-error @+1 {{cannot crop 9 from an extent of 8}}
  %0 = relay.nn.batch_to_space_nd %a {block_shape = [2], crops = [[4, 5]]}
    : (tensor<2x4xf32>) -> tensor<f32>
  return
}

// -----

func.func @window_rank(%a: tensor<3x4xf32>) {
  // expected-error @+1 {{window_shape must have 2 value(s)}}
  %0 = relay.sliding_window %a {axis = 0, window_shape = [2], strides = [1]}
    : (tensor<3x4xf32>) -> tensor<f32>
  return
}

// -----

func.func @wide_window(%a: tensor<3x4xf32>) {
  // expected-error @+1 {{does not fit}}
  %0 = relay.sliding_window %a {axis = 1, window_shape = [5], strides = [1]}
    : (tensor<3x4xf32>) -> tensor<f32>
  return
}
