// RUN: %opt --split-input-file --verify-diagnostics %s

// Ill-typed repeats, broadcasts, pads and upsamplings.

func.func @repeat_axis(%a: tensor<3xf32>) {
  // expected-error @+1 {{axis 1 is out of range for rank 1}}
  %0 = relay.repeat %a {repeats = 2, axis = 1} : (tensor<3xf32>) -> tensor<f32>
  return
}

// -----

func.func @repeat_negative(%a: tensor<3xf32>) {
  // expected-error @+1 {{repeats must be from 0}}
  %0 = relay.repeat %a {repeats = -1, axis = 0} : (tensor<3xf32>) -> tensor<f32>
  return
}

// -----

func.func @tile_negative(%a: tensor<3xf32>) {
  // expected-error @+1 {{reps must be from 0}}
  %0 = relay.tile %a {reps = [2, -1]} : (tensor<3xf32>) -> tensor<f32>
  return
}

// -----

func.func @broadcast_negative(%a: tensor<1xf32>) {
  // expected-error @+1 {{has a negative extent}}
  %0 = relay.broadcast_to %a {shape = [-1]} : (tensor<1xf32>) -> tensor<f32>
  return
}

// -----

func.func @broadcast_shrinks(%a: tensor<3xf32>) {
  // expected-error @+1 {{needs [3] to broadcast to [1]}}
  %0 = relay.broadcast_to %a {shape = [1]} : (tensor<3xf32>) -> tensor<f32>
  return
}

// -----

func.func @broadcast_rank(%a: tensor<1x3xf32>, %b: tensor<3xf32>) {
  // expected-error @+1 {{needs [1, 3] to broadcast to [3]}}
  %0 = relay.broadcast_to_like %a, %b : (tensor<1x3xf32>, tensor<3xf32>) -> tensor<f32>
  return
}

// -----

func.func @too_few_pairs(%a: tensor<2x3xf32>, %b: tensor<f32>) {
  // expected-error @+1 {{pad_width has 1 pair(s) for rank 2}}
  %0 = relay.nn.pad %a, %b {pad_width = [[1, 1]]} : (tensor<2x3xf32>, tensor<f32>) -> tensor<f32>
  return
}

// -----

func.func @not_a_pair(%a: tensor<3xf32>, %b: tensor<f32>) {
  // expected-error @+1 {{each pair of pad_width must have 2 value(s)}}
  %0 = relay.nn.pad %a, %b {pad_width = [[1]]} : (tensor<3xf32>, tensor<f32>) -> tensor<f32>
  return
}

// -----

func.func @not_nested(%a: tensor<3xf32>, %b: tensor<f32>) {
  // expected-error @+1 {{failed to satisfy constraint}}
  %0 = relay.nn.pad %a, %b {pad_width = [1, 1]} : (tensor<3xf32>, tensor<f32>) -> tensor<f32>
  return
}

// -----

func.func @cropped_away(%a: tensor<3xf32>, %b: tensor<f32>) {
  // expected-error @+1 {{cannot crop 4 from an extent of 3}}
  %0 = relay.nn.pad %a, %b {pad_width = [[-4, 9]]} : (tensor<3xf32>, tensor<f32>) -> tensor<f32>
  return
}

// -----

func.func @vector_value(%a: tensor<3xf32>, %b: tensor<2xf32>) {
  // expected-error @+1 {{pad_value must be a scalar}}
  %0 = relay.nn.pad %a, %b {pad_width = [[1, 1]]} : (tensor<3xf32>, tensor<2xf32>) -> tensor<f32>
  return
}

// -----

func.func @unknown_mode(%a: tensor<3xf32>, %b: tensor<f32>) {
  // expected-error @+1 {{pad_mode must be one of constant, edge, reflect, wrap}}
  %0 = relay.nn.pad %a, %b {pad_width = [[1, 1]], pad_mode = "mirror"}
    : (tensor<3xf32>, tensor<f32>) -> tensor<f32>
  return
}

// -----

func.func @no_edge(%a: tensor<0xf32>, %b: tensor<f32>) {
  // expected-error @+1 {{cannot pad an empty axis in the mode edge}}
  %0 = relay.nn.pad %a, %b {pad_width = [[1, 1]], pad_mode = "edge"}
    : (tensor<0xf32>, tensor<f32>) -> tensor<f32>
  return
}

// -----

func.func @image_rank(%a: tensor<3x4x4xf32>) {
  // expected-error @+1 {{does not fit the layout "NCHW"}}
  %0 = relay.nn.upsampling %a : (tensor<3x4x4xf32>) -> tensor<f32>
  return
}

// -----

func.func @zero_scale(%a: tensor<1x3x4x4xf32>) {
  // expected-error @+1 {{cannot scale an extent by 0}}
  %0 = relay.nn.upsampling %a {scale_h = 0.0} : (tensor<1x3x4x4xf32>) -> tensor<f32>
  return
}

// -----

func.func @huge_scale(%a: tensor<1x3x4x4xf32>) {
  // expected-error @+1 {{cannot scale an extent}}
  %0 = relay.nn.upsampling %a {scale_w = 1.0e300} : (tensor<1x3x4x4xf32>) -> tensor<f32>
  return
}

// -----

func.func @unknown_method(%a: tensor<1x3x4x4xf32>) {
  // expected-error @+1 {{method must be one of}}
  %0 = relay.nn.upsampling %a {method = "area"} : (tensor<1x3x4x4xf32>) -> tensor<f32>
  return
}

// -----

func.func @interpolated_integers(%a: tensor<1x3x4x4xi8>) {
  // expected-error @+1 {{can only interpolate floats}}
  %0 = relay.nn.upsampling %a {method = "bilinear"} : (tensor<1x3x4x4xi8>) -> tensor<f32>
  return
}

// -----

func.func @mirror_widths(%a: tensor<3xf32>) {
  // expected-error @+1 {{each pair of pad_width must be from 0}}
  %0 = relay.nn.mirror_pad %a {pad_width = [[1, -1]]} : (tensor<3xf32>) -> tensor<f32>
  return
}

// -----

func.func @mirror_empty(%a: tensor<0xf32>) {
  // expected-error @+1 {{cannot pad an empty axis}}
  %0 = relay.nn.mirror_pad %a {pad_width = [[1, 1]]} : (tensor<0xf32>) -> tensor<f32>
  return
}

// -----

func.func @mirror_mode(%a: tensor<3xf32>) {
  // expected-error @+1 {{mode must be one of}}
  %0 = relay.nn.mirror_pad %a {pad_width = [[1, 1]], mode = "EDGE"} : (tensor<3xf32>) -> tensor<f32>
  return
}

// -----

func.func @dilate_strides(%a: tensor<3x4xf32>) {
  // expected-error @+1 {{strides must have 2 value(s)}}
  %0 = relay.nn.dilate %a {strides = [2]} : (tensor<3x4xf32>) -> tensor<f32>
  return
}

// -----

func.func @grid_of_matrix(%a: tuple<tensor<3x4xf32>>) {
  // expected-error @+1 {{needs vectors or scalars}}
  %0 = relay.meshgrid %a : (tuple<tensor<3x4xf32>>) -> tensor<f32>
  return
}

// -----

func.func @grid_indexing(%a: tuple<tensor<3xf32>>) {
  // expected-error @+1 {{indexing must be one of}}
  %0 = relay.meshgrid %a {indexing = "ji"} : (tuple<tensor<3xf32>>) -> tensor<f32>
  return
}
