// RUN: %opt --pass-pipeline='builtin.module(relay-canonicalize-cast)' %s | %match

func.func @main(%arg0: tensor<2xi8>, %arg1: tensor<2xi32>) -> (tensor<2xi32>, tensor<2xi32>) {
  %0 = relay.cast %arg0 {dtype = "int32"} : (tensor<2xi8>) -> tensor<2xi32>
  %1 = relay.add %0, %arg1 : (tensor<2xi32>, tensor<2xi32>) -> tensor<2xi32>
  %2 = relay.multiply %0, %arg1 : (tensor<2xi32>, tensor<2xi32>) -> tensor<2xi32>
  return %1, %2 : tensor<2xi32>, tensor<2xi32>
}

// CHECK:      module {
// CHECK-NEXT:   func.func @main(%arg0: tensor<2xi8>, %arg1: tensor<2xi32>) -> (tensor<2xi32>, tensor<2xi32>) {
// CHECK-NEXT:     %0 = relay.cast %arg0 {dtype = "int32"} : (tensor<2xi8>) -> tensor<2xi32>
// CHECK-NEXT:     %1 = relay.add %0, %arg1 : (tensor<2xi32>, tensor<2xi32>) -> tensor<2xi32>
// CHECK-NEXT:     %2 = relay.cast %arg0 {dtype = "int32"} : (tensor<2xi8>) -> tensor<2xi32>
// CHECK-NEXT:     %3 = relay.multiply %2, %arg1 : (tensor<2xi32>, tensor<2xi32>) -> tensor<2xi32>
// CHECK-NEXT:     return %1, %3 : tensor<2xi32>, tensor<2xi32>
// CHECK-NEXT:   }
// CHECK-NEXT: }
