// RUN: %opt --split-input-file --verify-diagnostics %s

// Ill-formed constants, tuples and fused groups.

func.func @past_the_end(%a: tuple<tensor<3xf32>>) {
  // expected-error @+1 {{index 1 is out of range for a tuple of 1}}
  %0 = relay.tuple_get_item %a {index = 1} : (tuple<tensor<3xf32>>) -> tensor<f32>
  return
}

// -----

func.func @negative_index(%a: tuple<tensor<3xf32>>) {
  // expected-error @+1 {{index -1 is out of range}}
  %0 = relay.tuple_get_item %a {index = -1} : (tuple<tensor<3xf32>>) -> tensor<f32>
  return
}

// -----

func.func @not_a_tuple(%a: tensor<3xf32>) {
  // expected-error @+1 {{must be tuple}}
  %0 = relay.tuple_get_item %a {index = 0} : (tensor<3xf32>) -> tensor<f32>
  return
}

// -----

func.func @annotation_changes_type(%a: tensor<3xf32>) {
  // expected-error @+1 {{should have the result type 'tensor<3xf32>'}}
  %0 = relay.annotation.stop_fusion %a : (tensor<3xf32>) -> tensor<f32>
  return
}

// -----

func.func @sparse_constant() {
  // expected-error @+1 {{needs a dense or dense_resource value}}
  %0 = relay.constant sparse<[[0]], [1.0]> : tensor<3xf32>
  return
}

// -----

func.func @short_resource() {
  // expected-error @+1 {{has a resource of 4 bytes, which does not fit 'tensor<3xf32>'}}
  %0 = relay.constant dense_resource<short> : tensor<3xf32>
  return
}

{-# dialect_resources: {builtin: {short: "0x040000000000803F"}} #-}

// -----

func.func @fused_arguments(%a: tensor<3xf32>) {
  // expected-error @+1 {{needs block arguments of its operands' types}}
  %0 = relay.fused %a : (tensor<3xf32>) -> tensor<4xf32> {
  ^bb0(%p: tensor<4xf32>):
    relay.yield %p : tensor<4xf32>
  }
  return
}

// -----

func.func @fused_result(%a: tensor<3xf32>) {
  // expected-error @+1 {{must end in a relay.yield of 'tensor<4xf32>'}}
  %0 = relay.fused %a : (tensor<3xf32>) -> tensor<4xf32> {
  ^bb0(%p: tensor<3xf32>):
    relay.yield %p : tensor<3xf32>
  }
  return
}
