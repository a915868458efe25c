// RUN: %opt --pass-pipeline='builtin.module(relay-simplify-expr)' %s | %match

func.func @main(%arg0: tensor<2x3xf32>) -> tensor<3x2xf32> {
  %0 = relay.reshape %arg0 {newshape = [6]} : (tensor<2x3xf32>) -> tensor<6xf32>
  %1 = relay.reshape %0 {newshape = [3, 2]} : (tensor<6xf32>) -> tensor<3x2xf32>
  %2 = relay.constant dense<1.000000e+00> : tensor<f32>
  %3 = relay.multiply %1, %2 : (tensor<3x2xf32>, tensor<f32>) -> tensor<3x2xf32>
  return %3 : tensor<3x2xf32>
}

// CHECK:      module {
// CHECK-NEXT:   func.func @main(%arg0: tensor<2x3xf32>) -> tensor<3x2xf32> {
// CHECK-NEXT:     %0 = relay.reshape %arg0 {newshape = [3, 2]} : (tensor<2x3xf32>) -> tensor<3x2xf32>
// CHECK-NEXT:     return %0 : tensor<3x2xf32>
// CHECK-NEXT:   }
// CHECK-NEXT: }
