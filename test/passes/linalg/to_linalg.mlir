// RUN: %opt --pass-pipeline='builtin.module(relay-to-linalg)' %s \
// RUN:   | FileCheck %s --check-prefixes=CHECK,LOOSE --implicit-check-not='= relay.'
// RUN: %opt --pass-pipeline='builtin.module(func.func(relay-fuse,relay-to-linalg))' %s \
// RUN:   | FileCheck %s --check-prefixes=CHECK,FUSED --implicit-check-not='= relay.'
// RUN: %opt --pass-pipeline='builtin.module(relay-to-linalg,relay-outline-kernels)' %s \
// RUN:   | FileCheck %s --check-prefix=OUTLINED

!t = tensor<4x4xf32>

// CHECK-LABEL: @layer
// LOOSE-NOT: = baton.kernel
// FUSED: = baton.kernel
// CHECK: linalg.generic {{.*}}"reduction"
// CHECK: math.fma
// CHECK: linalg.generic
// CHECK: math.exp
// FUSED: baton.yield
// CHECK: return
func.func @layer(%x: !t, %w: !t) -> !t {
  %0 = relay.nn.dense %x, %w : (!t, !t) -> !t
  %1 = relay.exp %0 : (!t) -> !t
  return %1 : !t
}

// CHECK-LABEL: @tuple_of_unsigned
// CHECK-SAME: tensor<4xi8> {relay.dtype = "uint8", relay.name = "input0.0"}
// CHECK-SAME: tensor<4x4xf32> {relay.name = "input0.1"}
// CHECK: math.exp
func.func @tuple_of_unsigned(%pair: tuple<tensor<4xui8>, !t>) -> !t {
  %0 = relay.tuple_get_item %pair {index = 1} : (tuple<tensor<4xui8>, !t>) -> !t
  %1 = relay.exp %0 : (!t) -> !t
  return %1 : !t
}

// Equal kernels become one function.
// OUTLINED-LABEL: @layer
// OUTLINED-NEXT: call @kernel_
// OUTLINED-NEXT: call @[[EXP:kernel_[0-9a-f]+]]
// OUTLINED-LABEL: @tuple_of_unsigned
// OUTLINED-NEXT: call @[[EXP]]
// OUTLINED-COUNT-2: func.func private @kernel_{{.*}}baton.kernel
// OUTLINED-NOT: func.func
