// RUN: %opt --pass-pipeline='builtin.module(relay-kernels-to-scf)' %s | %match

#map = affine_map<(d0) -> (d0)>
func.func @main(%arg0: tensor<8xf32> {relay.name = "input0"}) -> (tensor<8xf32> {relay.name = "output0"}) {
  %0 = baton.kernel -> tensor<8xf32> {
    %1 = tensor.empty() : tensor<8xf32>
    %2 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel"]} ins(%arg0 : tensor<8xf32>) outs(%1 : tensor<8xf32>) {
    ^bb0(%in: f32, %out: f32):
      %5 = arith.negf %in : f32
      linalg.yield %5 : f32
    } -> tensor<8xf32>
    %3 = tensor.empty() : tensor<8xf32>
    %4 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel"]} ins(%2 : tensor<8xf32>) outs(%3 : tensor<8xf32>) {
    ^bb0(%in: f32, %out: f32):
      %5 = math.tanh %in : f32
      linalg.yield %5 : f32
    } -> tensor<8xf32>
    baton.yield %4 : tensor<8xf32>
  }
  return %0 : tensor<8xf32>
}

// CHECK:      #map = affine_map<(d0) -> (d0)>
// CHECK-NEXT: module {
// CHECK-NEXT:   func.func @main(%arg0: tensor<8xf32> {relay.name = "input0"}) -> (tensor<8xf32> {relay.name = "output0"}) {
// CHECK-NEXT:     %0 = scf.execute_region -> tensor<8xf32> {
// CHECK-NEXT:       %1 = tensor.empty() : tensor<8xf32>
// CHECK-NEXT:       %2 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel"]} ins(%arg0 : tensor<8xf32>) outs(%1 : tensor<8xf32>) {
// CHECK-NEXT:       ^bb0(%in: f32, %out: f32):
// CHECK-NEXT:         %5 = arith.negf %in : f32
// CHECK-NEXT:         linalg.yield %5 : f32
// CHECK-NEXT:       } -> tensor<8xf32>
// CHECK-NEXT:       %3 = tensor.empty() : tensor<8xf32>
// CHECK-NEXT:       %4 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel"]} ins(%2 : tensor<8xf32>) outs(%3 : tensor<8xf32>) {
// CHECK-NEXT:       ^bb0(%in: f32, %out: f32):
// CHECK-NEXT:         %5 = math.tanh %in : f32
// CHECK-NEXT:         linalg.yield %5 : f32
// CHECK-NEXT:       } -> tensor<8xf32>
// CHECK-NEXT:       scf.yield %4 : tensor<8xf32>
// CHECK-NEXT:     }
// CHECK-NEXT:     return %0 : tensor<8xf32>
// CHECK-NEXT:   }
// CHECK-NEXT: }
