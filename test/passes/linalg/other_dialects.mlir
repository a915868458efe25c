// RUN: %opt --pass-pipeline='builtin.module(relay-to-linalg)' --allow-unregistered-dialect %s \
// RUN:   | FileCheck %s --implicit-check-not='= relay.'

// Relay ops are lowered wherever they are, and all else stays.

!t = tensor<4xf32>
!u = tensor<4xui8>

// CHECK-LABEL: @in_a_loop
// CHECK: %[[POWERS:.*]] = linalg.generic
// CHECK: scf.for {{.*}} iter_args(%[[STATE:.*]] = %arg0)
// CHECK: %[[SUM:.*]] = linalg.generic {{.*}} ins(%[[STATE]], %[[POWERS]] :
// CHECK: scf.yield %[[SUM]]
func.func @in_a_loop(%x: !t, %count: index) -> !t {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %0 = relay.exp %x : (!t) -> !t
  %1 = scf.for %i = %c0 to %count step %c1 iter_args(%v = %x) -> !t {
    %2 = relay.add %v, %0 : (!t, !t) -> !t
    scf.yield %2 : !t
  }
  return %1 : !t
}

// CHECK-LABEL: @in_blocks
// CHECK-SAME: %arg1: i1, %arg2: memref<2xf32> {my.mark}) -> (tensor<4xi8> {{.*}}, memref<2xf32>)
// CHECK: cf.cond_br %arg1, ^bb1(%arg0 : tensor<4xi8>), ^bb2
// CHECK: ^bb1(%[[MERGED:.*]]: tensor<4xi8>):
// CHECK: linalg.generic {{.*}} ins(%[[MERGED]], %arg0 :
// CHECK: arith.maxui
// CHECK: ^bb2:
// CHECK: arith.muli
func.func @in_blocks(%x: !u, %skip: i1, %other: memref<2xf32> {my.mark}) -> (!u, memref<2xf32>) {
  cf.cond_br %skip, ^end(%x : !u), ^work
^end(%merged: !u):
  %1 = relay.maximum %merged, %x : (!u, !u) -> !u
  return %1, %other : !u, memref<2xf32>
^work:
  %0 = relay.multiply %x, %x : (!u, !u) -> !u
  cf.br ^end(%0 : !u)
}

// An op that is not known keeps its types.
// CHECK-LABEL: @in_an_unknown_op
// CHECK: %[[UNSIGNED:.*]] = builtin.unrealized_conversion_cast %arg0 : tensor<4xi8> to tensor<4xui8>
// CHECK: "my.region"(%[[UNSIGNED]])
// CHECK: arith.addi
// CHECK: "my.yield"(%{{.*}}) : (tensor<4xui8>) -> ()
func.func @in_an_unknown_op(%x: !u) -> !u {
  %0 = "my.region"(%x) ({
  ^bb0(%inner: !u):
    %1 = relay.add %inner, %x : (!u, !u) -> !u
    "my.yield"(%1) : (!u) -> ()
  }) : (!u) -> !u
  return %0 : !u
}
