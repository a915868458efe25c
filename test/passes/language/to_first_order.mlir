// RUN: %opt --split-input-file --verify-diagnostics --pass-pipeline='builtin.module(relay-to-first-order)' %s | FileCheck %s

// CHECK-LABEL: func.func @main
// CHECK-NEXT: %[[ONCE:.*]] = relay.add %arg0, %arg0
// CHECK-NEXT: %[[TWICE:.*]] = relay.add %[[ONCE]], %arg0
// CHECK-NEXT: return %[[TWICE]]
// CHECK-NOT: @twice
func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
  %f = relay.function : (tensor<2xf32>) -> tensor<2xf32> {
  ^bb0(%p: tensor<2xf32>):
    %0 = relay.add %p, %x : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
    relay.yield %0 : tensor<2xf32>
  }
  %1 = call @twice(%f, %x) : ((tensor<2xf32>) -> tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  return %1 : tensor<2xf32>
}

func.func private @twice(%f: (tensor<2xf32>) -> tensor<2xf32>, %x: tensor<2xf32>) -> tensor<2xf32> {
  %0 = relay.call %f, %x : ((tensor<2xf32>) -> tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  %1 = relay.call %f, %0 : ((tensor<2xf32>) -> tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  return %1 : tensor<2xf32>
}

// -----

// CHECK-LABEL: func.func @tail
// CHECK: relay.while
// CHECK: relay.logical_not
// CHECK: } do {
// CHECK-NOT: call
func.func @tail(%done: tensor<i1>, %x: tensor<2xf32>) -> tensor<2xf32> {
  %0 = relay.if %done : (tensor<i1>) -> tensor<2xf32> {
    relay.yield %x : tensor<2xf32>
  } else {
    %1 = relay.constant dense<true> : tensor<i1>
    %2 = func.call @tail(%1, %x) : (tensor<i1>, tensor<2xf32>) -> tensor<2xf32>
    relay.yield %2 : tensor<2xf32>
  }
  return %0 : tensor<2xf32>
}

// -----

// expected-error @+1 {{@main is recursive, so it cannot be compiled}}
module {
  func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
    %0 = call @main(%x) : (tensor<2xf32>) -> tensor<2xf32>
    %1 = relay.exp %0 : (tensor<2xf32>) -> tensor<2xf32>
    return %1 : tensor<2xf32>
  }
}
