// RUN: %opt --pass-pipeline='builtin.module(relay-defuse-ops)' %s | FileCheck %s

// CHECK-LABEL: @nested
// CHECK-NEXT: %[[R:.*]] = relay.subtract %arg1, %arg0
// CHECK-NEXT: return %[[R]]
func.func @nested(%x: tensor<f32>, %y: tensor<f32>) -> tensor<f32> {
  %0 = relay.fused %y, %x : (tensor<f32>, tensor<f32>) -> tensor<f32> {
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %1 = relay.fused %a, %b : (tensor<f32>, tensor<f32>) -> tensor<f32> {
    ^bb0(%c: tensor<f32>, %d: tensor<f32>):
      %2 = relay.subtract %c, %d : (tensor<f32>, tensor<f32>) -> tensor<f32>
      relay.yield %2 : tensor<f32>
    }
    relay.yield %1 : tensor<f32>
  }
  return %0 : tensor<f32>
}

// CHECK-LABEL: @another_compilers
// CHECK-NEXT: relay.fused
func.func @another_compilers(%x: tensor<f32>) -> tensor<f32> attributes {relay.Compiler = "npu"} {
  %0 = relay.fused %x : (tensor<f32>) -> tensor<f32> {
  ^bb0(%a: tensor<f32>):
    relay.yield %a : tensor<f32>
  }
  return %0 : tensor<f32>
}
