// RUN: %opt --pass-pipeline='builtin.module(relay-to-gpu)' %s | %match
// SHOW: @main|call |gpu\.|scf.if|vector<

func.func @main(%arg0: tensor<8xf32>, %arg1: tensor<8xf32>) -> tensor<8xf32> {
  %0 = relay.add %arg0, %arg1 : (tensor<8xf32>, tensor<8xf32>) -> tensor<8xf32>
  return %0 : tensor<8xf32>
}

// CHECK:      module attributes {gpu.container_module} {
// CHECK-NEXT:   func.func @main(%arg0: !llvm.ptr, %arg1: !llvm.ptr, %arg2: !llvm.ptr, %arg3: !llvm.ptr, %arg4: !llvm.ptr) attributes {baton.plan_info = {{.*}} {
// CHECK-NEXT:     call @kernel_{{.*}}_launch(%arg0, %arg1, %arg2, %arg3, %arg4) : (!llvm.ptr, !llvm.ptr, !llvm.ptr, !llvm.ptr, !llvm.ptr) -> ()
// CHECK:        gpu.module @kernel_{{.*}}_module {
// CHECK-NEXT:     gpu.func @kernel_{{.*}}_0({{.*}} {
// CHECK-NEXT:       %thread_id_x = gpu.thread_id  x
// CHECK:            scf.if %0 {
// CHECK:              %4 = llvm.load %3 {alignment = 16 : i64} : !llvm.ptr -> vector<4xf32>
// CHECK:              %7 = llvm.load %6 {alignment = 16 : i64} : !llvm.ptr -> vector<4xf32>
// CHECK-NEXT:         %8 = arith.addf %4, %7 : vector<4xf32>
// CHECK:              llvm.store %8, %10 {alignment = 16 : i64} : vector<4xf32>, !llvm.ptr
// CHECK:            gpu.return
// CHECK:          gpu.launch_func  @kernel_{{.*}}_module::@kernel_{{.*}}_0 blocks in (%c1, %c1, %c1) threads in (%c32, %c1, %c1)  args(%arg2 : !llvm.ptr, %arg3 : !llvm.ptr, %arg4 : !llvm.ptr)
