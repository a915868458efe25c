// RUN: %opt --pass-pipeline='builtin.module(relay-generate-cpu{target="llvm -mcpu=haswell"})' %s | %match
// SHOW: private @kernel.*_(0|launch)\(%|vector<|scf.for|call @baton_parallel

#map = affine_map<(d0) -> (d0)>
func.func @main(%arg0: tensor<8xf32> {relay.name = "input0"}, %arg1: tensor<8xf32> {relay.name = "input1"}) -> (tensor<8xf32> {relay.name = "output0"}) {
  %0 = call @kernel_0(%arg0, %arg1) : (tensor<8xf32>, tensor<8xf32>) -> tensor<8xf32>
  return %0 : tensor<8xf32>
}
func.func private @kernel_0(%arg0: tensor<8xf32>, %arg1: tensor<8xf32>) -> tensor<8xf32> attributes {baton.kernel} {
  %0 = tensor.empty() : tensor<8xf32>
  %1 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel"]} ins(%arg0, %arg1 : tensor<8xf32>, tensor<8xf32>) outs(%0 : tensor<8xf32>) {
  ^bb0(%in: f32, %in_0: f32, %out: f32):
    %2 = arith.addf %in, %in_0 : f32
    linalg.yield %2 : f32
  } -> tensor<8xf32>
  return %1 : tensor<8xf32>
}

// CHECK:        func.func private @kernel_0_0(%arg0: !llvm.ptr, %arg1: i64, %arg2: i64, %arg3: !llvm.ptr) attributes {baton.generated, baton.part_of = "kernel_0"} {
// CHECK:          scf.for %arg4 = %10 to %11 step %c1 {
// CHECK-NEXT:       %12 = llvm.load %5 {alignment = 4 : i64} : !llvm.ptr -> vector<8xf32>
// CHECK-NEXT:       %13 = llvm.load %7 {alignment = 4 : i64} : !llvm.ptr -> vector<8xf32>
// CHECK-NEXT:       %14 = arith.addf %12, %13 : vector<8xf32>
// CHECK-NEXT:       llvm.store %14, %9 {alignment = 4 : i64} : vector<8xf32>, !llvm.ptr
// CHECK:        func.func private @kernel_0_launch(%arg0: !llvm.ptr, %arg1: !llvm.ptr, %arg2: !llvm.ptr, %arg3: !llvm.ptr, %arg4: !llvm.ptr) attributes {baton.generated, baton.part_of = "kernel_0"} {
// CHECK:          call @baton_parallel(%arg0, %10, %0, %c1_i64, %c500_i64) : (!llvm.ptr, !llvm.ptr, !llvm.ptr, i64, i64) -> ()
