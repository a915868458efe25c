// RUN: %opt --split-input-file --verify-diagnostics %s

// Ill-typed pools.

func.func @wrong_rank(%a: tensor<3x8x8xf32>) {
  // expected-error @+1 {{does not fit the layout "NCHW"}}
  %0 = relay.nn.max_pool2d %a : (tensor<3x8x8xf32>) -> tensor<f32>
  return
}

// -----

func.func @too_wide(%a: tensor<1x3x4xf32>) {
  // expected-error @+1 {{a window that spans 5 does not fit a padded extent of 4}}
  %0 = relay.nn.avg_pool1d %a {pool_size = [5]} : (tensor<1x3x4xf32>) -> tensor<f32>
  return
}

// -----

func.func @no_size(%a: tensor<1x3x4x4xf32>) {
  // expected-error @+1 {{the window must have 2 value(s), but has 0}}
  %0 = relay.nn.max_pool2d %a {pool_size = []} : (tensor<1x3x4x4xf32>) -> tensor<f32>
  return
}

// -----

func.func @huge_dilation(%a: tensor<1x3x4xf32>) {
  // expected-error @+1 {{dilation must be from 1 to 2147483647}}
  %0 = relay.nn.max_pool1d %a {dilation = [9223372036854775807]}
    : (tensor<1x3x4xf32>) -> tensor<f32>
  return
}

// -----

func.func @negative_padding(%a: tensor<1x3x4xf32>) {
  // expected-error @+1 {{padding must be from 0}}
  %0 = relay.nn.max_pool1d %a {padding = [0, -1]} : (tensor<1x3x4xf32>) -> tensor<f32>
  return
}

// -----

func.func @global_block(%a: tensor<1x2x4x4x8xf32>) {
  // expected-error @+1 {{does not fit the layout "NCHW4c"}}
  %0 = relay.nn.global_avg_pool2d %a {layout = "NCHW4c"} : (tensor<1x2x4x4x8xf32>) -> tensor<f32>
  return
}

// -----

func.func @adaptive_rank(%a: tensor<3x4x4xf32>) {
  // expected-error @+1 {{does not fit the layout "NCHW"}}
  %0 = relay.nn.adaptive_avg_pool2d %a : (tensor<3x4x4xf32>) -> tensor<f32>
  return
}

// -----

func.func @adaptive_empty(%a: tensor<1x3x0x4xf32>) {
  // expected-error @+1 {{cannot pool an empty image}}
  %0 = relay.nn.adaptive_avg_pool2d %a : (tensor<1x3x0x4xf32>) -> tensor<f32>
  return
}

// -----

func.func @adaptive_count(%a: tensor<1x3x4x4xf32>) {
  // expected-error @+1 {{output_size must have 2 value(s), but has 3}}
  %0 = relay.nn.adaptive_max_pool2d %a {output_size = [1, 2, 3]}
    : (tensor<1x3x4x4xf32>) -> tensor<f32>
  return
}

// -----

func.func @adaptive_zero(%a: tensor<1x3x4x4xf32>) {
  // expected-error @+1 {{output_size must be from 1}}
  %0 = relay.nn.adaptive_avg_pool2d %a {output_size = [0]} : (tensor<1x3x4x4xf32>) -> tensor<f32>
  return
}

// -----

func.func @adaptive_sizes(%a: tensor<1x2x4x4x4xf32>) {
  // expected-error @+1 {{output_size must have 3 value(s)}}
  %0 = relay.nn.adaptive_avg_pool3d %a {output_size = [2, 2]}
    : (tensor<1x2x4x4x4xf32>) -> tensor<f32>
  return
}
