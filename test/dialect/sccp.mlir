// RUN: %opt --sccp --canonicalize %s | FileCheck %s
// RUN: %opt --inline='default-pipeline=' --relay-cse --relay-fold-constant %s \
// RUN:   | FileCheck %s --check-prefix=RELAY

!t = tensor<4xf32>

// CHECK-LABEL: @scale
// CHECK-NEXT: return %arg0
func.func private @scale(%x: !t, %factor: !t) -> !t {
  %0 = relay.multiply %x, %factor : (!t, !t) -> !t
  return %0 : !t
}

// Relay's passes, and the inliner as the pipelines run it, apply no folder.
// RELAY-LABEL: @through_a_call
// RELAY: relay.multiply
func.func @through_a_call(%x: !t) -> !t {
  %one = relay.constant dense<1.0> : !t
  %0 = func.call @scale(%x, %one) : (!t, !t) -> !t
  return %0 : !t
}

// The state is constant only in the first iteration.
// CHECK-LABEL: @varying_state
// CHECK: scf.for {{.*}} iter_args(%[[STATE:.*]] = %
// CHECK-NEXT: relay.exp %[[STATE]]
func.func @varying_state(%lower: index, %upper: index, %step: index) -> !t {
  %one = relay.constant dense<1.0> : !t
  %0 = scf.for %i = %lower to %upper step %step iter_args(%state = %one) -> !t {
    %1 = relay.tuple %state : (!t) -> tuple<!t>
    %2 = relay.tuple_get_item %1 {index = 0} : (tuple<!t>) -> !t
    %3 = relay.exp %2 : (!t) -> !t
    scf.yield %3 : !t
  }
  return %0 : !t
}
