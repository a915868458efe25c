// RUN: baton-opt %s --split-input-file --verify-diagnostics | FileCheck %s

!T = !relay_ty.var<"T">
!identity = !relay_ty.forall<(!T) -> !T, !T>
!cell = !relay_ty.ref<tensor<f32>>

// CHECK: relay.function {{.*}} : !relay_ty.forall<(!relay_ty.var<"T">) -> !relay_ty.var<"T">, !relay_ty.var<"T">>
// CHECK: relay.ref_write {{.*}} : (!relay_ty.ref<tensor<f32>>, tensor<f32>) -> tuple<>
func.func @main(%x: tensor<f32>) -> tuple<> {
  %0 = relay.function {type_params = [!T]} : !identity {
  ^bb0(%a: !T):
    relay.yield %a : !T
  }
  %1 = relay.instantiate %0 {type_args = [!cell]} : (!identity) -> ((!cell) -> !cell)
  %2 = relay.ref_create %x : (tensor<f32>) -> !cell
  %3 = relay.call %1, %2 : ((!cell) -> !cell, !cell) -> !cell
  %4 = relay.ref_write %3, %x : (!cell, tensor<f32>) -> tuple<>
  return %4 : tuple<>
}

// -----

func.func @create(%x: tensor<f32>) {
  // expected-error @+1 {{needs its value to fit}}
  %0 = relay.ref_create %x : (tensor<f32>) -> !relay_ty.ref<tensor<i32>>
  return
}

// -----

func.func @read(%r: !relay_ty.ref<tensor<i32>>) {
  // expected-error @+1 {{needs its result to fit}}
  %0 = relay.ref_read %r : (!relay_ty.ref<tensor<i32>>) -> tensor<f32>
  return
}

// -----

func.func @write(%r: !relay_ty.ref<tensor<i32>>, %x: tensor<f32>) {
  // expected-error @+1 {{needs its value to fit}}
  %0 = relay.ref_write %r, %x : (!relay_ty.ref<tensor<i32>>, tensor<f32>) -> tuple<>
  return
}

// -----

func.func @instantiate(%f: !relay_ty.forall<() -> !relay_ty.var<"T">, !relay_ty.var<"T">>) {
  // expected-error @+1 {{cannot get}}
  %0 = relay.instantiate %f {type_args = [tensor<i32>]} : (!relay_ty.forall<() -> !relay_ty.var<"T">, !relay_ty.var<"T">>) -> (() -> tensor<f32>)
  return
}

// -----

func.func @generic() {
  // expected-error @+1 {{needs type_params}}
  %0 = relay.function : !relay_ty.forall<(tuple<>) -> tuple<>, !relay_ty.var<"T">> {
  ^bb0(%a: tuple<>):
    relay.yield %a : tuple<>
  }
  return
}

// -----

func.func @entropy(%x: tensor<3xf32>) {
  // expected-error @+1 {{needs two matrices of one shape}}
  %0 = relay.nn.cross_entropy %x, %x : (tensor<3xf32>, tensor<3xf32>) -> tensor<f32>
  return
}

// -----

func.func @one_hot(%i: tensor<3xi32>, %x: tensor<f32>) {
  // expected-error @+1 {{out of range}}
  %0 = relay.one_hot %i, %x, %x {depth = 2, axis = 2} : (tensor<3xi32>, tensor<f32>, tensor<f32>) -> tensor<3x2xf32>
  return
}
