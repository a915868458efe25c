// RUN: %opt --pass-pipeline='builtin.module(relay-to-gpu,gpu.module(convert-gpu-to-nvvm))' %s | %match --check-prefix=BEFORE
// RUN: %opt --pass-pipeline='builtin.module(relay-to-gpu,gpu.module(convert-gpu-to-nvvm),relay-finish-nvvm)' %s | %match
// SHOW: mlir.global|scf.for

func.func @main(%arg0: tensor<2x4096xf32>) -> tensor<2xf32> {
  %0 = relay.sum %arg0 {axis = [1]} : (tensor<2x4096xf32>) -> tensor<2xf32>
  return %0 : tensor<2xf32>
}

// BEFORE:          llvm.mlir.global internal @__wg_kernel_{{.*}}_0_0() {addr_space = 3 : i32} : !llvm.array<8 x f32>

// CHECK:          llvm.mlir.global internal @__wg_kernel_{{.*}}_0_0() {addr_space = 3 : i32, alignment = 16 : i64} : !llvm.array<8 x f32>
