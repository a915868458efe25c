// RUN: %opt --split-input-file --verify-diagnostics %s

func.func @f(%x: tensor<2xf32>, %n: index) {
  // expected-error @+1 {{must end in a baton.yield of its results' types}}
  %0 = baton.kernel -> tensor<3xf32> {
    baton.yield %x : tensor<2xf32>
  }
  return
}

// -----

func.func @f(%x: tensor<2xf32>, %n: index) {
  // expected-error @+1 {{region should have no arguments}}
  baton.kernel {
  ^body(%i: index):
    baton.yield
  }
  return
}

// -----

func.func @f(%x: tensor<2xf32>, %n: index) {
  baton.kernel {
    // expected-error @+1 {{cannot be inside a kernel or a procedure}}
    baton.procedure {
      baton.yield
    }
    baton.yield
  }
  return
}

// -----

func.func @f(%x: tensor<2xf32>, %n: index) {
  baton.procedure {
    // expected-error @+1 {{cannot be inside a kernel or a procedure}}
    baton.kernel {
      baton.yield
    }
    baton.yield
  }
  return
}

// -----

func.func @f(%x: tensor<2xf32>, %n: index) {
  // expected-error @+1 {{must yield the buffers that it allocates, in order}}
  %0 = baton.procedure -> tensor<2xf32> {
    baton.yield %x : tensor<2xf32>
  }
  return
}

// -----

func.func @f(%x: tensor<2xf32>, %n: index) {
  // expected-error @+1 {{has 2 parallel loops, but may have one}}
  baton.procedure {
    scf.parallel (%i) = (%n) to (%n) step (%n) {
    }
    scf.parallel (%i) = (%n) to (%n) step (%n) {
    }
    baton.yield
  }
  return
}

// -----

func.func @f() {
  // expected-error @+1 {{expects parent op to be one of}}
  baton.yield
}

// -----

// expected-error @+1 {{baton.part_of must be like "", not 1}}
func.func private @f() attributes {baton.part_of = 1}

// -----

// expected-error @+1 {{baton.role must be like "", not unit}}
func.func private @f() attributes {baton.role}

// -----

// expected-error @+1 {{baton.attention must be like false}}
func.func private @f() attributes {baton.attention = "yes"}

// -----

// expected-error @+1 {{baton.errors[1] must be like ""}}
func.func private @f() attributes {baton.errors = ["a", 1]}

// -----

// expected-error @+1 {{lacks baton.kernel_info.working_bytes}}
func.func private @f() attributes {baton.kernel_info = {schedule = "s", operations = 1, bytes = 1}}

// -----

// expected-error @+1 {{baton.kernel_info.overwritable must be a count, not -1}}
func.func private @f() attributes {baton.kernel_info = {
  working_bytes = 0, overwritable = -1, schedule = "s", operations = 1, bytes = 1}}

// -----

// expected-error @+1 {{baton.region_info must be like {}}
func.func private @f() attributes {baton.region_info = "{}"}

// -----

// expected-error @+1 {{lacks baton.plan_info.steps[0].kernel}}
func.func private @f() attributes {baton.plan_info = {
  arena_bytes = 0, errors = [], outputs = [], regions = [], inputs = [],
  steps = [{schedule = "s", operations = 1, bytes = 1}]}}

// -----

// expected-error @+1 {{baton.plan_info.inputs[0].shape[1] must be a count}}
func.func private @f() attributes {baton.plan_info = {
  arena_bytes = 0, errors = [], outputs = [], regions = [], steps = [],
  inputs = [{name = "x", dtype = "float32", shape = [unit, 2.0]}]}}
