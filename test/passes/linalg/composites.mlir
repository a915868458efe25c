// RUN: %opt --pass-pipeline='builtin.module(relay-to-linalg)' %s | FileCheck %s
// RUN: %opt --pass-pipeline='builtin.module(relay-fuse,relay-to-linalg)' %s | FileCheck %s

// A composite op is lowered even if relay-decompose has not run, and even in a fused group.

// CHECK-LABEL: func.func @main
// CHECK-NOT:   = relay.
// CHECK:       linalg.generic
// CHECK-NOT:   = relay.
// CHECK:       return
func.func @main(%x: tensor<?x3x4x4xf32>) -> tensor<?x3x6x6xf32> {
  %0 = relay.image.resize2d %x {size = [6, 6]} : (tensor<?x3x4x4xf32>) -> tensor<?x3x6x6xf32>
  %1 = relay.nn.relu %0 : (tensor<?x3x6x6xf32>) -> tensor<?x3x6x6xf32>
  return %1 : tensor<?x3x6x6xf32>
}
