// RUN: %opt --split-input-file --verify-diagnostics %s

// Ill-typed resizes and samplings.

func.func @resize_layout(%a: tensor<1x3x4xf32>) {
  // expected-error @+1 {{does not fit the layout}}
  %0 = relay.image.resize2d %a {size = [2, 2]} : (tensor<1x3x4xf32>) -> tensor<f32>
  return
}

// -----

func.func @resize_blocked_axis(%a: tensor<1x3x4x2x2xf32>) {
  // expected-error @+1 {{blocks a spatial axis}}
  %0 = relay.image.resize2d %a {size = [2, 2], layout = "NCHW2w"}
    : (tensor<1x3x4x2x2xf32>) -> tensor<f32>
  return
}

// -----

func.func @resize_empty(%a: tensor<1x3x0xf32>) {
  // expected-error @+1 {{cannot sample an empty image}}
  %0 = relay.image.resize1d %a {size = [2]} : (tensor<1x3x0xf32>) -> tensor<f32>
  return
}

// -----

func.func @resize_size(%a: tensor<1x3x4x4x4xf32>) {
  // expected-error @+1 {{size must have 3 value(s)}}
  %0 = relay.image.resize3d %a {size = [2, 2]} : (tensor<1x3x4x4x4xf32>) -> tensor<f32>
  return
}

// -----

func.func @resize_roi(%a: tensor<1x3x4xf32>) {
  // expected-error @+1 {{roi must have 2 values}}
  %0 = relay.image.resize1d %a {size = [2], roi = [0.0]} : (tensor<1x3x4xf32>) -> tensor<f32>
  return
}

// -----

func.func @resize_method(%a: tensor<1x3x4xf32>) {
  // expected-error @+1 {{method must be one of}}
  %0 = relay.image.resize1d %a {size = [2], method = "area"} : (tensor<1x3x4xf32>) -> tensor<f32>
  return
}

// -----

func.func @resize_mode(%a: tensor<1x3x4xf32>) {
  // expected-error @+1 {{coordinate_transformation_mode must be one of}}
  %0 = relay.image.resize1d %a {size = [2], coordinate_transformation_mode = "x"}
    : (tensor<1x3x4xf32>) -> tensor<f32>
  return
}

// -----

func.func @resize_rounding(%a: tensor<1x3x4xf32>) {
  // expected-error @+1 {{rounding_method must be one of}}
  %0 = relay.image.resize1d %a {size = [2], rounding_method = "up"}
    : (tensor<1x3x4xf32>) -> tensor<f32>
  return
}

// -----

func.func @computed_size(%a: tensor<1x3x4x4xf32>, %b: tensor<3xi32>) {
  // expected-error @+1 {{needs a size of shape [2]}}
  %0 = relay.dyn.image.resize2d %a, %b : (tensor<1x3x4x4xf32>, tensor<3xi32>) -> tensor<f32>
  return
}

// -----

func.func @computed_scale(%a: tensor<1x3x4x4xf32>, %b: tensor<2xf32>, %c: tensor<f32>) {
  // expected-error @+1 {{a scale must be a scalar}}
  %0 = relay.dyn.nn.upsampling %a, %b, %c
    : (tensor<1x3x4x4xf32>, tensor<2xf32>, tensor<f32>) -> tensor<f32>
  return
}

// -----

func.func @upsampling_layout(%a: tensor<1x3x4x4xf32>) {
  // expected-error @+1 {{does not fit the layout}}
  %0 = relay.nn.upsampling3d %a : (tensor<1x3x4x4xf32>) -> tensor<f32>
  return
}

// -----

func.func @upsampling_scale(%a: tensor<1x3x4x4x4xf32>) {
  // expected-error @+1 {{cannot scale an extent}}
  %0 = relay.nn.upsampling3d %a {scale_d = 0.0} : (tensor<1x3x4x4x4xf32>) -> tensor<f32>
  return
}

// -----

func.func @upsampling_method(%a: tensor<1x3x4x4x4xf32>) {
  // expected-error @+1 {{method must be one of}}
  %0 = relay.nn.upsampling3d %a {method = "bilinear"} : (tensor<1x3x4x4x4xf32>) -> tensor<f32>
  return
}

// -----

func.func @sample_layout(%a: tensor<1x3x4x4xf32>, %b: tensor<1x2x4x4xf32>) {
  // expected-error @+1 {{layout must be one of}}
  %0 = relay.image.grid_sample %a, %b {layout = "NHWC"}
    : (tensor<1x3x4x4xf32>, tensor<1x2x4x4xf32>) -> tensor<f32>
  return
}

// -----

func.func @sample_grid(%a: tensor<1x3x4x4xf32>, %b: tensor<1x4x4x2xf32>) {
  // expected-error @+1 {{needs a grid of shape [1, 2, ?, ?]}}
  %0 = relay.image.grid_sample %a, %b : (tensor<1x3x4x4xf32>, tensor<1x4x4x2xf32>) -> tensor<f32>
  return
}

// -----

func.func @sample_method(%a: tensor<1x3x4x4xf32>, %b: tensor<1x2x4x4xf32>) {
  // expected-error @+1 {{method must be one of}}
  %0 = relay.image.grid_sample %a, %b {method = "area"}
    : (tensor<1x3x4x4xf32>, tensor<1x2x4x4xf32>) -> tensor<f32>
  return
}

// -----

func.func @sample_padding(%a: tensor<1x3x4x4xf32>, %b: tensor<1x2x4x4xf32>) {
  // expected-error @+1 {{padding_mode must be one of}}
  %0 = relay.image.grid_sample %a, %b {padding_mode = "wrap"}
    : (tensor<1x3x4x4xf32>, tensor<1x2x4x4xf32>) -> tensor<f32>
  return
}

// -----

func.func @grid_matrices(%a: tensor<1x3x3xf32>) {
  // expected-error @+1 {{needs matrices of shape [?, 2, 3]}}
  %0 = relay.image.affine_grid %a {target_shape = [2, 2]} : (tensor<1x3x3xf32>) -> tensor<f32>
  return
}

// -----

func.func @grid_shape(%a: tensor<1x2x3xf32>) {
  // expected-error @+1 {{target_shape must be from 1}}
  %0 = relay.image.affine_grid %a {target_shape = [2, 0]} : (tensor<1x2x3xf32>) -> tensor<f32>
  return
}

// -----

func.func @crop_layout(%a: tensor<1x3x4x4xf32>, %b: tensor<2x4xf32>, %c: tensor<2xi32>) {
  // expected-error @+1 {{layout must be one of}}
  %0 = relay.image.crop_and_resize %a, %b, %c {crop_size = [2, 2], layout = "CHWN"}
    : (tensor<1x3x4x4xf32>, tensor<2x4xf32>, tensor<2xi32>) -> tensor<f32>
  return
}

// -----

func.func @crop_indices(%a: tensor<1x3x4x4xf32>, %b: tensor<2x4xf32>, %c: tensor<3xi32>) {
  // expected-error @+1 {{needs box_indices of shape [2]}}
  %0 = relay.image.crop_and_resize %a, %b, %c {crop_size = [2, 2]}
    : (tensor<1x3x4x4xf32>, tensor<2x4xf32>, tensor<3xi32>) -> tensor<f32>
  return
}

// -----

func.func @crop_size(%a: tensor<1x3x4x4xf32>, %b: tensor<2x4xf32>, %c: tensor<2xi32>) {
  // expected-error @+1 {{crop_size must have 2 value(s)}}
  %0 = relay.image.crop_and_resize %a, %b, %c {crop_size = [2]}
    : (tensor<1x3x4x4xf32>, tensor<2x4xf32>, tensor<2xi32>) -> tensor<f32>
  return
}

// -----

func.func @crop_method(%a: tensor<1x3x4x4xf32>, %b: tensor<2x4xf32>, %c: tensor<2xi32>) {
  // expected-error @+1 {{method must be one of}}
  %0 = relay.image.crop_and_resize %a, %b, %c {crop_size = [2, 2], method = "cubic"}
    : (tensor<1x3x4x4xf32>, tensor<2x4xf32>, tensor<2xi32>) -> tensor<f32>
  return
}
