// RUN: %opt --split-input-file --verify-diagnostics %s

// Ill-typed convolutions.

func.func @wrong_rank(%a: tensor<3x8x8xf32>, %b: tensor<4x3x3x3xf32>) {
  // expected-error @+1 {{shape [3, 8, 8] does not fit the layout "NCHW"}}
  %0 = relay.nn.conv2d %a, %b : (tensor<3x8x8xf32>, tensor<4x3x3x3xf32>) -> tensor<f32>
  return
}

// -----

func.func @bad_layout(%a: tensor<1x3x8x8xf32>, %b: tensor<4x3x3x3xf32>) {
  // expected-error @+1 {{must name each of the axes OIHW once}}
  %0 = relay.nn.conv2d %a, %b {kernel_layout = "OIHH"}
    : (tensor<1x3x8x8xf32>, tensor<4x3x3x3xf32>) -> tensor<f32>
  return
}

// -----

func.func @uneven_block(%a: tensor<1x3x8x8xf32>, %b: tensor<6x3x3x3xf32>) {
  // expected-error @+1 {{does not divide an extent of 6}}
  %0 = relay.nn.conv2d %a, %b {out_layout = "NCHW4c"}
    : (tensor<1x3x8x8xf32>, tensor<6x3x3x3xf32>) -> tensor<f32>
  return
}

// -----

func.func @wrong_inputs(%a: tensor<1x3x8x8xf32>, %b: tensor<4x2x3x3xf32>) {
  // expected-error @+1 {{data has 3 channels, but the weight takes 2 in 1 group(s)}}
  %0 = relay.nn.conv2d %a, %b : (tensor<1x3x8x8xf32>, tensor<4x2x3x3xf32>) -> tensor<f32>
  return
}

// -----

func.func @no_groups(%a: tensor<1x4x8xf32>, %b: tensor<4x4x3xf32>) {
  // expected-error @+1 {{groups must be from 1}}
  %0 = relay.nn.conv1d %a, %b {groups = 0} : (tensor<1x4x8xf32>, tensor<4x4x3xf32>) -> tensor<f32>
  return
}

// -----

func.func @uneven_groups(%a: tensor<1x4x8xf32>, %b: tensor<5x2x3xf32>) {
  // expected-error @+1 {{2 groups do not divide 5 channels}}
  %0 = relay.nn.conv1d %a, %b {groups = 2} : (tensor<1x4x8xf32>, tensor<5x2x3xf32>) -> tensor<f32>
  return
}

// -----

func.func @wrong_channels(%a: tensor<1x4x8xf32>, %b: tensor<5x4x3xf32>) {
  // expected-error @+1 {{channels is 6, but the weight gives 5}}
  %0 = relay.nn.conv1d %a, %b {channels = 6} : (tensor<1x4x8xf32>, tensor<5x4x3xf32>) -> tensor<f32>
  return
}

// -----

func.func @wrong_kernel_size(%a: tensor<1x4x8xf32>, %b: tensor<5x4x3xf32>) {
  // expected-error @+1 {{kernel_size is [2], but the weight has [3]}}
  %0 = relay.nn.conv1d %a, %b {kernel_size = [2]}
    : (tensor<1x4x8xf32>, tensor<5x4x3xf32>) -> tensor<f32>
  return
}

// -----

func.func @too_wide(%a: tensor<1x4x8xf32>, %b: tensor<5x4x3xf32>) {
  // expected-error @+1 {{a window that spans 9 does not fit a padded extent of 8}}
  %0 = relay.nn.conv1d %a, %b {dilation = [4]}
    : (tensor<1x4x8xf32>, tensor<5x4x3xf32>) -> tensor<f32>
  return
}

// -----

func.func @zero_stride(%a: tensor<1x4x8xf32>, %b: tensor<5x4x3xf32>) {
  // expected-error @+1 {{strides must be from 1}}
  %0 = relay.nn.conv1d %a, %b {strides = [0]}
    : (tensor<1x4x8xf32>, tensor<5x4x3xf32>) -> tensor<f32>
  return
}

// -----

func.func @short_padding(%a: tensor<1x3x8x8xf32>, %b: tensor<4x3x3x3xf32>) {
  // expected-error @+1 {{padding must have 4 value(s), but has 2}}
  %0 = relay.nn.conv2d %a, %b {padding = [1, 1]}
    : (tensor<1x3x8x8xf32>, tensor<4x3x3x3xf32>) -> tensor<f32>
  return
}

// -----

func.func @empty_kernel(%a: tensor<1x4x8xf32>, %b: tensor<5x4x0xf32>) {
  // expected-error @+1 {{the window must be from 1}}
  %0 = relay.nn.conv1d %a, %b : (tensor<1x4x8xf32>, tensor<5x4x0xf32>) -> tensor<f32>
  return
}

// -----

func.func @transposed_rank(%a: tensor<1x4x8xf32>, %b: tensor<4x5x3x3xf32>) {
  // expected-error @+1 {{does not fit the layout "NCHW"}}
  %0 = relay.nn.conv2d_transpose %a, %b : (tensor<1x4x8xf32>, tensor<4x5x3x3xf32>) -> tensor<f32>
  return
}

// -----

func.func @transposed_inputs(%a: tensor<1x4x8xf32>, %b: tensor<5x4x3xf32>) {
  // expected-error @+1 {{data has 4 channels, but the weight takes 5}}
  %0 = relay.nn.conv1d_transpose %a, %b : (tensor<1x4x8xf32>, tensor<5x4x3xf32>) -> tensor<f32>
  return
}

// -----

func.func @transposed_groups(%a: tensor<1x4x8xf32>, %b: tensor<4x3x3xf32>) {
  // expected-error @+1 {{3 groups do not divide 4 channels}}
  %0 = relay.nn.conv1d_transpose %a, %b {groups = 3}
    : (tensor<1x4x8xf32>, tensor<4x3x3xf32>) -> tensor<f32>
  return
}

// -----

func.func @transposed_channels(%a: tensor<1x4x8xf32>, %b: tensor<4x3x3xf32>) {
  // expected-error @+1 {{channels is 3, but the weight gives 6}}
  %0 = relay.nn.conv1d_transpose %a, %b {groups = 2, channels = 3}
    : (tensor<1x4x8xf32>, tensor<4x3x3xf32>) -> tensor<f32>
  return
}

// -----

func.func @cropped_away(%a: tensor<1x4x2xf32>, %b: tensor<4x3x3xf32>) {
  // expected-error @+1 {{would give an extent of -2}}
  %0 = relay.nn.conv1d_transpose %a, %b {padding = [3, 3]}
    : (tensor<1x4x2xf32>, tensor<4x3x3xf32>) -> tensor<f32>
  return
}

// -----

func.func @negative_output_padding(%a: tensor<1x4x2xf32>, %b: tensor<4x3x3xf32>) {
  // expected-error @+1 {{output_padding must be from 0}}
  %0 = relay.nn.conv1d_transpose %a, %b {output_padding = [-1]}
    : (tensor<1x4x2xf32>, tensor<4x3x3xf32>) -> tensor<f32>
  return
}

// -----

func.func @column_count(%a: tensor<1x3x4x11xf32>) {
  // expected-error @+1 {{4, 12], but has [1, 3, 4, 11]}}
  %0 = relay.nn.col2im %a {output_size = [4, 5], kernel_size = [2, 2]}
    : (tensor<1x3x4x11xf32>) -> tensor<f32>
  return
}

// -----

func.func @deformable_weight(%a: tensor<1x3x4x4xf32>, %b: tensor<1x2x4x4xf32>, %c: tensor<5x2x1x1xf32>) {
  // expected-error @+1 {{data has 3 channels}}
  %0 = relay.nn.deformable_conv2d %a, %b, %c
    : (tensor<1x3x4x4xf32>, tensor<1x2x4x4xf32>, tensor<5x2x1x1xf32>) -> tensor<f32>
  return
}

// -----

func.func @deformable_groups(%a: tensor<1x3x4x4xf32>, %b: tensor<1x4x4x4xf32>, %c: tensor<5x3x1x1xf32>) {
  // expected-error @+1 {{2 groups do not divide 3 channels}}
  %0 = relay.nn.deformable_conv2d %a, %b, %c {deformable_groups = 2}
    : (tensor<1x3x4x4xf32>, tensor<1x4x4x4xf32>, tensor<5x3x1x1xf32>) -> tensor<f32>
  return
}

// -----

func.func @deformable_offsets(%a: tensor<1x3x4x4xf32>, %b: tensor<1x2x4x4xf32>, %c: tensor<5x3x2x2xf32>) {
  // expected-error @+1 {{needs offsets of the NCHW shape [1, 8, 3, 3]}}
  %0 = relay.nn.deformable_conv2d %a, %b, %c
    : (tensor<1x3x4x4xf32>, tensor<1x2x4x4xf32>, tensor<5x3x2x2xf32>) -> tensor<f32>
  return
}
