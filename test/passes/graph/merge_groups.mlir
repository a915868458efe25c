// RUN: %opt --pass-pipeline='builtin.module(relay-fuse,relay-merge-groups{target="llvm -mtriple=x86_64-linux-gnu -mcpu=haswell"})' %s | FileCheck %s

!t = tensor<4x4xf32>

// CHECK-LABEL: @moves_join_their_reader
// CHECK-NEXT: relay.fused
// CHECK-NEXT: ^bb0
// CHECK-NEXT:   relay.transpose
// CHECK-NEXT:   relay.nn.dense
// CHECK-NEXT:   relay.reshape
// CHECK-NEXT:   relay.exp
// CHECK-NEXT:   relay.yield
func.func @moves_join_their_reader(%x: !t, %w: !t) -> tensor<16xf32> {
  %0 = relay.transpose %x : (!t) -> !t
  %1 = relay.nn.dense %0, %w : (!t, !t) -> !t
  %2 = relay.reshape %1 {newshape = [16]} : (!t) -> tensor<16xf32>
  %3 = relay.exp %2 : (tensor<16xf32>) -> tensor<16xf32>
  return %3 : tensor<16xf32>
}

// CHECK-LABEL: @two_readers
// CHECK-COUNT-3: relay.fused
func.func @two_readers(%x: !t, %w: !t) -> (!t, !t) {
  %0 = relay.transpose %x : (!t) -> !t
  %1 = relay.nn.dense %0, %w : (!t, !t) -> !t
  %2 = relay.nn.dense %w, %0 : (!t, !t) -> !t
  return %1, %2 : !t, !t
}

!large = tensor<40000x4xf32>

// CHECK-LABEL: @large_operand
// CHECK-NEXT: relay.fused
// CHECK-NEXT: ^bb0
// CHECK-NEXT:   relay.exp
// CHECK-NEXT:   relay.nn.dense
func.func @large_operand(%x: !large, %w: !t) -> !large {
  %0 = relay.exp %x : (!large) -> !large
  %1 = relay.nn.dense %0, %w : (!large, !t) -> !large
  return %1 : !large
}

// CHECK-LABEL: @small_operand
// CHECK-COUNT-2: relay.fused
func.func @small_operand(%x: !t, %w: !t) -> !t {
  %0 = relay.exp %x : (!t) -> !t
  %1 = relay.nn.dense %0, %w : (!t, !t) -> !t
  return %1 : !t
}

// CHECK-LABEL: @large_sum_into_a_norm
// CHECK-NEXT: relay.fused
// CHECK-NEXT: ^bb0
// CHECK-NEXT:   relay.add
// CHECK-NEXT:   relay.nn.rms_norm
func.func @large_sum_into_a_norm(%x: !large, %y: !large, %g: tensor<4xf32>) -> !large {
  %0 = relay.add %x, %y : (!large, !large) -> !large
  %1 = relay.nn.rms_norm %0, %g : (!large, tensor<4xf32>) -> !large
  return %1 : !large
}

// CHECK-LABEL: @tiled_rows_stay_apart
// CHECK-COUNT-2: relay.fused
func.func @tiled_rows_stay_apart(%x: !large, %g: tensor<8xf32>) -> tensor<40000x8xf32> {
  %0 = relay.tile %x {reps = [1, 2]} : (!large) -> tensor<40000x8xf32>
  %1 = relay.nn.rms_norm %0, %g : (tensor<40000x8xf32>, tensor<8xf32>) -> tensor<40000x8xf32>
  return %1 : tensor<40000x8xf32>
}

!image = tensor<1x100x100x18xf32>

// CHECK-LABEL: @large_operand_of_a_1x1_convolution
// CHECK-NEXT: relay.fused
// CHECK-NEXT: ^bb0
// CHECK-NEXT:   relay.exp
// CHECK-NEXT:   relay.nn.conv2d
func.func @large_operand_of_a_1x1_convolution(%x: !image, %w: tensor<1x1x18x18xf32>) -> !image {
  %0 = relay.exp %x : (!image) -> !image
  %1 = relay.nn.conv2d %0, %w {data_layout = "NHWC", kernel_layout = "HWIO"} : (!image, tensor<1x1x18x18xf32>) -> !image
  return %1 : !image
}

// With nine groups, a 3x3 kernel has as many weights as that 1x1 kernel.
// CHECK-LABEL: @large_operand_of_a_grouped_convolution
// CHECK-COUNT-2: relay.fused
func.func @large_operand_of_a_grouped_convolution(%x: !image, %w: tensor<3x3x2x18xf32>) -> !image {
  %0 = relay.exp %x : (!image) -> !image
  %1 = relay.nn.conv2d %0, %w {data_layout = "NHWC", kernel_layout = "HWIO", groups = 9, padding = [1, 1, 1, 1]} : (!image, tensor<3x3x2x18xf32>) -> !image
  return %1 : !image
}
