// RUN: %opt --pass-pipeline='builtin.module(relay-to-llvm{target="llvm -mcpu=haswell"})' %s | %match
// SHOW: func @(main|kernel).*\{$|vector<|call @(baton_parallel|kernel)

func.func @main(%arg0: tensor<8xf32>, %arg1: tensor<8xf32>) -> tensor<8xf32> {
  %0 = relay.add %arg0, %arg1 : (tensor<8xf32>, tensor<8xf32>) -> tensor<8xf32>
  return %0 : tensor<8xf32>
}

// CHECK:        llvm.func @main(%arg0: !llvm.ptr, %arg1: !llvm.ptr, %arg2: !llvm.ptr) -> i64 attributes {baton.plan_info = {{.*}} {
// CHECK:          llvm.call @kernel_{{.*}}_launch(%arg0, %arg1, %1, %3, %5) : (!llvm.ptr, !llvm.ptr, !llvm.ptr, !llvm.ptr, !llvm.ptr) -> ()
// CHECK:        llvm.func @kernel_{{.*}}_0(%arg0: !llvm.ptr, %arg1: i64, %arg2: i64, %arg3: !llvm.ptr) attributes {baton.generated, baton.part_of = "kernel_{{.*}}", sym_visibility = "private"} {
// CHECK:          %9 = llvm.load %2 {alignment = 4 : i64} : !llvm.ptr -> vector<8xf32>
// CHECK-NEXT:     %10 = llvm.load %4 {alignment = 4 : i64} : !llvm.ptr -> vector<8xf32>
// CHECK-NEXT:     %11 = llvm.fadd %9, %10  : vector<8xf32>
// CHECK-NEXT:     llvm.store %11, %6 {alignment = 4 : i64} : vector<8xf32>, !llvm.ptr
// CHECK:        llvm.func @kernel_{{.*}}_launch(%arg0: !llvm.ptr, %arg1: !llvm.ptr, %arg2: !llvm.ptr, %arg3: !llvm.ptr, %arg4: !llvm.ptr) attributes {baton.generated, baton.part_of = "kernel_{{.*}}", sym_visibility = "private"} {
// CHECK:          llvm.call @baton_parallel(%arg0, %2, %4, %1, %0) : (!llvm.ptr, !llvm.ptr, !llvm.ptr, i64, i64) -> ()
