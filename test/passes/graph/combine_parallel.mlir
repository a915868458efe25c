// RUN: %opt --pass-pipeline='builtin.module(relay-combine-parallel-dense{min-num-branches=2},relay-combine-parallel-conv2d{min-num-branches=2},relay-combine-parallel-batch-matmul{min-num-branches=2})' %s | FileCheck %s

!row = tensor<?x2xf32>
!matrix = tensor<2x2xf32>
!image = tensor<?x4x1x1xf32>
!kernel = tensor<4x4x1x1xf32>
!batch = tensor<3x2x2xf32>

// CHECK-LABEL: @dense
// CHECK: %[[ALL:.*]] = relay.nn.batch_matmul {{.*}} -> tensor<2x?x2xf32>
// CHECK-NEXT: relay.split %[[ALL]]
// CHECK: relay.nn.dense %arg1
func.func @dense(%x: !row, %other: !row, %v: !matrix, %w: !matrix) -> (!row, !row, !row) {
  %0 = relay.nn.dense %x, %v : (!row, !matrix) -> !row
  %1 = relay.nn.dense %x, %w : (!row, !matrix) -> !row
  %2 = relay.nn.dense %other, %w : (!row, !matrix) -> !row
  return %0, %1, %2 : !row, !row, !row
}

// CHECK-LABEL: @conv2d
// CHECK: %[[ALL:.*]] = relay.nn.conv2d {{.*}} {channels = 8 : i64}
// CHECK-NEXT: relay.strided_slice %[[ALL]] {begin = [0, 0], end = [-1, 4]
// CHECK-NEXT: relay.strided_slice %[[ALL]] {begin = [0, 4], end = [-1, 4]
// CHECK-NEXT: relay.nn.conv2d %arg0, %arg2 {strides = [2, 2]}
func.func @conv2d(%x: !image, %v: !kernel, %w: !kernel) -> (!image, !image, !image) {
  %0 = relay.nn.conv2d %x, %v : (!image, !kernel) -> !image
  %1 = relay.nn.conv2d %x, %w : (!image, !kernel) -> !image
  %2 = relay.nn.conv2d %x, %w {strides = [2, 2]} : (!image, !kernel) -> !image
  return %0, %1, %2 : !image, !image, !image
}

// CHECK-LABEL: @batch_matmul
// CHECK: relay.nn.batch_matmul {{.*}} -> tensor<3x2x4xf32>
// CHECK: relay.nn.batch_matmul %arg0, %arg2 {transpose_b = false}
func.func @batch_matmul(%x: !batch, %v: !batch, %w: !batch) -> (!batch, !batch, !batch) {
  %0 = relay.nn.batch_matmul %x, %v : (!batch, !batch) -> !batch
  %1 = relay.nn.batch_matmul %x, %w : (!batch, !batch) -> !batch
  %2 = relay.nn.batch_matmul %x, %w {transpose_b = false} : (!batch, !batch) -> !batch
  return %0, %1, %2 : !batch, !batch, !batch
}
