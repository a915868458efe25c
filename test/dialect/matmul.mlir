// RUN: %opt --split-input-file --verify-diagnostics %s

// Ill-typed matrix products.

func.func @scalar_data(%a: tensor<f32>, %b: tensor<4x3xf32>) {
  // expected-error @+1 {{needs a tensor and a matrix, but has ranks 0 and 2}}
  %0 = relay.nn.dense %a, %b : (tensor<f32>, tensor<4x3xf32>) -> tensor<f32>
  return
}

// -----

func.func @vector_weight(%a: tensor<2x3xf32>, %b: tensor<3xf32>) {
  // expected-error @+1 {{needs a tensor and a matrix, but has ranks 2 and 1}}
  %0 = relay.nn.dense %a, %b : (tensor<2x3xf32>, tensor<3xf32>) -> tensor<f32>
  return
}

// -----

func.func @dense_depth(%a: tensor<2x3xf32>, %b: tensor<4x5xf32>) {
  // expected-error @+1 {{multiplies rows of 3 with columns of 5}}
  %0 = relay.nn.dense %a, %b : (tensor<2x3xf32>, tensor<4x5xf32>) -> tensor<f32>
  return
}

// -----

func.func @dense_units(%a: tensor<2x3xf32>, %b: tensor<4x3xf32>) {
  // expected-error @+1 {{units is 5, but the matrix has 4}}
  %0 = relay.nn.dense %a, %b {units = 5} : (tensor<2x3xf32>, tensor<4x3xf32>) -> tensor<f32>
  return
}

// -----

func.func @unknown_dtype(%a: tensor<2x3xf32>, %b: tensor<4x3xf32>) {
  // expected-error @+1 {{has the unknown dtype "real"}}
  %0 = relay.nn.dense %a, %b {out_dtype = "real"}
    : (tensor<2x3xf32>, tensor<4x3xf32>) -> tensor<f32>
  return
}

// -----

func.func @transposed_vector(%a: tensor<3xf32>, %b: tensor<3x4xf32>) {
  // expected-error @+1 {{needs a tensor and a matrix}}
  %0 = relay.nn.matmul %a, %b {transpose_a = true} : (tensor<3xf32>, tensor<3x4xf32>) -> tensor<f32>
  return
}

// -----

func.func @matmul_depth(%a: tensor<2x3xf32>, %b: tensor<4x3xf32>) {
  // expected-error @+1 {{multiplies rows of 3 with columns of 4}}
  %0 = relay.nn.matmul %a, %b : (tensor<2x3xf32>, tensor<4x3xf32>) -> tensor<f32>
  return
}

// -----

func.func @matmul_units(%a: tensor<2x3xf32>, %b: tensor<3x4xf32>) {
  // expected-error @+1 {{units is 3, but the matrix has 4}}
  %0 = relay.nn.matmul %a, %b {units = 3} : (tensor<2x3xf32>, tensor<3x4xf32>) -> tensor<f32>
  return
}

// -----

func.func @batch_rank(%a: tensor<2x3xf32>, %b: tensor<1x4x3xf32>) {
  // expected-error @+1 {{needs operands of rank 3, but has 2 and 3}}
  %0 = relay.nn.batch_matmul %a, %b : (tensor<2x3xf32>, tensor<1x4x3xf32>) -> tensor<f32>
  return
}

// -----

func.func @batch_depth(%a: tensor<1x2x3xf32>, %b: tensor<1x3x4xf32>) {
  // expected-error @+1 {{multiplies rows of 3 with columns of 4}}
  %0 = relay.nn.batch_matmul %a, %b : (tensor<1x2x3xf32>, tensor<1x3x4xf32>) -> tensor<f32>
  return
}

// -----

func.func @batches(%a: tensor<2x2x3xf32>, %b: tensor<5x4x3xf32>) {
  // expected-error @+1 {{has batches of 2 and 5}}
  %0 = relay.nn.batch_matmul %a, %b : (tensor<2x2x3xf32>, tensor<5x4x3xf32>) -> tensor<f32>
  return
}

// -----

func.func @einsum_terms(%a: tuple<tensor<3xf32>>) {
  // expected-error @+1 {{has 2 term(s) for 1 tensor(s)}}
  %0 = relay.einsum %a {equation = "i,i"} : (tuple<tensor<3xf32>>) -> tensor<f32>
  return
}

// -----

func.func @einsum_rank(%a: tuple<tensor<3xf32>>) {
  // expected-error @+1 {{does not fit rank 1}}
  %0 = relay.einsum %a {equation = "ij"} : (tuple<tensor<3xf32>>) -> tensor<f32>
  return
}

// -----

func.func @einsum_extents(%a: tuple<tensor<3xf32>, tensor<4xf32>>) {
  // expected-error @+1 {{gives a letter two extents}}
  %0 = relay.einsum %a {equation = "i,i"} : (tuple<tensor<3xf32>, tensor<4xf32>>) -> tensor<f32>
  return
}

// -----

func.func @einsum_result(%a: tuple<tensor<3xf32>>) {
  // expected-error @+1 {{must have distinct letters of the terms}}
  %0 = relay.einsum %a {equation = "i->j"} : (tuple<tensor<3xf32>>) -> tensor<f32>
  return
}
