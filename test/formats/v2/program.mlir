// RUN: %opt %s -o /dev/null

#loc = loc(unknown)
module {
  func.func @main(%arg0: tensor<?x4xf32> {relay.name = "x"} loc(unknown), %arg1: tensor<?x5xf32> {relay.name = "bias"} loc(unknown)) -> (tensor<?x5xf32> {relay.name = "twice"}, tensor<2x?xi64> {relay.name = "positive"}) attributes {relay.guards = [["rows == rows__2", "node 'shift'"]], relay.hints = [["rows", 8], ["rows__2", 8]], relay.sizes = [["rows", 4], ["rows__2", 5]]} {
    %0 = relay.constant dense_resource<weight_0> : tensor<4x5xf32> loc(#loc1)
    %1 = relay.nn.matmul %arg0, %0 : (tensor<?x4xf32>, tensor<4x5xf32>) -> tensor<?x5xf32> loc(#loc1)
    %2 = relay.add %1, %arg1 : (tensor<?x5xf32>, tensor<?x5xf32>) -> tensor<?x5xf32> loc(#loc2)
    %3 = relay.nn.relu %2 : (tensor<?x5xf32>) -> tensor<?x5xf32> loc(#loc3)
    %4 = relay.tuple %3, %3 : (tensor<?x5xf32>, tensor<?x5xf32>) -> tuple<tensor<?x5xf32>, tensor<?x5xf32>> loc(#loc4)
    %5 = relay.concatenate %4 {axis = 0 : i64} : (tuple<tensor<?x5xf32>, tensor<?x5xf32>>) -> tensor<?x5xf32> loc(#loc4)
    %6 = relay.argwhere %3 : (tensor<?x5xf32>) -> tensor<?x2xi32> loc(#loc5)
    %7 = relay.cast %6 {dtype = "int64"} : (tensor<?x2xi32>) -> tensor<?x2xi64> loc(#loc5)
    %8 = relay.transpose %7 {axes = [1, 0]} : (tensor<?x2xi64>) -> tensor<2x?xi64> loc(#loc5)
    return %5, %8 : tensor<?x5xf32>, tensor<2x?xi64> loc(#loc)
  } loc(#loc)
} loc(#loc)
#loc1 = loc("product")
#loc2 = loc("shift")
#loc3 = loc("activation")
#loc4 = loc("join")
#loc5 = loc("search")

{-#
  dialect_resources: {
    builtin: {
      weight_0: "0x10000000000000C10000E0C00000C0C00000A0C0000080C0000040C0000000C0000080BF000000000000803F0000004000004040000080400000A0400000C0400000E04000000041000010410000204100003041"
    }
  }
#-}
