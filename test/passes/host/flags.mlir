// Passes and pipelines are flags, which run in order with upstream's.

// RUN: baton-opt %s --relay-cse --cse --exp-to-tanh --relay-fuse=max-depth=2 --relay-fold-scale-axis \
// RUN:   --symbol-dce --load-python=%S/Inputs/counting.py --dump-pass-pipeline 2>&1 \
// RUN:   | FileCheck %s --check-prefix=ORDER
// ORDER: builtin.module(relay-cse{{[^,]*}},cse,exp-to-tanh,relay-fuse{{[^,]*}}max-depth=2{{[^,]*}},relay-backward-fold-scale-axis{{.*}},symbol-dce)
// ORDER-COUNT-2: relay.fused
// ORDER-NOT: relay.fused

// RUN: baton-opt %s --relay-to-llvm | FileCheck %s --check-prefix=LLVM
// LLVM: llvm.func @main

// RUN: baton-opt %s --relay-fold-constant --relay-cse --relay-fuse -o /dev/null \
// RUN:   --mlir-print-ir-after=relay-cse --mlir-print-ir-before=relay-fuse,cse 2>&1 \
// RUN:   | FileCheck %s --check-prefix=PRINT --implicit-check-not="IR Dump"
// PRINT: IR Dump After relay-cse
// PRINT: IR Dump Before relay-fuse

// RUN: not baton-opt %s --relay-fuse=max-depth=deep 2>&1 | FileCheck %s --check-prefix=BAD
// BAD: the option max-depth must be an integer, not 'deep'

// RUN: baton-opt --help | FileCheck %s --check-prefix=HELP
// HELP: --load-python=FILE
// HELP: --relay-fuse
// HELP: --max-depth{{.*}} An integer; by default 256

// In stock mlir-opt, either plugin flag gives both the dialects and the passes.

// RUN: mlir-opt --load-pass-plugin=%plugin %s --relay-cse | FileCheck %s
// RUN: mlir-opt --load-dialect-plugin=%plugin %s --relay-cse | FileCheck %s
// RUN: mlir-opt --load-dialect-plugin=%plugin --load-pass-plugin=%plugin %s --relay-cse | FileCheck %s

// A pass does not take over a flag that has its name.

// RUN: baton-opt --load-python=%S/Inputs/counting.py --split-input-file %s --relay-cse | FileCheck %s

// CHECK: %[[E:.*]] = relay.exp
// CHECK-NEXT: relay.add %[[E]], %[[E]]
!t = tensor<4xf32>
func.func @main(%x: !t) -> !t {
  %0 = relay.exp %x : (!t) -> !t
  %1 = relay.exp %x : (!t) -> !t
  %2 = relay.add %0, %1 : (!t, !t) -> !t
  %3 = relay.negative %2 : (!t) -> !t
  return %3 : !t
}
