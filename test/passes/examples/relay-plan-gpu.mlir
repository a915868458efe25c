// RUN: %opt --pass-pipeline='builtin.module(relay-to-linalg,relay-outline-kernels,relay-generate-gpu)' %s | %match --check-prefix=BEFORE
// RUN: %opt --pass-pipeline='builtin.module(relay-to-linalg,relay-outline-kernels,relay-generate-gpu,relay-plan-gpu)' %s | %match
// SHOW: @main|call @kernel

func.func @main(%arg0: tensor<8xf32>) -> tensor<8xf32> {
  %0 = relay.tanh %arg0 : (tensor<8xf32>) -> tensor<8xf32>
  %1 = relay.exp %0 : (tensor<8xf32>) -> tensor<8xf32>
  return %1 : tensor<8xf32>
}

// BEFORE:        func.func @main(%arg0: tensor<8xf32> {relay.name = "input0"}) -> (tensor<8xf32> {relay.name = "output0"}) {
// BEFORE-NEXT:     %0 = call @kernel_{{.*}}(%arg0) : (tensor<8xf32>) -> tensor<8xf32>
// BEFORE-NEXT:     %1 = call @kernel_{{.*}}(%0) : (tensor<8xf32>) -> tensor<8xf32>

// CHECK:        func.func @main(%arg0: !llvm.ptr, %arg1: !llvm.ptr, %arg2: !llvm.ptr, %arg3: !llvm.ptr) attributes {baton.plan_info = {{.*}} {
// CHECK-NEXT:     call @kernel_{{.*}}_launch(%arg0, %arg1, %arg2, %arg1) : (!llvm.ptr, !llvm.ptr, !llvm.ptr, !llvm.ptr) -> ()
// CHECK-NEXT:     call @kernel_{{.*}}_launch(%arg0, %arg1, %arg1, %arg3) : (!llvm.ptr, !llvm.ptr, !llvm.ptr, !llvm.ptr) -> ()
