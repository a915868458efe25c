// RUN: %opt --split-input-file --verify-diagnostics %s

// Ill-typed sorts and scans.

func.func @bool_positions(%a: tensor<3xf32>) {
  // expected-error @+1 {{cannot give positions as bools}}
  %0 = relay.argsort %a {dtype = "bool"} : (tensor<3xf32>) -> tensor<f32>
  return
}

// -----

func.func @sum_of_bools(%a: tensor<3xi1>) {
  // expected-error @+1 {{needs a dtype in which to accumulate bools}}
  %0 = relay.cumsum %a : (tensor<3xi1>) -> tensor<f32>
  return
}

// -----

func.func @scan_axis(%a: tensor<3xf32>) {
  // expected-error @+1 {{axis 1 is out of range for rank 1}}
  %0 = relay.cumprod %a {axis = 1} : (tensor<3xf32>) -> tensor<f32>
  return
}

// -----

func.func @unknown_results(%a: tensor<9xf32>) {
  // expected-error @+1 {{ret_type must be}}
  %0 = relay.topk %a {ret_type = "all"} : (tensor<9xf32>) -> tensor<f32>
  return
}

// -----

func.func @computed_k(%a: tensor<3xf32>, %b: tensor<2xi32>) {
  // expected-error @+1 {{k must be a scalar}}
  %0 = relay.dyn.topk %a, %b : (tensor<3xf32>, tensor<2xi32>) -> tensor<f32>
  return
}

// -----

func.func @unique_matrix(%a: tensor<3x4xf32>) {
  // expected-error @+1 {{needs data of shape [?]}}
  %0 = relay.unique %a : (tensor<3x4xf32>) -> tensor<f32>
  return
}

// -----

func.func @search_types(%a: tensor<3xf32>, %b: tensor<3xi32>) {
  // expected-error @+1 {{one element type}}
  %0 = relay.searchsorted %a, %b : (tensor<3xf32>, tensor<3xi32>) -> tensor<f32>
  return
}

// -----

func.func @search_rows(%a: tensor<2x3xf32>, %b: tensor<3x3xf32>) {
  // expected-error @+1 {{needs values of shape [2, ?]}}
  %0 = relay.searchsorted %a, %b : (tensor<2x3xf32>, tensor<3x3xf32>) -> tensor<f32>
  return
}

// -----

func.func @search_bools(%a: tensor<3xf32>, %b: tensor<3xf32>) {
  // expected-error @+1 {{cannot give positions as bools}}
  %0 = relay.searchsorted %a, %b {dtype = "bool"} : (tensor<3xf32>, tensor<3xf32>) -> tensor<f32>
  return
}
