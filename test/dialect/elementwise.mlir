// RUN: %opt --split-input-file --verify-diagnostics %s

// Ill-typed elementwise ops.

func.func @wrong_result(%a: tensor<3xf32>) {
  // expected-error @+1 {{should have the result type 'tensor<3xf32>', but has 'tensor<4xf32>'}}
  %0 = relay.exp %a : (tensor<3xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @float_only(%a: tensor<3xi32>) {
  // expected-error @+1 {{must be ranked tensor of floats}}
  %0 = relay.exp %a : (tensor<3xi32>) -> tensor<f32>
  return
}

// -----

func.func @unranked(%a: tensor<*xf32>) {
  // expected-error @+1 {{must be ranked tensor}}
  %0 = relay.abs %a : (tensor<*xf32>) -> tensor<f32>
  return
}

// -----

func.func @bool_only(%a: tensor<3xi8>, %b: tensor<3xi8>) {
  // expected-error @+1 {{must be ranked tensor of bools}}
  %0 = relay.logical_and %a, %b : (tensor<3xi8>, tensor<3xi8>) -> tensor<f32>
  return
}

// -----

func.func @integer_only(%a: tensor<3xf32>, %b: tensor<3xf32>) {
  // expected-error @+1 {{must be ranked tensor of integers}}
  %0 = relay.left_shift %a, %b : (tensor<3xf32>, tensor<3xf32>) -> tensor<f32>
  return
}

// -----

func.func @mixed_dtypes(%a: tensor<3xf32>, %b: tensor<3xf16>) {
  // expected-error @+1 {{needs operands of one element type, but has 'f32' and 'f16'}}
  %0 = relay.add %a, %b : (tensor<3xf32>, tensor<3xf16>) -> tensor<f32>
  return
}

// -----

func.func @mixed_signs(%a: tensor<3xi8>, %b: tensor<3xui8>) {
  // expected-error @+1 {{one element type}}
  %0 = relay.less %a, %b : (tensor<3xi8>, tensor<3xui8>) -> tensor<f32>
  return
}

// -----

func.func @no_broadcast(%a: tensor<2x3xf32>, %b: tensor<2xf32>) {
  // expected-error @+1 {{cannot broadcast [2, 3] with [2]}}
  %0 = relay.multiply %a, %b : (tensor<2x3xf32>, tensor<2xf32>) -> tensor<f32>
  return
}

// -----

func.func @where_dtypes(%a: tensor<3xi1>, %b: tensor<3xf32>, %c: tensor<3xi32>) {
  // expected-error @+1 {{one element type}}
  %0 = relay.where %a, %b, %c : (tensor<3xi1>, tensor<3xf32>, tensor<3xi32>) -> tensor<f32>
  return
}

// -----

func.func @where_shapes(%a: tensor<2xi1>, %b: tensor<3xf32>, %c: tensor<3xf32>) {
  // expected-error @+1 {{cannot broadcast [2] with [3]}}
  %0 = relay.where %a, %b, %c : (tensor<2xi1>, tensor<3xf32>, tensor<3xf32>) -> tensor<f32>
  return
}

// -----

func.func @unknown_dtype(%a: tensor<3xf32>) {
  // expected-error @+1 {{has the unknown dtype "float7"}}
  %0 = relay.cast %a {dtype = "float7"} : (tensor<3xf32>) -> tensor<f32>
  return
}

// -----

func.func @missing_bound(%a: tensor<3xf32>) {
  // expected-error @+1 {{requires attribute 'a_max'}}
  %0 = relay.clip %a {a_min = 0.0} : (tensor<3xf32>) -> tensor<f32>
  return
}

// -----

func.func @other_width(%a: tensor<3xf32>) {
  // expected-error @+1 {{needs dtypes of one width}}
  %0 = relay.reinterpret %a {dtype = "int16"} : (tensor<3xf32>) -> tensor<f32>
  return
}

// -----

func.func @unknown_approximation(%a: tensor<3xf32>) {
  // expected-error @+1 {{approximate must be one of none, tanh, but is "fast"}}
  %0 = relay.nn.gelu %a {approximate = "fast"} : (tensor<3xf32>) -> tensor<f32>
  return
}

// -----

func.func @bias_dtype(%a: tensor<2x3xf32>, %b: tensor<3xf64>) {
  // expected-error @+1 {{one element type}}
  %0 = relay.nn.bias_add %a, %b : (tensor<2x3xf32>, tensor<3xf64>) -> tensor<f32>
  return
}

// -----

func.func @bias_shape(%a: tensor<2x3xf32>, %b: tensor<2xf32>) {
  // expected-error @+1 {{operand #1 must have the shape [3], but has [2]}}
  %0 = relay.nn.bias_add %a, %b : (tensor<2x3xf32>, tensor<2xf32>) -> tensor<f32>
  return
}

// -----

func.func @bias_axis(%a: tensor<3xf32>, %b: tensor<3xf32>) {
  // expected-error @+1 {{axis 1 is out of range for rank 1}}
  %0 = relay.nn.bias_add %a, %b : (tensor<3xf32>, tensor<3xf32>) -> tensor<f32>
  return
}

// -----

func.func @alpha_dtype(%a: tensor<2x3xf32>, %b: tensor<3xf64>) {
  // expected-error @+1 {{one element type}}
  %0 = relay.nn.prelu %a, %b : (tensor<2x3xf32>, tensor<3xf64>) -> tensor<f32>
  return
}

// -----

func.func @alpha_shape(%a: tensor<2x3xf32>, %b: tensor<f32>) {
  // expected-error @+1 {{operand #1 must have the shape [3], but has []}}
  %0 = relay.nn.prelu %a, %b : (tensor<2x3xf32>, tensor<f32>) -> tensor<f32>
  return
}
