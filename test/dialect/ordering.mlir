// RUN: %opt --split-input-file --verify-diagnostics %s

// Ill-typed sorts and scans.

func.func @float_positions(%a: tensor<3xf32>) {
  // expected-error @+1 {{needs an integer dtype}}
  %0 = relay.argsort %a {dtype = "float32"} : (tensor<3xf32>) -> tensor<f32>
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
