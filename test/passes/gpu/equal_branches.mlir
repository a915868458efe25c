// RUN: %opt --pass-pipeline='builtin.module(relay-to-nvvm)' %s | FileCheck %s

// MLIR 19 may pass the wrong values to blocks that it has merged, so equal ones must stay apart.

// CHECK-LABEL: llvm.func @kernel(
// CHECK-SAME: %[[A:[a-z0-9]+]]: i32, %[[B:[a-z0-9]+]]: i32)
// CHECK: llvm.mul %[[A]], %[[A]]
// CHECK: llvm.mul %[[B]], %[[B]]
gpu.module @kernels {
  gpu.func @kernel(%y: !llvm.ptr, %holds: i1, %a: i32, %b: i32) kernel {
    %square = scf.if %holds -> i32 {
      %0 = arith.muli %a, %a : i32
      scf.yield %0 : i32
    } else {
      %0 = arith.muli %b, %b : i32
      scf.yield %0 : i32
    }
    llvm.store %square, %y : i32, !llvm.ptr
    gpu.return
  }
}
