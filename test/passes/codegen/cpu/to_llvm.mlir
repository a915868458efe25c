// RUN: %opt --pass-pipeline='builtin.module(relay-optimize,relay-to-llvm)' %s \
// RUN:   | mlir-translate --mlir-to-llvmir | FileCheck %s

!t = tensor<4x16xf32>
!wide = tensor<4xf64>

// CHECK-DAG: define i64 @main(ptr %0, ptr %1, ptr %2)
// CHECK-DAG: declare void @baton_parallel(
// CHECK-DAG: fmul <{{[0-9]+}} x float>
func.func @main(%x: !t) -> !t {
  %0 = func.call @helper(%x) : (!t) -> !t
  %1 = func.call @"a name, in été"(%0) : (!t) -> !t
  return %1 : !t
}

func.func private @helper(%x: !t) -> !t {
  %0 = relay.nn.softmax %x : (!t) -> !t
  return %0 : !t
}

// CHECK-DAG: define i64 @"a name, in \C3\A9t\C3\A9"(
func.func @"a name, in été"(%x: !t) -> !t {
  %0 = relay.multiply %x, %x : (!t, !t) -> !t
  return %0 : !t
}

// A name that the generated code needs gets an underscore.
// CHECK-DAG: define i64 @erf_(
// CHECK-DAG: define i64 @erf__(
// CHECK-DAG: declare double @erf(double)
// CHECK-DAG: define i64 @free_(
// CHECK-DAG: define i64 @baton_start_(
// CHECK-DAG: define i64 @kernel(
func.func @erf(%x: !wide) -> !wide {
  %0 = relay.erf %x : (!wide) -> !wide
  return %0 : !wide
}

func.func @erf_(%x: !t) -> !t {
  return %x : !t
}

func.func @free() {
  return
}

func.func @baton_start(%x: !t) -> (!t, !t) {
  return %x, %x : !t, !t
}

func.func @kernel(%x: !t) -> !t {
  return %x : !t
}
