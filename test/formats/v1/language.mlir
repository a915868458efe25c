// RUN: %opt %s -o /dev/null

// Lets, a ref, a closure and a generic function.
module {
  func.func private @twice(%arg0: (!relay_ty.var<"A">) -> !relay_ty.var<"A"> {relay.name = "f"}, %arg1: !relay_ty.var<"A"> {relay.name = "x"}) -> !relay_ty.var<"A"> attributes {type_params = [!relay_ty.var<"A">]} {
    %0 = relay.call %arg0, %arg1 : ((!relay_ty.var<"A">) -> !relay_ty.var<"A">, !relay_ty.var<"A">) -> !relay_ty.var<"A">
    %1 = relay.call %arg0, %0 : ((!relay_ty.var<"A">) -> !relay_ty.var<"A">, !relay_ty.var<"A">) -> !relay_ty.var<"A">
    return %1 : !relay_ty.var<"A">
  }
  func.func @main(%arg0: tensor<2xf32> {relay.name = "x"}) -> tensor<f32> {
    %0 = relay.constant dense<0.000000e+00> : tensor<f32>
    %1 = relay.ref_create %0 : (tensor<f32>) -> !relay_ty.ref<tensor<f32>>
    %2 = relay.var %1 {name_hint = "total"} : (!relay_ty.ref<tensor<f32>>) -> !relay_ty.ref<tensor<f32>>
    %3 = relay.multiply %arg0, %arg0 : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
    %4 = relay.sum %3 : (tensor<2xf32>) -> tensor<f32>
    %5 = relay.ref_write %2, %4 : (!relay_ty.ref<tensor<f32>>, tensor<f32>) -> tuple<>
    %6 = relay.var %5 {name_hint = "_"} : (tuple<>) -> tuple<>
    %7 = relay.function {parameter_names = ["v"]} : (tensor<f32>) -> tensor<f32> {
    ^bb0(%arg1: tensor<f32>):
      %18 = relay.constant dense<2.000000e+00> : tensor<f32>
      %19 = relay.divide %arg1, %18 : (tensor<f32>, tensor<f32>) -> tensor<f32>
      relay.yield %19 : tensor<f32>
    }
    %8 = relay.var %7 {name_hint = "halve"} : ((tensor<f32>) -> tensor<f32>) -> ((tensor<f32>) -> tensor<f32>)
    %f = constant @twice : ((!relay_ty.var<"A">) -> !relay_ty.var<"A">, !relay_ty.var<"A">) -> !relay_ty.var<"A">
    %9 = relay.generalize %f {type_params = [!relay_ty.var<"A">]} : (((!relay_ty.var<"A">) -> !relay_ty.var<"A">, !relay_ty.var<"A">) -> !relay_ty.var<"A">) -> !relay_ty.forall<((!relay_ty.var<"'0">) -> !relay_ty.var<"'0">, !relay_ty.var<"'0">) -> !relay_ty.var<"'0">, !relay_ty.var<"'0">>
    %10 = relay.ref_read %2 : (!relay_ty.ref<tensor<f32>>) -> tensor<f32>
    %11 = relay.instantiate %9 {type_args = [tensor<f32>]} : (!relay_ty.forall<((!relay_ty.var<"'0">) -> !relay_ty.var<"'0">, !relay_ty.var<"'0">) -> !relay_ty.var<"'0">, !relay_ty.var<"'0">>) -> (((tensor<f32>) -> tensor<f32>, tensor<f32>) -> tensor<f32>)
    %12 = relay.call %11, %8, %10 : (((tensor<f32>) -> tensor<f32>, tensor<f32>) -> tensor<f32>, (tensor<f32>) -> tensor<f32>, tensor<f32>) -> tensor<f32>
    %13 = relay.tuple %12 : (tensor<f32>) -> tuple<tensor<f32>>
    %14 = relay.tuple_get_item %13 {index = 0 : i64} : (tuple<tensor<f32>>) -> tensor<f32>
    %15 = relay.let %8, %14 : ((tensor<f32>) -> tensor<f32>, tensor<f32>) -> tensor<f32>
    %16 = relay.let %6, %15 : (tuple<>, tensor<f32>) -> tensor<f32>
    %17 = relay.let %2, %16 : (!relay_ty.ref<tensor<f32>>, tensor<f32>) -> tensor<f32>
    return %17 : tensor<f32>
  }
}
