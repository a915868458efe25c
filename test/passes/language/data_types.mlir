// RUN: %opt --relay-fold-constant --relay-cse --canonicalize --symbol-dce %s | FileCheck %s --check-prefix=INSIDE
// RUN: %opt --pass-pipeline='builtin.module(func.func(relay-to-a-normal-form))' %s | FileCheck %s --check-prefix=ANF
// RUN: %opt --relay-to-first-order %s | FileCheck %s --check-prefix=GONE

!A = !relay_ty.var<"A">
!option = !relay_ty.data<"Option", tensor<f32>>

relay.data_type "Option" [!A] {constructors = ["Some", "None"], fields = [tuple<!A>, tuple<>]}

func.func @main(%x: tensor<f32>) -> tensor<f32> {
  %some = relay.construct "Some"(%x) : (tensor<f32>) -> !option
  %y = relay.match %some [{Some = ["held"]}, {None = []}] : (!option) -> tensor<f32> with {
  ^bb0(%held: tensor<f32>):
    %0 = relay.exp %held : (tensor<f32>) -> tensor<f32>
    %1 = relay.exp %held : (tensor<f32>) -> tensor<f32>
    %2 = relay.add %0, %1 : (tensor<f32>, tensor<f32>) -> tensor<f32>
    relay.yield %2 : tensor<f32>
  }, {
    %0 = relay.constant dense<2.0> : tensor<f32>
    %1 = relay.add %0, %0 : (tensor<f32>, tensor<f32>) -> tensor<f32>
    relay.yield %1 : tensor<f32>
  }
  return %y : tensor<f32>
}

// INSIDE:      relay.data_type "Option"
// INSIDE:      relay.match
// INSIDE:        %[[E:.*]] = relay.exp
// INSIDE-NEXT:   relay.add %[[E]], %[[E]]
// INSIDE:        relay.constant dense<4.0

// ANF:      relay.data_type "Option"
// ANF:      relay.construct "Some"
// ANF-NEXT: relay.var
// ANF-NEXT: relay.match

// GONE-NOT:  relay.data_type
// GONE:      func.func @main
// GONE-NEXT:   relay.exp %arg0
// GONE-NEXT:   relay.exp %arg0
// GONE-NEXT:   relay.add
// GONE-NEXT:   return
