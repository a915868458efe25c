// RUN: %opt --split-input-file --verify-diagnostics %s

// Ill-typed joins, splits, slices and takes.

func.func @nothing_to_join(%a: tuple<>) {
  // expected-error @+1 {{needs a tuple of one or more tensors}}
  %0 = relay.concatenate %a {axis = 0} : (tuple<>) -> tensor<f32>
  return
}

// -----

func.func @not_a_tuple(%a: tensor<3xf32>) {
  // expected-error @+1 {{operand #0 must be}}
  %0 = relay.concatenate %a {axis = 0} : (tensor<3xf32>) -> tensor<f32>
  return
}

// -----

func.func @join_dtypes(%a: tuple<tensor<3xf32>, tensor<3xi32>>) {
  // expected-error @+1 {{cannot join 'tensor<3xf32>' with 'tensor<3xi32>'}}
  %0 = relay.concatenate %a {axis = 0} : (tuple<tensor<3xf32>, tensor<3xi32>>) -> tensor<f32>
  return
}

// -----

func.func @join_extents(%a: tuple<tensor<2x3xf32>, tensor<2x4xf32>>) {
  // expected-error @+1 {{cannot join}}
  %0 = relay.concatenate %a {axis = 0} : (tuple<tensor<2x3xf32>, tensor<2x4xf32>>) -> tensor<f32>
  return
}

// -----

func.func @join_ranks(%a: tuple<tensor<2x3xf32>, tensor<2xf32>>) {
  // expected-error @+1 {{cannot join}}
  %0 = relay.concatenate %a {axis = 1} : (tuple<tensor<2x3xf32>, tensor<2xf32>>) -> tensor<f32>
  return
}

// -----

func.func @nothing_to_stack(%a: tuple<>) {
  // expected-error @+1 {{needs a tuple of one or more tensors}}
  %0 = relay.stack %a {axis = 0} : (tuple<>) -> tensor<f32>
  return
}

// -----

func.func @stack_shapes(%a: tuple<tensor<3xf32>, tensor<4xf32>>) {
  // expected-error @+1 {{cannot join}}
  %0 = relay.stack %a {axis = 0} : (tuple<tensor<3xf32>, tensor<4xf32>>) -> tensor<f32>
  return
}

// -----

func.func @stack_axis(%a: tuple<tensor<3xf32>, tensor<3xf32>>) {
  // expected-error @+1 {{axis 2 is out of range}}
  %0 = relay.stack %a {axis = 2} : (tuple<tensor<3xf32>, tensor<3xf32>>) -> tensor<f32>
  return
}

// -----

func.func @no_parts(%a: tensor<6xf32>) {
  // expected-error @+1 {{cannot split [6] into 0 equal parts}}
  %0 = relay.split %a {indices_or_sections = 0} : (tensor<6xf32>) -> tensor<f32>
  return
}

// -----

func.func @uneven_parts(%a: tensor<6xf32>) {
  // expected-error @+1 {{cannot split [6] into 4 equal parts}}
  %0 = relay.split %a {indices_or_sections = 4} : (tensor<6xf32>) -> tensor<f32>
  return
}

// -----

func.func @countless_parts(%a: tensor<0xf32>) {
  // expected-error @+1 {{equal parts}}
  %0 = relay.split %a {indices_or_sections = 1000000000000} : (tensor<0xf32>) -> tensor<f32>
  return
}

// -----

func.func @falling_cuts(%a: tensor<6xf32>) {
  // expected-error @+1 {{cannot split [6] at [4, 2]}}
  %0 = relay.split %a {indices_or_sections = [4, 2]} : (tensor<6xf32>) -> tensor<f32>
  return
}

// -----

func.func @cut_past_the_end(%a: tensor<6xf32>) {
  // expected-error @+1 {{cannot split [6] at [7]}}
  %0 = relay.split %a {indices_or_sections = [7]} : (tensor<6xf32>) -> tensor<f32>
  return
}

// -----

func.func @slice_axis_twice(%a: tensor<2x3xf32>) {
  // expected-error @+1 {{names axis 1 twice}}
  %0 = relay.strided_slice %a {begin = [0, 0], end = [1, 1], axes = [1, -1]}
    : (tensor<2x3xf32>) -> tensor<f32>
  return
}

// -----

func.func @too_many_bounds(%a: tensor<3xf32>) {
  // expected-error @+1 {{has more bounds or strides than its 1 axes}}
  %0 = relay.strided_slice %a {begin = [0, 0], end = [1]} : (tensor<3xf32>) -> tensor<f32>
  return
}

// -----

func.func @zero_stride(%a: tensor<3xf32>) {
  // expected-error @+1 {{has a stride of 0}}
  %0 = relay.strided_slice %a {begin = [0], end = [1], strides = [0]}
    : (tensor<3xf32>) -> tensor<f32>
  return
}

// -----

func.func @unknown_slice_mode(%a: tensor<3xf32>) {
  // expected-error @+1 {{slice_mode must be one of end, size}}
  %0 = relay.strided_slice %a {begin = [], end = [], slice_mode = "length"}
    : (tensor<3xf32>) -> tensor<f32>
  return
}

// -----

func.func @float_indices(%a: tensor<3xf32>, %b: tensor<2xf32>) {
  // expected-error @+1 {{must be ranked tensor of integers}}
  %0 = relay.take %a, %b : (tensor<3xf32>, tensor<2xf32>) -> tensor<f32>
  return
}

// -----

func.func @batch_past_axis(%a: tensor<2x3xf32>, %b: tensor<2x4xi32>) {
  // expected-error @+1 {{batch_dims 1 does not suit axis 0}}
  %0 = relay.take %a, %b {axis = 0, batch_dims = 1}
    : (tensor<2x3xf32>, tensor<2x4xi32>) -> tensor<f32>
  return
}

// -----

func.func @batch_extents(%a: tensor<2x3xf32>, %b: tensor<5x4xi32>) {
  // expected-error @+1 {{the batch axes of [2, 3] and [5, 4] differ}}
  %0 = relay.take %a, %b {axis = 1, batch_dims = 1}
    : (tensor<2x3xf32>, tensor<5x4xi32>) -> tensor<f32>
  return
}

// -----

func.func @empty_axis(%a: tensor<0x3xf32>, %b: tensor<2xi32>) {
  // expected-error @+1 {{cannot take from an empty axis}}
  %0 = relay.take %a, %b {axis = 0} : (tensor<0x3xf32>, tensor<2xi32>) -> tensor<f32>
  return
}

// -----

func.func @unknown_take_mode(%a: tensor<3xf32>, %b: tensor<2xi32>) {
  // expected-error @+1 {{mode must be one of clip, wrap, fast, error}}
  %0 = relay.take %a, %b {mode = "raise"} : (tensor<3xf32>, tensor<2xi32>) -> tensor<f32>
  return
}

// -----

func.func @like_lacks_axis(%a: tensor<3x4xf32>, %b: tensor<2xf32>) {
  // expected-error @+1 {{cannot slice [3, 4] like [2] along axis 1}}
  %0 = relay.slice_like %a, %b {axes = [1]} : (tensor<3x4xf32>, tensor<2xf32>) -> tensor<f32>
  return
}

// -----

func.func @like_is_longer(%a: tensor<3x4xf32>, %b: tensor<5xf32>) {
  // expected-error @+1 {{cannot slice [3, 4] like [5] along axis 0}}
  %0 = relay.slice_like %a, %b : (tensor<3x4xf32>, tensor<5xf32>) -> tensor<f32>
  return
}
