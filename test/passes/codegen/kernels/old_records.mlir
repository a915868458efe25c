// RUN: %opt --pass-pipeline='builtin.module(relay-generate-cpu,relay-plan-cpu)' %s | FileCheck %s

// Release 0.1.0 wrote a declaration's record as JSON.
func.func private @region.1(tensor<2xf32>) -> tensor<2xf32> attributes {baton.region =
  "{\"name\": \"region\", \"backend\": \"mine\", \"device\": \"cpu\", \"description\": {\"n\": null}, \"addresses\": 3, \"working_bytes\": 0, \"schedule\": \"offloaded to mine\", \"operations\": 2, \"bytes\": 16}"}

// CHECK: baton.plan_info = {
// CHECK-SAME: regions = [{addresses = 3 : i64, backend = "mine"
// CHECK-SAME: description = "{\22n\22: null}"
func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
  %y = call @region.1(%x) : (tensor<2xf32>) -> tensor<2xf32>
  return %y : tensor<2xf32>
}
