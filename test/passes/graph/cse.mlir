// RUN: %opt --pass-pipeline='builtin.module(relay-cse)' %s | FileCheck %s

!t = tensor<?xf32>

// CHECK-LABEL: @same_and_swapped
// CHECK-NEXT: %[[A:.*]] = relay.add %arg0, %arg1
// CHECK-NEXT: %[[B:.*]] = relay.add %arg1, %arg0
// CHECK-NEXT: return %[[A]], %[[A]], %[[B]]
func.func @same_and_swapped(%x: !t, %y: !t) -> (!t, !t, !t) {
  %0 = relay.add %x, %y : (!t, !t) -> !t
  %1 = relay.add %x, %y : (!t, !t) -> !t
  %2 = relay.add %y, %x : (!t, !t) -> !t
  return %0, %1, %2 : !t, !t, !t
}

// A branch may reuse what came before it, but nothing may reuse what is in a branch.
// CHECK-LABEL: @scopes
// CHECK-NEXT: %[[E:.*]] = relay.exp
// CHECK-NEXT: relay.if
// CHECK-NEXT:   relay.tanh %[[E]]
// CHECK:      else
// CHECK-NEXT:   relay.tanh %[[E]]
// CHECK:      relay.tanh %[[E]]
func.func @scopes(%x: !t, %c: tensor<i1>) -> (!t, !t) {
  %0 = relay.exp %x : (!t) -> !t
  %1 = relay.if %c : (tensor<i1>) -> !t {
    %2 = relay.exp %x : (!t) -> !t
    %3 = relay.tanh %2 : (!t) -> !t
    relay.yield %3 : !t
  } else {
    %4 = relay.tanh %0 : (!t) -> !t
    relay.yield %4 : !t
  }
  %5 = relay.tanh %0 : (!t) -> !t
  return %1, %5 : !t, !t
}

// CHECK-LABEL: @prefixed_attributes
// CHECK-NEXT: %[[A:.*]] = relay.exp %arg0 {my.device = 0 : i64}
// CHECK-NEXT: %[[B:.*]] = relay.exp %arg0 {my.device = 1 : i64}
// CHECK-NEXT: %[[C:.*]] = relay.exp %arg0 :
// CHECK-NEXT: return %[[A]], %[[B]], %[[C]], %[[B]]
func.func @prefixed_attributes(%x: !t) -> (!t, !t, !t, !t) {
  %0 = relay.exp %x {my.device = 0} : (!t) -> !t
  %1 = relay.exp %x {my.device = 1} : (!t) -> !t
  %2 = relay.exp %x : (!t) -> !t
  %3 = relay.exp %x {my.device = 1} : (!t) -> !t
  return %0, %1, %2, %3 : !t, !t, !t, !t
}
