// RUN: %opt --split-input-file --verify-diagnostics %s | FileCheck %s

// Calls of operators that are registered from Python.

// CHECK: relay.custom "my.scale"(%arg0) {op_attrs = {by = 2.000000e+00 : f64}, op_pattern = 0 : i64}
func.func @call(%a: tensor<3xf32>) {
  %0 = relay.custom "my.scale"(%a) {op_attrs = {by = 2.0}, op_pattern = 0} : (tensor<3xf32>) -> tensor<3xf32>
  return
}

// -----

func.func @no_name() {
  // expected-error @+1 {{needs the name of an operator}}
  %0 = relay.custom ""() : () -> tensor<f32>
  return
}

// -----

func.func @wrong_pattern() {
  // expected-error @+1 {{needs an op_pattern from 0 to 4, or 8, but has 7}}
  %0 = relay.custom "my.op"() {op_pattern = 7} : () -> tensor<f32>
  return
}
