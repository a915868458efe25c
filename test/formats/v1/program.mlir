// RUN: %opt %s -o /dev/null

// Names, locations, a resource blob, a group, a call, a branch and a loop.
func.func private @halve(%x: tensor<?x5xf32>) -> tensor<?x5xf32> {
  %half = relay.constant dense<0.5> : tensor<f32>
  %0 = relay.multiply %x, %half : (tensor<?x5xf32>, tensor<f32>) -> tensor<?x5xf32>
  return %0 : tensor<?x5xf32>
}

func.func @main(%x: tensor<?x4xf32> {relay.name = "x"}, %n: tensor<i32> {relay.name = "n"})
    -> (tensor<?x5xf32> {relay.name = "y"}, tensor<i32> {relay.name = "größe"}) {
  %w = relay.constant dense_resource<weight> : tensor<5x4xf32>
  %layer = relay.fused %x, %w : (tensor<?x4xf32>, tensor<5x4xf32>) -> tensor<?x5xf32> {
  ^bb0(%p0: tensor<?x4xf32>, %p1: tensor<5x4xf32>):
    %0 = relay.nn.dense %p0, %p1 : (tensor<?x4xf32>, tensor<5x4xf32>) -> tensor<?x5xf32> loc("product")
    %1 = relay.nn.relu %0 : (tensor<?x5xf32>) -> tensor<?x5xf32> loc("activation")
    relay.yield %1 : tensor<?x5xf32>
  }
  %ten = relay.constant dense<10> : tensor<i32>
  %is_small = relay.less %n, %ten : (tensor<i32>, tensor<i32>) -> tensor<i1>
  %y = relay.if %is_small : (tensor<i1>) -> tensor<?x5xf32> {
    %0 = func.call @halve(%layer) : (tensor<?x5xf32>) -> tensor<?x5xf32>
    relay.yield %0 : tensor<?x5xf32>
  } else {
    relay.yield %layer : tensor<?x5xf32>
  }
  %doubled = relay.while %n : (tensor<i32>) -> tensor<i32> {
  ^bb0(%i: tensor<i32>):
    %0 = relay.less %i, %ten : (tensor<i32>, tensor<i32>) -> tensor<i1>
    relay.yield %0 : tensor<i1>
  } do {
  ^bb0(%i: tensor<i32>):
    %0 = relay.add %i, %i : (tensor<i32>, tensor<i32>) -> tensor<i32>
    relay.yield %0 : tensor<i32>
  }
  return %y, %doubled : tensor<?x5xf32>, tensor<i32>
}

// The weight is -8, -7, ..., 11.
{-#
  dialect_resources: {
    builtin: {
      weight: "0x04000000000000C10000E0C00000C0C00000A0C0000080C0000040C0000000C0000080BF000000000000803F0000004000004040000080400000A0400000C0400000E04000000041000010410000204100003041"
    }
  }
#-}
