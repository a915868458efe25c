// RUN: %opt --pass-pipeline='builtin.module(relay-to-nvvm)' %s | %match
// SHOW: gpu\.|llvm.func|nvvm\.|cond_br|vector<

func.func @main(%arg0: tensor<8xf32>, %arg1: tensor<8xf32>) -> tensor<8xf32> {
  %0 = relay.add %arg0, %arg1 : (tensor<8xf32>, tensor<8xf32>) -> tensor<8xf32>
  return %0 : tensor<8xf32>
}

// CHECK:      module attributes {gpu.container_module} {
// CHECK:        gpu.module @kernel_{{.*}}_module {
// CHECK-NEXT:     llvm.func @kernel_{{.*}}_0({{.*}} {
// CHECK:            %2 = nvvm.read.ptx.sreg.tid.x : i32
// CHECK:            llvm.cond_br %4, ^bb1, ^bb2
// CHECK:            %7 = llvm.load %6 {alignment = 16 : i64} : !llvm.ptr -> vector<4xf32>
// CHECK:            %9 = llvm.load %8 {alignment = 16 : i64} : !llvm.ptr -> vector<4xf32>
// CHECK-NEXT:       %10 = llvm.fadd %7, %9  : vector<4xf32>
// CHECK:            llvm.store %10, %11 {alignment = 16 : i64} : vector<4xf32>, !llvm.ptr
// CHECK:          gpu.launch_func  @kernel_{{.*}}_module::@kernel_{{.*}}_0 blocks in (%c1, %c1, %c1) threads in (%c32, %c1, %c1)  args(%arg2 : !llvm.ptr, %arg3 : !llvm.ptr, %arg4 : !llvm.ptr)
