// RUN: %opt --mlir-print-debuginfo --mlir-print-local-scope --pass-pipeline='builtin.module(relay-fuse)' %s | FileCheck %s

!image = tensor<1x4x6x6xf32>
!kernel = tensor<4x4x1x1xf32>

// CHECK-LABEL: @residual
// CHECK-NEXT: relay.fused %arg0, %arg1 :
// CHECK-NEXT: ^bb0(%[[X:[a-z0-9]*]]:
// CHECK-NEXT:   %[[CONV:.*]] = relay.nn.conv2d
// CHECK-NEXT:   relay.add %[[X]], %[[CONV]]
// CHECK-NEXT:   relay.nn.relu
// CHECK-NEXT:   relay.yield
// CHECK-NEXT: } loc(fused["conv", "sum", "relu"])
func.func @residual(%x: !image, %w: !kernel) -> !image {
  %0 = relay.nn.conv2d %x, %w : (!image, !kernel) -> !image loc("conv")
  %1 = relay.add %x, %0 : (!image, !image) -> !image loc("sum")
  %2 = relay.nn.relu %1 : (!image) -> !image loc("relu")
  return %2 : !image
}

// CHECK-LABEL: @nothing_fuses_into_a_convolution
// CHECK-COUNT-2: relay.fused
func.func @nothing_fuses_into_a_convolution(%x: !image, %w: !kernel) -> !image {
  %0 = relay.nn.relu %x : (!image) -> !image
  %1 = relay.nn.conv2d %0, %w : (!image, !kernel) -> !image
  return %1 : !image
}

// CHECK-LABEL: @reshapes
// CHECK: relay.fused %arg0 {reshape_only} :
// CHECK: relay.fused %{{[0-9]+}} :
func.func @reshapes(%x: !image) -> (tensor<1x144xf32>, tensor<144xf32>) {
  %0 = relay.nn.batch_flatten %x : (!image) -> tensor<1x144xf32>
  %1 = relay.squeeze %0 : (tensor<1x144xf32>) -> tensor<144xf32>
  %2 = relay.exp %1 : (tensor<144xf32>) -> tensor<144xf32>
  return %0, %2 : tensor<1x144xf32>, tensor<144xf32>
}

// CHECK-LABEL: @lets_are_barriers
// CHECK: relay.fused
// CHECK: relay.var
// CHECK-NEXT: relay.fused
func.func @lets_are_barriers(%x: !image) -> !image {
  %0 = relay.exp %x : (!image) -> !image
  %a = relay.var %0 {name_hint = "a"} : (!image) -> !image
  %1 = relay.exp %a : (!image) -> !image
  %2 = relay.let %a, %1 : (!image, !image) -> !image
  return %2 : !image
}
