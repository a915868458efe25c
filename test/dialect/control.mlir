// RUN: %opt --split-input-file --verify-diagnostics %s

// Ill-formed branches, loops, lets and function values.

func.func @vector_condition(%c: tensor<2xi1>, %x: tensor<2xf32>) {
  // expected-error @+1 {{needs its condition to fit}}
  %0 = relay.if %c : (tensor<2xi1>) -> tensor<2xf32> {
    relay.yield %x : tensor<2xf32>
  } else {
    relay.yield %x : tensor<2xf32>
  }
  return
}

// -----

func.func @branches_differ(%c: tensor<i1>, %x: tensor<2xf32>) {
  // expected-error @+1 {{needs the result of its false branch to fit}}
  %0 = relay.if %c : (tensor<i1>) -> tensor<?xf32> {
    relay.yield %x : tensor<2xf32>
  } else {
    relay.yield %c : tensor<i1>
  }
  return
}

// -----

func.func @no_state(%c: tensor<i1>) {
  // expected-error @+1 {{needs the arguments of its condition}}
  %0 = relay.while %c : (tensor<i1>) -> tensor<i1> {
    relay.yield %c : tensor<i1>
  } do {
    relay.yield %c : tensor<i1>
  }
  return
}

// -----

func.func @state_changes(%c: tensor<i1>, %x: tensor<2xf32>) {
  // expected-error @+1 {{needs the result of its body to fit}}
  %0 = relay.while %x : (tensor<2xf32>) -> tensor<2xf32> {
  ^bb0(%s: tensor<2xf32>):
    relay.yield %c : tensor<i1>
  } do {
  ^bb0(%s: tensor<2xf32>):
    relay.yield %c : tensor<i1>
  }
  return
}

// -----

func.func @wrong_annotation(%x: tensor<2xf32>) {
  // expected-error @+1 {{needs its value to fit}}
  %0 = relay.var %x {name_hint = "v"} : (tensor<2xf32>) -> tensor<3xf32>
  return
}

// -----

func.func @coercion_is_no_cast(%x: tensor<2xf32>) {
  // expected-error @+1 {{needs its value to fit}}
  %0 = relay.coerce %x : (tensor<2xf32>) -> tensor<?xi32>
  return
}

// -----

func.func @no_argument_for_itself(%x: tensor<2xf32>) {
  // expected-error @+1 {{needs the arguments of its body}}
  %0 = relay.function {recursive = true} : () -> tensor<2xf32> {
    relay.yield %x : tensor<2xf32>
  }
  return
}

// -----

func.func @two_results(%x: tensor<2xf32>) {
  // expected-error @+1 {{needs a type with one result}}
  %0 = relay.function : () -> (tensor<2xf32>, tensor<2xf32>) {
    relay.yield %x : tensor<2xf32>
  }
  return
}

// -----

func.func @argument_missing(%f: (tensor<2xf32>) -> tensor<2xf32>) {
  // expected-error @+1 {{has arguments or a result that do not fit}}
  %0 = relay.call %f : ((tensor<2xf32>) -> tensor<2xf32>) -> tensor<2xf32>
  return
}
