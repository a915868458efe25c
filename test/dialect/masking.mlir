// RUN: %opt --split-input-file --verify-diagnostics %s

// Ill-typed masks and partial updates.

func.func @triangle_of_vector(%a: tensor<3xf32>, %b: tensor<i32>) {
  // expected-error @+1 {{needs at least two axes}}
  %0 = relay.trilu %a, %b : (tensor<3xf32>, tensor<i32>) -> tensor<f32>
  return
}

// -----

func.func @triangle_diagonals(%a: tensor<3x3xf32>, %b: tensor<2xi32>) {
  // expected-error @+1 {{k must be a scalar}}
  %0 = relay.trilu %a, %b : (tensor<3x3xf32>, tensor<2xi32>) -> tensor<f32>
  return
}

// -----

func.func @diagonal_type(%a: tensor<3x3xf32>, %b: tensor<3xi32>) {
  // expected-error @+1 {{one element type}}
  %0 = relay.matrix_set_diag %a, %b : (tensor<3x3xf32>, tensor<3xi32>) -> tensor<f32>
  return
}

// -----

func.func @missing_diagonal(%a: tensor<3x3xf32>, %b: tensor<3xf32>) {
  // expected-error @+1 {{has no diagonals from 3 to 3}}
  %0 = relay.matrix_set_diag %a, %b {k1 = 3, k2 = 3}
    : (tensor<3x3xf32>, tensor<3xf32>) -> tensor<f32>
  return
}

// -----

func.func @diagonal_length(%a: tensor<3x3xf32>, %b: tensor<3xf32>) {
  // expected-error @+1 {{needs diagonals of shape [2]}}
  %0 = relay.matrix_set_diag %a, %b {k1 = 1, k2 = 1}
    : (tensor<3x3xf32>, tensor<3xf32>) -> tensor<f32>
  return
}

// -----

func.func @time_axis(%a: tensor<3x4x5xf32>, %b: tensor<4xi32>) {
  // expected-error @+1 {{axis must be 0 or 1}}
  %0 = relay.sequence_mask %a, %b {axis = 2} : (tensor<3x4x5xf32>, tensor<4xi32>) -> tensor<f32>
  return
}

// -----

func.func @mask_lengths(%a: tensor<3x4xf32>, %b: tensor<3xi32>) {
  // expected-error @+1 {{needs lengths of shape [4]}}
  %0 = relay.sequence_mask %a, %b : (tensor<3x4xf32>, tensor<3xi32>) -> tensor<f32>
  return
}

// -----

func.func @set_rank(%a: tensor<3x4xf32>, %b: tensor<4xf32>, %c: tensor<1xi32>, %d: tensor<1xi32>, %e: tensor<1xi32>) {
  // expected-error @+1 {{needs values of shape [?, ?]}}
  %0 = relay.strided_set %a, %b, %c, %d, %e
    : (tensor<3x4xf32>, tensor<4xf32>, tensor<1xi32>, tensor<1xi32>, tensor<1xi32>) -> tensor<f32>
  return
}

// -----

func.func @set_bounds(%a: tensor<3xf32>, %b: tensor<2xf32>, %c: tensor<2xi32>, %d: tensor<1xi32>, %e: tensor<1xi32>) {
  // expected-error @+1 {{a bound has 2 entries for 1 axes}}
  %0 = relay.strided_set %a, %b, %c, %d, %e
    : (tensor<3xf32>, tensor<2xf32>, tensor<2xi32>, tensor<1xi32>, tensor<1xi32>) -> tensor<f32>
  return
}
