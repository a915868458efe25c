// RUN: %opt %s --pass-pipeline='builtin.module(relay-to-first-order)' | FileCheck %s

// A scan's loop stays, although nothing uses its last sum.
// CHECK: scf.for
// CHECK: memref.store
func.func private @scan(%x: tensor<4xf32>) -> tensor<4xf32> {
  %0 = baton.procedure -> tensor<4xf32> {
    %buffer = memref.alloc() : memref<4xf32>
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c4 = arith.constant 4 : index
    %zero = arith.constant 0.0 : f32
    %last = scf.for %i = %c0 to %c4 step %c1 iter_args(%sum = %zero) -> f32 {
      %element = tensor.extract %x[%i] : tensor<4xf32>
      %next = arith.addf %sum, %element : f32
      memref.store %next, %buffer[%i] : memref<4xf32>
      scf.yield %next : f32
    }
    %sums = bufferization.to_tensor %buffer restrict : memref<4xf32>
    baton.yield %sums : tensor<4xf32>
  }
  return %0 : tensor<4xf32>
}

func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
  %0 = call @scan(%x) : (tensor<4xf32>) -> tensor<4xf32>
  return %0 : tensor<4xf32>
}
