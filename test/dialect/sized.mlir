// RUN: %opt --split-input-file --verify-diagnostics %s | FileCheck %s

// CHECK-LABEL: @formulas
// CHECK-SAME: relay.sizes = {{\[\[}}"n", 6]]
// CHECK: relay.sized.reshape %arg0 {shape = ["2 * n", 3]} : (tensor<?x6xf32>) -> tensor<?x3xf32>
// CHECK: relay.sized.broadcast_to %arg0 {shape = [2, "n", 6]}
// CHECK: relay.sized.slice %arg0 {begin = ["n - 1", 0], shape = [1, 3], strides = [1, 2]}
// CHECK: relay.sized.range {shape = ["n"]} : () -> tensor<?xi64>
// CHECK: relay.sized.values {shape = [2], values = ["n", 6]} : () -> tensor<2xi64>
func.func @formulas(%x: tensor<?x6xf32>) attributes {relay.sizes = [["n", 6]]} {
  %0 = relay.sized.reshape %x {shape = ["2 * n", 3]} : (tensor<?x6xf32>) -> tensor<?x3xf32>
  %1 = relay.sized.broadcast_to %x {shape = [2, "n", 6]} : (tensor<?x6xf32>) -> tensor<2x?x6xf32>
  %2 = relay.sized.slice %x {begin = ["n - 1", 0], shape = [1, 3], strides = [1, 2]}
    : (tensor<?x6xf32>) -> tensor<1x3xf32>
  %3 = relay.sized.range {shape = ["n"]} : () -> tensor<?xi64>
  %4 = relay.sized.values {values = ["n", 6], shape = [2]} : () -> tensor<2xi64>
  return
}

// -----

func.func @negative_extent(%x: tensor<?xf32>) {
  // expected-error @+1 {{relay.sized.reshape}}
  %0 = relay.sized.reshape %x {shape = [-1]} : (tensor<?xf32>) -> tensor<?xf32>
  return
}

// -----

func.func @lower_rank(%x: tensor<?x1xf32>) {
  // expected-error @+1 {{cannot broadcast to a lower rank}}
  %0 = relay.sized.broadcast_to %x {shape = ["n"]} : (tensor<?x1xf32>) -> tensor<?xf32>
  return
}

// -----

func.func @missing_axis(%x: tensor<?x4xf32>) {
  // expected-error @+1 {{begin and shape need an entry for each of 2 axes}}
  %0 = relay.sized.slice %x {begin = [0], shape = ["n", 4], strides = [1, 1]}
    : (tensor<?x4xf32>) -> tensor<?x4xf32>
  return
}

// -----

func.func @too_few_values() {
  // expected-error @+1 {{has 1 value(s), which do not fill its shape}}
  %0 = relay.sized.values {values = ["n"], shape = [2]} : () -> tensor<2xi64>
  return
}

// -----

func.func @not_a_formula() {
  // expected-error @+1 {{numbers or formulas}}
  %0 = relay.sized.range {shape = [1.5]} : () -> tensor<?xi64>
  return
}
