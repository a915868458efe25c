// RUN: %opt --pass-pipeline='builtin.module(relay-fuse,relay-to-linalg,canonicalize,cse)' %s \
// RUN:   | FileCheck %s --check-prefix=KEPT
// RUN: %opt --pass-pipeline='builtin.module(relay-fuse,relay-to-linalg,relay-kernels-to-scf)' %s > %t
// RUN: FileCheck %s --check-prefix=SCF < %t
// RUN: %opt --pass-pipeline='builtin.module(relay-outline-kernels)' %t | FileCheck %s --check-prefix=BACK

// Without the plugin, upstream's passes take that form to loops on buffers.
// RUN: mlir-opt %t --canonicalize --one-shot-bufferize=bufferize-function-boundaries \
// RUN:   --convert-linalg-to-loops | FileCheck %s --check-prefix=LOOPS --implicit-check-not=linalg.

!t = tensor<4x4xf32>

// KEPT: = baton.kernel
// KEPT: math.fma
// KEPT-NOT: baton.yield
// KEPT: math.exp
// KEPT: baton.yield
// KEPT: = baton.procedure
// KEPT: scf.parallel
// KEPT: baton.yield

// SCF: scf.execute_region
// SCF: math.fma
// SCF: math.exp
// SCF: scf.execute_region
// SCF: } {baton.procedure}

// BACK-COUNT-2: call @kernel_
// BACK-NEXT: return
// BACK-DAG: = baton.kernel
// BACK-DAG: = baton.procedure

// LOOPS: math.fma
// LOOPS: math.exp
// LOOPS: scf.parallel
func.func @main(%x: !t, %w: !t) -> !t {
  %0 = relay.nn.dense %x, %w : (!t, !t) -> !t
  %1 = relay.exp %0 : (!t) -> !t
  %2 = relay.cumsum %1 {axis = 1} : (!t) -> !t
  return %2 : !t
}
