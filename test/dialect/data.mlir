// RUN: baton-opt %s --split-input-file --verify-diagnostics | baton-opt --split-input-file | FileCheck %s

!A = !relay_ty.var<"A">
!list = !relay_ty.data<"List", !A>
!vectors = !relay_ty.data<"List", tensor<?xf32>>

// CHECK: relay.data_type "List" [!relay_ty.var<"A">] {constructors = ["Cons", "Nil"]
relay.data_type "List" [!A] {constructors = ["Cons", "Nil"], fields = [tuple<!A, !list>, tuple<>]}

func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
  // CHECK: relay.construct "Nil"() : () -> !relay_ty.data<"List", tensor<?xf32>>
  %nil = relay.construct "Nil"() : () -> !vectors
  %one = relay.construct "Cons"(%x, %nil) : (tensor<2xf32>, !vectors) -> !relay_ty.data<"List", tensor<2xf32>>
  // CHECK: relay.constructor "Cons" : !relay_ty.forall<
  %cons = relay.constructor "Cons" : !relay_ty.forall<(!A, !list) -> !list, !A>
  // CHECK: relay.match %{{.*}} [{Cons = ["head", unit]}, unit] {complete = false}
  %y = relay.match %nil [{Cons = ["head", unit]}, unit] {complete = false} : (!vectors) -> tensor<2xf32> with {
  ^bb0(%head: tensor<?xf32>):
    relay.yield %head : tensor<?xf32>
  }, {
    relay.yield %x : tensor<2xf32>
  }
  return %y : tensor<2xf32>
}

// -----

relay.data_type "T" [] {constructors = [], fields = []}
// expected-error @below {{defines "T" a second time}}
relay.data_type "T" [] {constructors = [], fields = []}

// -----

// expected-error @below {{needs type variables as its parameters}}
relay.data_type "T" [tensor<f32>] {constructors = [], fields = []}

// -----

// expected-error @below {{has an empty or repeated constructor "A"}}
relay.data_type "T" [] {constructors = ["A", "A"], fields = [tuple<>, tuple<>]}

// -----

// expected-error @below {{needs a tuple of fields for each constructor}}
relay.data_type "T" [] {constructors = ["A"], fields = [tensor<f32>]}

// -----

func.func @undefined() {
  // expected-error @below {{is not a data type of the module}}
  %0 = relay.construct "A"() : () -> !relay_ty.data<"T">
  return
}

// -----

relay.data_type "T" [] {constructors = ["A"], fields = [tuple<tensor<f32>>]}
func.func @arguments(%x: tensor<f32>) {
  // expected-error @below {{"T" takes 0 type argument(s)}}
  %0 = relay.construct "A"(%x) : (tensor<f32>) -> !relay_ty.data<"T", tensor<f32>>
  return
}

// -----

relay.data_type "T" [] {constructors = ["A"], fields = [tuple<tensor<f32>>]}
func.func @unknown_constructor(%x: tensor<f32>) {
  // expected-error @below {{"T" has none of that name}}
  %0 = relay.construct "B"() : () -> !relay_ty.data<"T">
  return
}

// -----

relay.data_type "T" [] {constructors = ["A"], fields = [tuple<tensor<f32>>]}
func.func @fields(%x: tensor<f32>) {
  // expected-error @below {{needs its list of fields to fit}}
  %0 = relay.construct "A"() : () -> !relay_ty.data<"T">
  return
}

// -----

relay.data_type "T" [] {constructors = ["A"], fields = [tuple<tensor<f32>>]}
func.func @function_value(%x: tensor<f32>) {
  // expected-error @below {{needs its list of fields to fit}}
  %0 = relay.constructor "A" : (tensor<i1>) -> !relay_ty.data<"T">
  return
}

// -----

relay.data_type "T" [] {constructors = ["A"], fields = [tuple<tensor<f32>>]}
func.func @regions(%x: tensor<f32>, %t: !relay_ty.data<"T">) {
  // expected-error @below {{needs a region for each pattern}}
  %0 = relay.match %t [unit, unit] : (!relay_ty.data<"T">) -> tensor<f32> with {
    relay.yield %x : tensor<f32>
  }
  return
}

// -----

relay.data_type "T" [] {constructors = ["A"], fields = [tuple<tensor<f32>>]}
func.func @pattern(%x: tensor<f32>, %t: !relay_ty.data<"T">) {
  // expected-error @below {{which does not suit}}
  %0 = relay.match %t [{A = []}] : (!relay_ty.data<"T">) -> tensor<f32> with {
    relay.yield %x : tensor<f32>
  }
  return
}

// -----

relay.data_type "T" [] {constructors = ["A"], fields = [tuple<tensor<f32>>]}
func.func @variables(%x: tensor<f32>, %t: !relay_ty.data<"T">) {
  // expected-error @below {{needs the arguments of its clause #0 to fit}}
  %0 = relay.match %t [{A = ["a"]}] : (!relay_ty.data<"T">) -> tensor<f32> with {
    relay.yield %x : tensor<f32>
  }
  return
}

// -----

relay.data_type "T" [] {constructors = ["A"], fields = [tuple<tensor<f32>>]}
func.func @result(%x: tensor<f32>, %t: !relay_ty.data<"T">) {
  // expected-error @below {{needs the result of its clause #0 to fit}}
  %0 = relay.match %t [unit] : (!relay_ty.data<"T">) -> tensor<i1> with {
    relay.yield %x : tensor<f32>
  }
  return
}
