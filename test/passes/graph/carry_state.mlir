// RUN: %opt --split-input-file --pass-pipeline='builtin.module(relay-name-sizes,relay-keep-last-position,relay-carry-state,relay-cse,relay-unshare-state-views)' %s | FileCheck %s

// The cache has its growing axis first, and each reader has a transpose of its own.
// CHECK-LABEL: @main(%arg0: tensor<?x2xf32>, %arg1: tensor<2x?xf32>)
// CHECK-SAME: relay.state = [{axis = 1 : i64, empty = [0, 2], input = "input0", output = "output0", update = "append"}]
// CHECK: %[[ROWS:.*]] = relay.transpose %arg1
// CHECK: %[[ALL:.*]] = relay.append %arg0, %[[ROWS]]
// CHECK-COUNT-2: relay.transpose %[[ALL]]
// CHECK: %[[LAST:.*]] = relay.sized.slice %{{.*}} {begin = [0, "max({{.*}})"], shape = [2, "min({{.*}})"]
// CHECK: return %[[ALL]], %{{.*}}, %{{.*}}, %[[LAST]]
func.func @main(%past: tensor<2x?xf32>, %new: tensor<2x?xf32>)
    -> (tensor<2x?xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2x?xf32>) {
  %parts = relay.tuple %past, %new : (tensor<2x?xf32>, tensor<2x?xf32>) -> tuple<tensor<2x?xf32>, tensor<2x?xf32>>
  %all = relay.concatenate %parts {axis = 1} : (tuple<tensor<2x?xf32>, tensor<2x?xf32>>) -> tensor<2x?xf32>
  %sum = relay.sum %all {axis = [1]} : (tensor<2x?xf32>) -> tensor<2xf32>
  %max = relay.max %all {axis = [1]} : (tensor<2x?xf32>) -> tensor<2xf32>
  %each = relay.negative %new : (tensor<2x?xf32>) -> tensor<2x?xf32>
  return %all, %sum, %max, %each : tensor<2x?xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2x?xf32>
}

// -----

// Rows that go in front of an input are no cache.
// CHECK-LABEL: @main(%arg0: tensor<?xf32>, %arg1: tensor<1xf32>)
// CHECK-SAME: relay.state = [{axis = 0 : i64, empty = [0], input = "input0", output = "output1", update = "append"}]
// CHECK: relay.concatenate
// CHECK: relay.append %arg0, %arg1
func.func @main(%past: tensor<?xf32>, %new: tensor<1xf32>) -> (tensor<?xf32>, tensor<?xf32>) {
  %first = relay.negative %new : (tensor<1xf32>) -> tensor<1xf32>
  %parts = relay.tuple %first, %past : (tensor<1xf32>, tensor<?xf32>) -> tuple<tensor<1xf32>, tensor<?xf32>>
  %before = relay.concatenate %parts {axis = 0} : (tuple<tensor<1xf32>, tensor<?xf32>>) -> tensor<?xf32>
  %after = relay.append %past, %new : (tensor<?xf32>, tensor<1xf32>) -> tensor<?xf32>
  return %before, %after : tensor<?xf32>, tensor<?xf32>
}
