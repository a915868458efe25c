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
