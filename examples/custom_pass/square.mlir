// RUN: baton-opt --load-python=%S/square.py --pass-pipeline='builtin.module(relay-fold-constant,square-on-ops)' %s | FileCheck %s
// RUN: baton-opt --load-python=%S/square.py --pass-pipeline='builtin.module(relay-fold-constant,square-on-exprs)' %s | FileCheck %s

// CHECK-LABEL: @square
// CHECK-NEXT: relay.multiply %arg0, %arg0
// CHECK-NEXT: return
func.func @square(%x: tensor<4xf32>) -> tensor<4xf32> {
  %one = relay.constant dense<1.0> : tensor<f32>
  %two = relay.add %one, %one : (tensor<f32>, tensor<f32>) -> tensor<f32>
  %0 = relay.power %x, %two : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
  return %0 : tensor<4xf32>
}

// CHECK-LABEL: @cube
// CHECK: relay.power
func.func @cube(%x: tensor<4xf32>) -> tensor<4xf32> {
  %three = relay.constant dense<3.0> : tensor<f32>
  %0 = relay.power %x, %three : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
  return %0 : tensor<4xf32>
}
