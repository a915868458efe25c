// RUN: baton-opt %s --load-python=%S/Inputs/counting.py --mlir-pass-statistics -o /dev/null \
// RUN:   --relay-simplify-inference --relay-fold-constant --relay-cse --relay-cse --exp-to-tanh \
// RUN:   --relay-alter-layout --relay-fuse 2>&1 | FileCheck %s

// CHECK: Pass statistics report
// CHECK:      relay-simplify-inference
// CHECK-NEXT:   (S) 0 expanded
// CHECK-NEXT:   (S) 1 removed
// CHECK-NEXT: relay-fold-constant
// CHECK-NEXT:   (S) 2 evaluated
// CHECK-NEXT:   (S) 1 forwarded
// CHECK-NEXT: relay-cse
// CHECK-NEXT:   (S) 2 merged
// CHECK-NEXT: relay-cse
// CHECK-NEXT:   (S) 0 merged
// CHECK-NEXT: exp-to-tanh
// CHECK-NEXT:   (S) 2 replaced - Exponentials replaced
// CHECK-NEXT: relay-alter-layout
// CHECK-NEXT:   (S) 3 altered
// CHECK-NEXT:   (S) 3 transforms
// CHECK-NEXT: relay-fuse
// CHECK-NEXT:   (S) 8 grouped
// CHECK-NEXT:   (S) 5 groups

// A nested pass sums over its functions.
// RUN: %opt %s --pass-pipeline='builtin.module(func.func(relay-cse))' --mlir-pass-statistics 2>&1 \
// RUN:   | FileCheck %s --check-prefix=NESTED
// NESTED: (S) 2 merged

// RUN: %opt %s --relay-cse 2>&1 | not grep merged

// RUN: not baton-opt %s --load-python=%S/Inputs/counting.py --miscount 2>&1 \
// RUN:   | FileCheck %s --check-prefix=UNDECLARED
// UNDECLARED: 'undeclared' is not among the statistics

!image = tensor<1x2x4x4xf32>
!weights = tensor<2x2x1x1xf32>

func.func @main(%x: !image) -> !image {
  %ones = relay.constant dense<1.0> : !weights
  %two = relay.add %ones, %ones : (!weights, !weights) -> !weights
  %w = relay.negative %two : (!weights) -> !weights
  %dropout = relay.nn.dropout %x : (!image) -> tuple<!image, !image>
  %kept = relay.tuple_get_item %dropout {index = 0} : (tuple<!image, !image>) -> !image
  %0 = relay.nn.conv2d %kept, %w : (!image, !weights) -> !image
  %1 = relay.exp %0 : (!image) -> !image
  %2 = relay.exp %0 : (!image) -> !image
  %3 = relay.add %1, %2 : (!image, !image) -> !image
  return %3 : !image
}

func.func @other(%x: !image) -> !image {
  %0 = relay.exp %x : (!image) -> !image
  %1 = relay.exp %x : (!image) -> !image
  %tuple = relay.tuple %1 : (!image) -> tuple<!image>
  %item = relay.tuple_get_item %tuple {index = 0} : (tuple<!image>) -> !image
  %2 = relay.add %0, %item : (!image, !image) -> !image
  return %2 : !image
}
