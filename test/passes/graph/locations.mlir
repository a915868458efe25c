// RUN: %opt --mlir-print-debuginfo --mlir-print-local-scope --pass-pipeline='builtin.module(relay-cse,relay-recognize-functions,relay-recognize-attention,relay-combine-parallel-matmul,relay-combine-parallel-dense{min-num-branches=2})' %s | FileCheck %s

// An op that does the work of several names them all. One that serves a single node names just that.

!row = tensor<1x2xf32>
!matrix = tensor<2x2xf32>
!batch = tensor<3x2x2xf32>

// CHECK-LABEL: @common_subexpression
// CHECK-NEXT: relay.exp {{.*}} loc(fused["first", "second"])
func.func @common_subexpression(%x: !row) -> (!row, !row) {
  %0 = relay.exp %x : (!row) -> !row loc("first")
  %1 = relay.exp %x : (!row) -> !row loc("second")
  return %0, %1 : !row, !row
}

// CHECK-LABEL: @formula
// CHECK: relay.nn.softmax {{.*}} loc(fused["max", "shift", "exp", "sum", "divide"])
func.func @formula(%y: !row) -> !row {
  %x = relay.tanh %y : (!row) -> !row loc("before")
  %0 = relay.max %x {axis = [1], keepdims = true} : (!row) -> tensor<1x1xf32> loc("max")
  %1 = relay.subtract %x, %0 : (!row, tensor<1x1xf32>) -> !row loc("shift")
  %2 = relay.exp %1 : (!row) -> !row loc("exp")
  %3 = relay.sum %2 {axis = [1], keepdims = true} : (!row) -> tensor<1x1xf32> loc("sum")
  %4 = relay.divide %2, %3 : (!row, tensor<1x1xf32>) -> !row loc("divide")
  return %4 : !row
}

// CHECK-LABEL: @attention
// CHECK: relay.nn.attention {{.*}} loc(fused["scores", "scale", "softmax", "mix"])
func.func @attention(%q: !batch, %k: !batch, %v: !batch) -> !batch {
  %half = relay.constant dense<0.5> : tensor<f32>
  %0 = relay.multiply %q, %half : (!batch, tensor<f32>) -> !batch loc("scale")
  %1 = relay.nn.batch_matmul %0, %k : (!batch, !batch) -> !batch loc("scores")
  %2 = relay.nn.softmax %1 : (!batch) -> !batch loc("softmax")
  %3 = relay.nn.batch_matmul %2, %v : (!batch, !batch) -> !batch loc("mix")
  return %3 : !batch
}

// CHECK-LABEL: @side_by_side
// CHECK: relay.nn.matmul {{.*}} loc(fused["query", "key", "value"])
// CHECK: relay.strided_slice {{.*}} loc("query")
// CHECK-NEXT: relay.strided_slice {{.*}} loc("key")
// CHECK-NEXT: relay.strided_slice {{.*}} loc("bias")
func.func @side_by_side(%x: !row) -> (!row, !row, !row) {
  %q = relay.constant dense<1.0> : !matrix
  %k = relay.constant dense<2.0> : !matrix
  %v = relay.constant dense<3.0> : !matrix
  %b = relay.constant dense<4.0> : tensor<2xf32>
  %0 = relay.nn.matmul %x, %q : (!row, !matrix) -> !row loc("query")
  %1 = relay.nn.matmul %x, %k : (!row, !matrix) -> !row loc("key")
  %2 = relay.nn.matmul %x, %v : (!row, !matrix) -> !row loc("value")
  %3 = relay.add %2, %b : (!row, tensor<2xf32>) -> !row loc("bias")
  return %0, %1, %3 : !row, !row, !row
}

// CHECK-LABEL: @stacked
// CHECK: relay.split {{.*}} loc(fused["left", "right"])
// CHECK-NEXT: relay.tuple_get_item {{.*}} loc("left")
// CHECK-NEXT: relay.squeeze {{.*}} loc("left")
// CHECK-NEXT: relay.tuple_get_item {{.*}} loc("right")
// CHECK-NEXT: relay.squeeze {{.*}} loc("right")
func.func @stacked(%x: !row, %v: !matrix, %w: !matrix) -> (!row, !row) {
  %0 = relay.nn.dense %x, %v : (!row, !matrix) -> !row loc("left")
  %1 = relay.nn.dense %x, %w : (!row, !matrix) -> !row loc("right")
  return %0, %1 : !row, !row
}
