// RUN: %opt --pass-pipeline='builtin.module(relay-inline,relay-remove-unused-functions)' %s \
// RUN:   | FileCheck %s --implicit-check-not=@marked --implicit-check-not=@unused

// CHECK-LABEL: func.func @main
// CHECK-NEXT: relay.exp
// CHECK-NEXT: call @plain
// CHECK-LABEL: func.func private @plain
func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
  %0 = call @marked(%x) : (tensor<2xf32>) -> tensor<2xf32>
  %1 = call @plain(%0) : (tensor<2xf32>) -> tensor<2xf32>
  return %1 : tensor<2xf32>
}

func.func private @marked(%x: tensor<2xf32>) -> tensor<2xf32> attributes {relay.Inline = 1 : i32} {
  %0 = relay.exp %x : (tensor<2xf32>) -> tensor<2xf32>
  return %0 : tensor<2xf32>
}

func.func private @plain(%x: tensor<2xf32>) -> tensor<2xf32> {
  return %x : tensor<2xf32>
}

func.func private @unused(%x: tensor<2xf32>) -> tensor<2xf32> {
  return %x : tensor<2xf32>
}
