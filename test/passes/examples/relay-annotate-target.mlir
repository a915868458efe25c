// RUN: %opt --pass-pipeline='builtin.module(relay-annotate-target{targets=dnnl})' %s | %match

func.func @main(%arg0: tensor<8xf32>) -> tensor<8xf32> {
  %0 = relay.tanh %arg0 : (tensor<8xf32>) -> tensor<8xf32>
  %1 = relay.exp %0 : (tensor<8xf32>) -> tensor<8xf32>
  return %1 : tensor<8xf32>
}

// CHECK:      module {
// CHECK-NEXT:   func.func @main(%arg0: tensor<8xf32> {relay.name = "input0"}) -> tensor<8xf32> {
// CHECK-NEXT:     %0 = relay.annotation.compiler_begin %arg0 {compiler = "dnnl"} : (tensor<8xf32>) -> tensor<8xf32>
// CHECK-NEXT:     %1 = relay.tanh %0 : (tensor<8xf32>) -> tensor<8xf32>
// CHECK-NEXT:     %2 = relay.annotation.compiler_end %1 {compiler = "dnnl"} : (tensor<8xf32>) -> tensor<8xf32>
// CHECK-NEXT:     %3 = relay.annotation.compiler_begin %2 {compiler = "default"} : (tensor<8xf32>) -> tensor<8xf32>
// CHECK-NEXT:     %4 = relay.exp %3 : (tensor<8xf32>) -> tensor<8xf32>
// CHECK-NEXT:     %5 = relay.annotation.compiler_end %4 {compiler = "default"} : (tensor<8xf32>) -> tensor<8xf32>
// CHECK-NEXT:     return %5 : tensor<8xf32>
// CHECK-NEXT:   }
// CHECK-NEXT: }
