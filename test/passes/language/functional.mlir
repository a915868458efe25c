// RUN: baton-opt %s --pass-pipeline='builtin.module(relay-gradient)' | FileCheck %s --check-prefix=REFS
// RUN: baton-opt %s --pass-pipeline='builtin.module(relay-gradient,relay-to-cps,relay-un-cps,relay-lambda-lift,relay-eta-expand,relay-partial-evaluate,relay-dead-code-elimination{inline-once},relay-remove-unused-functions)' | FileCheck %s --implicit-check-not=relay.ref --implicit-check-not=relay.function
// RUN: baton-opt %s --pass-pipeline='builtin.module(relay-first-order-gradient,relay-lazy-gradient-init,relay-to-first-order)' | FileCheck %s --check-prefix=LAZY --implicit-check-not=relay.add

// REFS: relay.ref_create {{.*}} -> !relay_ty.ref<() -> tuple<>>

// CHECK: relay.sin
// CHECK: relay.cos
// CHECK: relay.multiply

// LAZY: relay.sin
// LAZY: relay.cos
// LAZY-NOT: relay.multiply
func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
  %0 = relay.sin %x : (tensor<2xf32>) -> tensor<2xf32>
  return %0 : tensor<2xf32>
}
