// RUN: %opt --pass-pipeline='builtin.module(relay-split-args{max-function-args=3})' %s | %match

func.func @main(%arg0: tensor<1xf32>, %arg1: tensor<2xf32>, %arg2: tensor<3xf32>) -> tensor<6xf32> {
  %0 = relay.tuple %arg0, %arg1, %arg2 : (tensor<1xf32>, tensor<2xf32>, tensor<3xf32>) -> tuple<tensor<1xf32>, tensor<2xf32>, tensor<3xf32>>
  %1 = relay.concatenate %0 {axis = 0} : (tuple<tensor<1xf32>, tensor<2xf32>, tensor<3xf32>>) -> tensor<6xf32>
  return %1 : tensor<6xf32>
}

// CHECK:      module {
// CHECK-NEXT:   func.func @main(%arg0: tensor<1xf32>, %arg1: tensor<2xf32>, %arg2: tensor<3xf32>) -> tensor<6xf32> {
// CHECK-NEXT:     %0 = relay.tuple %arg0, %arg1 : (tensor<1xf32>, tensor<2xf32>) -> tuple<tensor<1xf32>, tensor<2xf32>>
// CHECK-NEXT:     %1 = relay.annotation.stop_fusion %0 : (tuple<tensor<1xf32>, tensor<2xf32>>) -> tuple<tensor<1xf32>, tensor<2xf32>>
// CHECK-NEXT:     %2 = relay.concatenate %1 {axis = 0 : i64} : (tuple<tensor<1xf32>, tensor<2xf32>>) -> tensor<3xf32>
// CHECK-NEXT:     %3 = relay.tuple %2, %arg2 : (tensor<3xf32>, tensor<3xf32>) -> tuple<tensor<3xf32>, tensor<3xf32>>
// CHECK-NEXT:     %4 = relay.annotation.stop_fusion %3 : (tuple<tensor<3xf32>, tensor<3xf32>>) -> tuple<tensor<3xf32>, tensor<3xf32>>
// CHECK-NEXT:     %5 = relay.concatenate %4 {axis = 0 : i64} : (tuple<tensor<3xf32>, tensor<3xf32>>) -> tensor<6xf32>
// CHECK-NEXT:     return %5 : tensor<6xf32>
// CHECK-NEXT:   }
// CHECK-NEXT: }
