// RUN: %opt --pass-pipeline='builtin.module(relay-optimize{target=cuda},relay-to-gpu)' %s | FileCheck %s
// RUN: %opt --pass-pipeline='builtin.module(relay-optimize{target=cuda},relay-to-nvvm)' %s \
// RUN:   | FileCheck %s --check-prefix=NVVM --implicit-check-not=gpu.func --implicit-check-not=vector. --implicit-check-not=nvgpu.

// A plan launches its kernels on addresses: the status word, the arena, the inputs and the output.

// CHECK: module attributes {gpu.container_module}
// CHECK: func.func @dense(%[[STATUS:.*]]: !llvm.ptr, %[[ARENA:.*]]: !llvm.ptr, %[[X:.*]]: !llvm.ptr, %[[W:.*]]: !llvm.ptr, %[[Y:.*]]: !llvm.ptr)
// CHECK-NEXT: call @[[DENSE:kernel_[0-9a-f]*]]_launch(%[[STATUS]], %[[ARENA]], %[[X]], %[[W]], %[[Y]])
// CHECK: func.func @half
// CHECK-NEXT: call @[[HALF:kernel_[0-9a-f]*]]_launch
// CHECK: func.func @softmax
// CHECK-NEXT: call @[[SOFTMAX:kernel_[0-9a-f]*]]_launch
// CHECK: func.func @attention
// CHECK-NEXT: call @[[ATTENTION:kernel_[0-9a-f]*]]_launch
// CHECK-NEXT: return

// The next tile is loaded before this one is multiplied, so a step has one barrier. The ReLU is in
// the epilogue.

// CHECK: gpu.module @[[DENSE]]_module
// CHECK-NEXT: gpu.func @[[DENSE]]_0({{.*}} workgroup({{.*}}xf32, #gpu.address_space<workgroup>>, {{.*}}>>) kernel
// CHECK: llvm.load {{.*}} {alignment = 16 : i64} : !llvm.ptr -> vector<4xf32>
// CHECK: gpu.barrier
// CHECK: scf.for {{.*}} iter_args({{.*}} -> (vector<4xf32>,
// CHECK: llvm.load
// CHECK-NOT: gpu.barrier
// CHECK: vector.fma
// CHECK-NOT: gpu.barrier
// CHECK: memref.store
// CHECK: gpu.barrier
// CHECK-NEXT: scf.yield
// CHECK: arith.maximumf
// CHECK: llvm.store {{.*}} {alignment = 16 : i64} : vector<4xf32>
// CHECK-NOT: gpu.func
func.func @dense(%x: tensor<70x64xf32>, %w: tensor<48x64xf32>) -> tensor<70x48xf32> {
  %0 = relay.nn.dense %x, %w : (tensor<70x64xf32>, tensor<48x64xf32>) -> tensor<70x48xf32>
  %1 = relay.nn.relu %0 : (tensor<70x48xf32>) -> tensor<70x48xf32>
  return %1 : tensor<70x48xf32>
}

// Half floats go through tensor cores, into sums of float32.

// CHECK: gpu.module @[[HALF]]_module
// CHECK: nvgpu.ldmatrix {{.*}} -> vector<4x2xf16>
// CHECK: nvgpu.mma.sync{{.*}}mmaShape = [16, 8, 16]{{.*}} -> vector<2x2xf32>
func.func @half(%x: tensor<70x64xf16>, %w: tensor<48x64xf16>) -> tensor<70x48xf16> {
  %0 = relay.nn.dense %x, %w : (tensor<70x64xf16>, tensor<48x64xf16>) -> tensor<70x48xf16>
  return %0 : tensor<70x48xf16>
}

// A warp takes a row: five shuffles for its maximum, and five for its sum.

// CHECK: gpu.module @[[SOFTMAX]]_module
// CHECK-NEXT: gpu.func
// CHECK-NOT: workgroup
// CHECK-COUNT-10: gpu.shuffle xor
// CHECK-NOT: gpu.shuffle
// CHECK-NOT: gpu.func
func.func @softmax(%x: tensor<9x384xf32>) -> tensor<9x384xf32> {
  %0 = relay.nn.softmax %x : (tensor<9x384xf32>) -> tensor<9x384xf32>
  return %0 : tensor<9x384xf32>
}

// One function has both products, and the softmax between them.

// CHECK: gpu.module @[[ATTENTION]]_module
// CHECK-NEXT: gpu.func
// CHECK: nvgpu.mma.sync
// CHECK: gpu.shuffle xor
// CHECK: nvgpu.mma.sync
// CHECK-NOT: gpu.func
// CHECK: func.func private @[[DENSE]]_launch
// CHECK: gpu.launch_func @[[DENSE]]_module::@[[DENSE]]_0
// CHECK-NEXT: return
!heads = tensor<1x2x80x32xf16>
func.func @attention(%q: !heads, %k: !heads, %v: !heads) -> !heads {
  %0 = relay.nn.attention %q, %k, %v : (!heads, !heads, !heads) -> !heads
  return %0 : !heads
}

// NVVM: gpu.module
// NVVM: llvm.mlir.global internal {{.*}} {addr_space = 3 : i32, alignment = 16 : i64}
// NVVM: llvm.func @kernel{{.*}} nvvm.kernel, nvvm.maxntid = array<i32: 128, 1, 1>
// NVVM: nvvm.barrier0
// NVVM: nvvm.ldmatrix
// NVVM: nvvm.mma.sync
// NVVM: nvvm.shfl.sync bfly
