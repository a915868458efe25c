// RUN: %opt --split-input-file --verify-diagnostics %s

// Ill-typed norms.

func.func @softmax_scalar(%a: tensor<f32>) {
  // expected-error @+1 {{axis -1 is out of range for rank 0}}
  %0 = relay.nn.softmax %a : (tensor<f32>) -> tensor<f32>
  return
}

// -----

func.func @batch_dtypes(%a: tensor<2x3xf32>, %b: tensor<3xf32>, %c: tensor<3xf32>, %d: tensor<3xf32>, %e: tensor<3xf16>) {
  // expected-error @+1 {{one element type}}
  %0 = relay.nn.batch_norm %a, %b, %c, %d, %e
    : (tensor<2x3xf32>, tensor<3xf32>, tensor<3xf32>, tensor<3xf32>, tensor<3xf16>) -> tensor<f32>
  return
}

// -----

func.func @batch_vector(%a: tensor<2x3xf32>, %b: tensor<3xf32>, %c: tensor<3xf32>, %d: tensor<2xf32>, %e: tensor<3xf32>) {
  // expected-error @+1 {{operand #3 must have the shape [3], but has [2]}}
  %0 = relay.nn.batch_norm %a, %b, %c, %d, %e
    : (tensor<2x3xf32>, tensor<3xf32>, tensor<3xf32>, tensor<2xf32>, tensor<3xf32>) -> tensor<f32>
  return
}

// -----

func.func @layer_dtypes(%a: tensor<2x3xf16>, %b: tensor<3xf32>, %c: tensor<3xf32>) {
  // expected-error @+1 {{one element type}}
  %0 = relay.nn.layer_norm %a, %b, %c
    : (tensor<2x3xf16>, tensor<3xf32>, tensor<3xf32>) -> tensor<f32>
  return
}

// -----

func.func @layer_matrix(%a: tensor<2x3xf32>, %b: tensor<1x3xf32>, %c: tensor<3xf32>) {
  // expected-error @+1 {{operand #1 must have the shape [3], but has [1, 3]}}
  %0 = relay.nn.layer_norm %a, %b, %c
    : (tensor<2x3xf32>, tensor<1x3xf32>, tensor<3xf32>) -> tensor<f32>
  return
}

// -----

func.func @instance_axis(%a: tensor<3xf32>, %b: tensor<3xf32>, %c: tensor<3xf32>) {
  // expected-error @+1 {{axis 1 is out of range for rank 1}}
  %0 = relay.nn.instance_norm %a, %b, %c
    : (tensor<3xf32>, tensor<3xf32>, tensor<3xf32>) -> tensor<f32>
  return
}

// -----

func.func @no_groups(%a: tensor<2x6xf32>, %b: tensor<6xf32>, %c: tensor<6xf32>) {
  // expected-error @+1 {{num_groups must be from 1}}
  %0 = relay.nn.group_norm %a, %b, %c {num_groups = 0}
    : (tensor<2x6xf32>, tensor<6xf32>, tensor<6xf32>) -> tensor<f32>
  return
}

// -----

func.func @uneven_groups(%a: tensor<2x6xf32>, %b: tensor<6xf32>, %c: tensor<6xf32>) {
  // expected-error @+1 {{4 groups do not divide 6 channels}}
  %0 = relay.nn.group_norm %a, %b, %c {num_groups = 4}
    : (tensor<2x6xf32>, tensor<6xf32>, tensor<6xf32>) -> tensor<f32>
  return
}

// -----

func.func @rms_dtypes(%a: tensor<2x3xf32>, %b: tensor<3xbf16>) {
  // expected-error @+1 {{one element type}}
  %0 = relay.nn.rms_norm %a, %b : (tensor<2x3xf32>, tensor<3xbf16>) -> tensor<f32>
  return
}

// -----

func.func @rms_vector(%a: tensor<2x3xf32>, %b: tensor<2xf32>) {
  // expected-error @+1 {{operand #1 must have the shape [3]}}
  %0 = relay.nn.rms_norm %a, %b : (tensor<2x3xf32>, tensor<2xf32>) -> tensor<f32>
  return
}

// -----

func.func @l2_axes(%a: tensor<2x3xf32>) {
  // expected-error @+1 {{names axis 1 twice}}
  %0 = relay.nn.l2_normalize %a {eps = 1.0, axis = [1, -1]} : (tensor<2x3xf32>) -> tensor<f32>
  return
}

// -----

func.func @lrn_axis(%a: tensor<3xf32>) {
  // expected-error @+1 {{axis 1 is out of range}}
  %0 = relay.nn.lrn %a : (tensor<3xf32>) -> tensor<f32>
  return
}

// -----

func.func @lrn_size(%a: tensor<1x3x4x4xf32>) {
  // expected-error @+1 {{size must be from 1}}
  %0 = relay.nn.lrn %a {size = 0} : (tensor<1x3x4x4xf32>) -> tensor<f32>
  return
}
