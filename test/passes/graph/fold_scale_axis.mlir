// RUN: %opt --pass-pipeline='builtin.module(func.func(relay-fold-scale-axis))' %s | FileCheck %s

!row = tensor<?x2xf32>
!matrix = tensor<2x2xf32>
!vector = tensor<2xf32>

// CHECK-LABEL: @backward
// CHECK-NEXT: relay.constant dense<{{\[}}[2.000000e+00, 2.000000e+00], [3.000000e+00, 3.000000e+00]]>
// CHECK-NEXT: relay.nn.dense
// CHECK-NEXT: relay.nn.relu
// CHECK-NEXT: return
func.func @backward(%x: !row) -> !row {
  %w = relay.constant dense<1.0> : !matrix
  %s = relay.constant dense<[2.0, 3.0]> : !vector
  %0 = relay.nn.dense %x, %w : (!row, !matrix) -> !row
  %1 = relay.nn.relu %0 : (!row) -> !row
  %2 = relay.multiply %1, %s : (!row, !vector) -> !row
  return %2 : !row
}

// CHECK-LABEL: @negative_scale_after_relu
// CHECK: relay.nn.relu
// CHECK-NEXT: relay.multiply
func.func @negative_scale_after_relu(%x: !row, %w: !matrix) -> !row {
  %s = relay.constant dense<[2.0, -3.0]> : !vector
  %0 = relay.nn.dense %x, %w : (!row, !matrix) -> !row
  %1 = relay.nn.relu %0 : (!row) -> !row
  %2 = relay.multiply %1, %s : (!row, !vector) -> !row
  return %2 : !row
}

// CHECK-LABEL: @forward
// CHECK-NEXT: %[[W:.*]] = relay.multiply %arg1, %arg2
// CHECK-NEXT: relay.nn.dense %arg0, %[[W]]
func.func @forward(%x: !row, %w: !matrix, %s: !vector) -> !row {
  %0 = relay.multiply %x, %s : (!row, !vector) -> !row
  %1 = relay.nn.dense %0, %w : (!row, !matrix) -> !row
  return %1 : !row
}

// CHECK-LABEL: @scaled_value_is_a_result
// CHECK-NEXT: relay.multiply %arg0, %arg2
func.func @scaled_value_is_a_result(%x: !row, %w: !matrix, %s: !vector) -> (!row, !row) {
  %0 = relay.multiply %x, %s : (!row, !vector) -> !row
  %1 = relay.nn.dense %0, %w : (!row, !matrix) -> !row
  return %0, %1 : !row, !row
}
