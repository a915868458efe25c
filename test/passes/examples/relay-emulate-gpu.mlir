// RUN: %opt --pass-pipeline='builtin.module(relay-to-nvvm)' %s | %match --check-prefix=BEFORE
// RUN: %opt --pass-pipeline='builtin.module(relay-to-nvvm,relay-emulate-gpu)' %s | %match
// SHOW: sreg|call @emulate|llvm.(load|store).*vector|fadd

func.func @main(%arg0: tensor<8xf32>, %arg1: tensor<8xf32>) -> tensor<8xf32> {
  %0 = relay.add %arg0, %arg1 : (tensor<8xf32>, tensor<8xf32>) -> tensor<8xf32>
  return %0 : tensor<8xf32>
}

// BEFORE:            %2 = nvvm.read.ptx.sreg.tid.x : i32
// BEFORE:            %7 = llvm.load %6 {alignment = 16 : i64} : !llvm.ptr -> vector<4xf32>
// BEFORE:            %9 = llvm.load %8 {alignment = 16 : i64} : !llvm.ptr -> vector<4xf32>
// BEFORE-NEXT:       %10 = llvm.fadd %7, %9  : vector<4xf32>
// BEFORE:            llvm.store %10, %11 {alignment = 16 : i64} : vector<4xf32>, !llvm.ptr

// CHECK:            %2 = llvm.call @emulate_slots() : () -> !llvm.ptr
// CHECK-NEXT:       llvm.call @emulate_thread_id() : () -> ()
// CHECK:            llvm.call @emulate_check_global(%7, %arg0, %8, %9, %10, %11, %12) : (!llvm.ptr, !llvm.ptr, i64, i64, i64, i64, i64) -> ()
// CHECK-NEXT:       %13 = llvm.load %7 {alignment = 16 : i64} : !llvm.ptr -> vector<4xf32>
// CHECK:            llvm.call @emulate_check_global(%14, %arg1, %15, %16, %17, %18, %19) : (!llvm.ptr, !llvm.ptr, i64, i64, i64, i64, i64) -> ()
// CHECK-NEXT:       %20 = llvm.load %14 {alignment = 16 : i64} : !llvm.ptr -> vector<4xf32>
// CHECK-NEXT:       %21 = llvm.fadd %13, %20  : vector<4xf32>
// CHECK:            llvm.call @emulate_check_global(%22, %arg2, %23, %24, %25, %26, %27) : (!llvm.ptr, !llvm.ptr, i64, i64, i64, i64, i64) -> ()
// CHECK-NEXT:       llvm.store %21, %22 {alignment = 16 : i64} : vector<4xf32>, !llvm.ptr
