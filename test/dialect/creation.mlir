// RUN: %opt --split-input-file --verify-diagnostics %s

// Ill-typed creation ops.

func.func @negative_extent() {
  // expected-error @+1 {{the shape [2, -1] has a negative extent}}
  %0 = relay.zeros {shape = [2, -1], dtype = "float32"} : () -> tensor<f32>
  return
}

// -----

func.func @too_large() {
  // expected-error @+1 {{has too many elements}}
  %0 = relay.ones {shape = [4294967296, 4294967296], dtype = "int8"} : () -> tensor<f32>
  return
}

// -----

func.func @no_dtype() {
  // expected-error @+1 {{has the unknown dtype ""}}
  %0 = relay.zeros {shape = [], dtype = ""} : () -> tensor<f32>
  return
}

// -----

func.func @full_vector(%a: tensor<1xf32>) {
  // expected-error @+1 {{fill_value must be a scalar, but has the shape [1]}}
  %0 = relay.full %a {shape = [2]} : (tensor<1xf32>) -> tensor<f32>
  return
}

// -----

func.func @full_extent(%a: tensor<f32>) {
  // expected-error @+1 {{has a negative extent}}
  %0 = relay.full %a {shape = [-2]} : (tensor<f32>) -> tensor<f32>
  return
}

// -----

func.func @full_like_vector(%a: tensor<3xf32>, %b: tensor<3xf32>) {
  // expected-error @+1 {{fill_value must be a scalar}}
  %0 = relay.full_like %a, %b : (tensor<3xf32>, tensor<3xf32>) -> tensor<f32>
  return
}

// -----

func.func @shape_dtype(%a: tensor<3xf32>) {
  // expected-error @+1 {{has the unknown dtype "index"}}
  %0 = relay.shape_of %a {dtype = "index"} : (tensor<3xf32>) -> tensor<f32>
  return
}

// -----

func.func @size_of_tuple(%a: tuple<tensor<3xf32>>) {
  // expected-error @+1 {{must be ranked tensor}}
  %0 = relay.ndarray_size %a : (tuple<tensor<3xf32>>) -> tensor<f32>
  return
}
