// RUN: %opt --split-input-file --verify-diagnostics %s

// Ill-typed gathers and scatters.

func.func @gather_ranks(%a: tensor<2x3xf32>, %b: tensor<2xi64>) {
  // expected-error @+1 {{cannot index [2, 3] along axis 0 with indices of shape [2]}}
  %0 = relay.gather %a, %b {axis = 0} : (tensor<2x3xf32>, tensor<2xi64>) -> tensor<f32>
  return
}

// -----

func.func @gather_extents(%a: tensor<2x3xf32>, %b: tensor<2x4xi64>) {
  // expected-error @+1 {{cannot index [2, 3] along axis 0}}
  %0 = relay.gather %a, %b {axis = 0} : (tensor<2x3xf32>, tensor<2x4xi64>) -> tensor<f32>
  return
}

// -----

func.func @too_many_coordinates(%a: tensor<2x3xf32>, %b: tensor<3x4xi64>) {
  // expected-error @+1 {{cannot index [2, 3] with coordinates of shape [3, 4]}}
  %0 = relay.gather_nd %a, %b : (tensor<2x3xf32>, tensor<3x4xi64>) -> tensor<f32>
  return
}

// -----

func.func @batch_extents(%a: tensor<2x3xf32>, %b: tensor<1x4xi64>) {
  // expected-error @+1 {{and 1 batch axes}}
  %0 = relay.gather_nd %a, %b {batch_dims = 1} : (tensor<2x3xf32>, tensor<1x4xi64>) -> tensor<f32>
  return
}

// -----

func.func @scatter_ranks(%a: tensor<2x3xf32>, %b: tensor<2xi64>, %c: tensor<2xf32>) {
  // expected-error @+1 {{cannot index [2, 3] along axis 0}}
  %0 = relay.scatter_elements %a, %b, %c
    : (tensor<2x3xf32>, tensor<2xi64>, tensor<2xf32>) -> tensor<f32>
  return
}

// -----

func.func @scatter_updates(%a: tensor<3xf32>, %b: tensor<2xi64>, %c: tensor<2xf16>) {
  // expected-error @+1 {{needs updates of type 'tensor<2xf32>'}}
  %0 = relay.scatter_elements %a, %b, %c
    : (tensor<3xf32>, tensor<2xi64>, tensor<2xf16>) -> tensor<f32>
  return
}

// -----

func.func @scatter_reduction(%a: tensor<3xf32>, %b: tensor<2xi64>, %c: tensor<2xf32>) {
  // expected-error @+1 {{must be one of}}
  %0 = relay.scatter_elements %a, %b, %c {reduction = "mean"}
    : (tensor<3xf32>, tensor<2xi64>, tensor<2xf32>) -> tensor<f32>
  return
}

// -----

func.func @scatter_coordinates(%a: tensor<3xf32>, %b: tensor<2x4xi64>, %c: tensor<4xf32>) {
  // expected-error @+1 {{cannot index [3] with coordinates}}
  %0 = relay.scatter_nd %a, %b, %c : (tensor<3xf32>, tensor<2x4xi64>, tensor<4xf32>) -> tensor<f32>
  return
}

// -----

func.func @scatter_slices(%a: tensor<2x3xf32>, %b: tensor<1x4xi64>, %c: tensor<4xf32>) {
  // expected-error @+1 {{needs updates of type 'tensor<4x3xf32>'}}
  %0 = relay.scatter_nd %a, %b, %c
    : (tensor<2x3xf32>, tensor<1x4xi64>, tensor<4xf32>) -> tensor<f32>
  return
}

// -----

func.func @scatter_mode(%a: tensor<3xf32>, %b: tensor<1x4xi64>, %c: tensor<4xf32>) {
  // expected-error @+1 {{must be one of}}
  %0 = relay.scatter_nd %a, %b, %c {mode = "mean"}
    : (tensor<3xf32>, tensor<1x4xi64>, tensor<4xf32>) -> tensor<f32>
  return
}

// -----

func.func @index_broadcast(%a: tuple<tensor<5x5xf32>, tensor<2xi32>, tensor<3xi32>>) {
  // expected-error @+1 {{cannot broadcast [2] with [3]}}
  %0 = relay.adv_index %a : (tuple<tensor<5x5xf32>, tensor<2xi32>, tensor<3xi32>>) -> tensor<f32>
  return
}

// -----

func.func @index_count(%a: tuple<tensor<5xf32>, tensor<2xi32>, tensor<2xi32>>) {
  // expected-error @+1 {{at most one index for each of its axes}}
  %0 = relay.adv_index %a : (tuple<tensor<5xf32>, tensor<2xi32>, tensor<2xi32>>) -> tensor<f32>
  return
}

// -----

func.func @sparse_coordinates(%a: tensor<2x3xi32>, %b: tensor<2xf32>, %c: tensor<f32>) {
  // expected-error @+1 {{cannot index [4, 4]}}
  %0 = relay.sparse_to_dense %a, %b, %c {output_shape = [4, 4]}
    : (tensor<2x3xi32>, tensor<2xf32>, tensor<f32>) -> tensor<f32>
  return
}

// -----

func.func @sparse_values(%a: tensor<2xi32>, %b: tensor<3xf32>, %c: tensor<f32>) {
  // expected-error @+1 {{needs values of shape [2]}}
  %0 = relay.sparse_to_dense %a, %b, %c {output_shape = [4]}
    : (tensor<2xi32>, tensor<3xf32>, tensor<f32>) -> tensor<f32>
  return
}

// -----

func.func @sparse_default(%a: tensor<2xi32>, %b: tensor<2xf32>, %c: tensor<2xf32>) {
  // expected-error @+1 {{default_value must be a scalar}}
  %0 = relay.sparse_to_dense %a, %b, %c {output_shape = [4]}
    : (tensor<2xi32>, tensor<2xf32>, tensor<2xf32>) -> tensor<f32>
  return
}

// -----

func.func @permutation_matrix(%a: tensor<2x2xi32>) {
  // expected-error @+1 {{needs data of shape [?]}}
  %0 = relay.invert_permutation %a : (tensor<2x2xi32>) -> tensor<f32>
  return
}

// -----

func.func @unravel_matrix(%a: tensor<2xi32>, %b: tensor<2x2xi32>) {
  // expected-error @+1 {{needs extents of shape [?]}}
  %0 = relay.unravel_index %a, %b : (tensor<2xi32>, tensor<2x2xi32>) -> tensor<f32>
  return
}

// -----

func.func @sequence_axes(%a: tensor<3x4xf32>, %b: tensor<3xi32>) {
  // expected-error @+1 {{twice}}
  %0 = relay.reverse_sequence %a, %b {seq_axis = 0}
    : (tensor<3x4xf32>, tensor<3xi32>) -> tensor<f32>
  return
}

// -----

func.func @sequence_lengths(%a: tensor<3x4xf32>, %b: tensor<4xi32>) {
  // expected-error @+1 {{needs seq_lengths of shape [3]}}
  %0 = relay.reverse_sequence %a, %b : (tensor<3x4xf32>, tensor<4xi32>) -> tensor<f32>
  return
}
