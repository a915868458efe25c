// RUN: %opt --pass-pipeline='builtin.module(relay-simplify-inference)' %s | %match

func.func @main(%arg0: tensor<4x2xf32>, %arg1: tensor<2xf32>, %arg2: tensor<2xf32>, %arg3: tensor<2xf32>, %arg4: tensor<2xf32>) -> tensor<4x2xf32> {
  %0 = relay.nn.batch_norm %arg0, %arg1, %arg2, %arg3, %arg4 : (tensor<4x2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>) -> tuple<tensor<4x2xf32>, tensor<2xf32>, tensor<2xf32>>
  %1 = relay.tuple_get_item %0 {index = 0 : i64} : (tuple<tensor<4x2xf32>, tensor<2xf32>, tensor<2xf32>>) -> tensor<4x2xf32>
  return %1 : tensor<4x2xf32>
}

// CHECK:      module {
// CHECK-NEXT:   func.func @main(%arg0: tensor<4x2xf32>, %arg1: tensor<2xf32>, %arg2: tensor<2xf32>, %arg3: tensor<2xf32>, %arg4: tensor<2xf32>) -> tensor<4x2xf32> {
// CHECK-NEXT:     %0 = relay.constant dense<9.99999974E-6> : tensor<f32>
// CHECK-NEXT:     %1 = relay.add %arg4, %0 : (tensor<2xf32>, tensor<f32>) -> tensor<2xf32>
// CHECK-NEXT:     %2 = relay.sqrt %1 : (tensor<2xf32>) -> tensor<2xf32>
// CHECK-NEXT:     %3 = relay.constant dense<1.000000e+00> : tensor<f32>
// CHECK-NEXT:     %4 = relay.divide %3, %2 : (tensor<f32>, tensor<2xf32>) -> tensor<2xf32>
// CHECK-NEXT:     %5 = relay.multiply %4, %arg1 : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
// CHECK-NEXT:     %6 = relay.negative %arg3 : (tensor<2xf32>) -> tensor<2xf32>
// CHECK-NEXT:     %7 = relay.multiply %6, %5 : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
// CHECK-NEXT:     %8 = relay.add %7, %arg2 : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
// CHECK-NEXT:     %9 = relay.multiply %arg0, %5 : (tensor<4x2xf32>, tensor<2xf32>) -> tensor<4x2xf32>
// CHECK-NEXT:     %10 = relay.add %9, %8 : (tensor<4x2xf32>, tensor<2xf32>) -> tensor<4x2xf32>
// CHECK-NEXT:     return %10 : tensor<4x2xf32>
// CHECK-NEXT:   }
// CHECK-NEXT: }
