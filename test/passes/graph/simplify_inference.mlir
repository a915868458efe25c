// RUN: %opt --pass-pipeline='builtin.module(relay-simplify-inference)' %s | FileCheck %s

!data = tensor<?x4x3xf32>
!vector = tensor<4xf32>
!triple = tuple<!data, !vector, !vector>

// CHECK-LABEL: @batch_norm
// CHECK-NOT: batch_norm
// CHECK: %[[S:.*]] = relay.divide
// CHECK: %[[ALIGNED:.*]] = relay.expand_dims %[[S]] {axis = 1 : i64}
// CHECK-NEXT: %[[SCALED:.*]] = relay.multiply %arg0, %[[ALIGNED]]
// CHECK: relay.add %[[SCALED]]
func.func @batch_norm(%x: !data, %v: !vector) -> !data {
  %0 = relay.nn.batch_norm %x, %v, %v, %v, %v {scale = false} : (!data, !vector, !vector, !vector, !vector) -> !triple
  %1 = relay.tuple_get_item %0 {index = 0} : (!triple) -> !data
  return %1 : !data
}

// CHECK-LABEL: @other_items
// CHECK-NEXT: relay.nn.batch_norm
func.func @other_items(%x: !data, %v: !vector) -> !vector {
  %0 = relay.nn.batch_norm %x, %v, %v, %v, %v : (!data, !vector, !vector, !vector, !vector) -> !triple
  %1 = relay.tuple_get_item %0 {index = 1} : (!triple) -> !vector
  return %1 : !vector
}

// CHECK-LABEL: @dropout
// CHECK-NEXT: return %arg0
func.func @dropout(%x: !data) -> !data {
  %0 = relay.nn.dropout %x : (!data) -> tuple<!data, !data>
  %1 = relay.tuple_get_item %0 {index = 0} : (tuple<!data, !data>) -> !data
  return %1 : !data
}

// CHECK-LABEL: @group_norm_of_any_batch
// CHECK-NEXT: relay.reshape %arg0 {{.*}} -> tensor<?x2x2x3xf32>
// CHECK-NEXT: relay.mean {{.*}}axis = [2, 3]
// CHECK: relay.reshape {{.*}} -> tensor<?x4x3xf32>
func.func @group_norm_of_any_batch(%x: !data, %v: !vector) -> !data {
  %0 = relay.nn.group_norm %x, %v, %v {num_groups = 2} : (!data, !vector, !vector) -> !data
  return %0 : !data
}
