// RUN: %opt --pass-pipeline='builtin.module(relay-dead-code-elimination)' %s | FileCheck %s --check-prefix=DEAD
// RUN: %opt --pass-pipeline='builtin.module(func.func(relay-dead-code-elimination{inline-once}))' %s | FileCheck %s --check-prefix=ONCE
// RUN: %opt --pass-pipeline='builtin.module(relay-to-graph-normal-form)' %s | FileCheck %s --check-prefix=GRAPH
// RUN: %opt --pass-pipeline='builtin.module(relay-to-a-normal-form)' %s | FileCheck %s --check-prefix=ANF
// RUN: %opt --pass-pipeline='builtin.module(relay-to-basic-block-normal-form)' %s | FileCheck %s --check-prefix=BLOCK

// let dead = exp(x); let once = -x; let twice = tanh(once); twice + twice
func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
  %0 = relay.exp %x : (tensor<2xf32>) -> tensor<2xf32>
  %dead = relay.var %0 {name_hint = "dead"} : (tensor<2xf32>) -> tensor<2xf32>
  %1 = relay.negative %x : (tensor<2xf32>) -> tensor<2xf32>
  %once = relay.var %1 {name_hint = "once"} : (tensor<2xf32>) -> tensor<2xf32>
  %2 = relay.tanh %once : (tensor<2xf32>) -> tensor<2xf32>
  %twice = relay.var %2 {name_hint = "twice"} : (tensor<2xf32>) -> tensor<2xf32>
  %3 = relay.add %twice, %twice : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  %4 = relay.let %twice, %3 : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  %5 = relay.let %once, %4 : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  %6 = relay.let %dead, %5 : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  return %6 : tensor<2xf32>
}

// DEAD-NOT: relay.exp
// DEAD: name_hint = "once"
// DEAD: name_hint = "twice"

// ONCE-LABEL: @main
// ONCE-NEXT: %[[N:.*]] = relay.negative
// ONCE-NEXT: relay.tanh %[[N]]
// ONCE-NEXT: name_hint = "twice"

// GRAPH-LABEL: @main
// GRAPH-NEXT: relay.negative
// GRAPH-NEXT: %[[T:.*]] = relay.tanh
// GRAPH-NEXT: relay.add %[[T]], %[[T]]
// GRAPH-NEXT: return

// ANF: %[[SUM:.*]] = relay.add
// ANF-NEXT: relay.var %[[SUM]]

// BLOCK-LABEL: @branches
// BLOCK-NEXT: %[[E:.*]] = relay.exp
// BLOCK-NEXT: %[[V:.*]] = relay.var %[[E]]
// BLOCK-NEXT: relay.if
// BLOCK-NEXT: %[[N:.*]] = relay.negative %[[V]]
// BLOCK-NEXT: relay.yield %[[N]]
func.func @branches(%c: tensor<i1>, %x: tensor<2xf32>) -> tensor<2xf32> {
  %0 = relay.exp %x : (tensor<2xf32>) -> tensor<2xf32>
  %1 = relay.if %c : (tensor<i1>) -> tensor<2xf32> {
    %2 = relay.negative %0 : (tensor<2xf32>) -> tensor<2xf32>
    relay.yield %2 : tensor<2xf32>
  } else {
    relay.yield %0 : tensor<2xf32>
  }
  return %1 : tensor<2xf32>
}
