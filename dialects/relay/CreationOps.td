// Tensors that are made from a shape, and the shape as a tensor.

include "Base.td"

class Relay_Filled<string mnemonic> : Relay_Operator<mnemonic, Elemwise, "inferFilled"> {
  let summary = "A tensor of " # mnemonic;
  let description = [{
    1. No extent is negative, and their product fits 64 bits.
  }];
  let arguments = (ins I64ArrayAttr:$shape, StrAttr:$dtype);
  let example = [{{shape = [2, 3], dtype = "float32"} : () -> tensor<2x3xf32>}];
}

def Relay_ZerosOp : Relay_Filled<"zeros">;
def Relay_OnesOp : Relay_Filled<"ones">;

def Relay_FullOp : Relay_Operator<"full", Elemwise, "inferFull"> {
  let summary = "A tensor of one value";
  let description = [{
    The value is converted as by `cast`. An empty `dtype` means the value's.

    1. `fill_value` is a scalar.
    2. No extent is negative, and their product fits 64 bits.
  }];
  let arguments = (ins Relay_Tensor:$fill_value, Relay_Ints<[]<int>>:$shape, Relay_String<"">:$dtype);
  let example = "%value {shape = [2, 3]} : (tensor<f32>) -> tensor<2x3xf32>";
}

class Relay_FilledLike<string what> : Relay_Operator<what # "_like", Elemwise, "inferSameType"> {
  let summary = "A tensor of " # what # ", of the operand's type";
  let arguments = (ins Relay_Tensor:$data);
  let example = "%x : (tensor<2x3xf32>) -> tensor<2x3xf32>";
}

def Relay_ZerosLikeOp : Relay_FilledLike<"zeros">;
def Relay_OnesLikeOp : Relay_FilledLike<"ones">;

def Relay_FullLikeOp : Relay_Operator<"full_like", Elemwise, "inferFullLike"> {
  let summary = "A tensor of one value, of the first operand's type";
  let description = [{
    The value is converted as by `cast`.

    1. `fill_value` is a scalar.
  }];
  let arguments = (ins Relay_Tensor:$data, Relay_Tensor:$fill_value);
  let example = "%x, %value : (tensor<2x3xf32>, tensor<i32>) -> tensor<2x3xf32>";
}

def Relay_ShapeOfOp : Relay_Operator<"shape_of", Opaque, "inferShapeOf"> {
  let summary = "The operand's extents, converted to `dtype` as by `cast`";
  let arguments = (ins Relay_Tensor:$data, Relay_String<"int32">:$dtype);
  let example = "%x : (tensor<2x3x4xf32>) -> tensor<3xi32>";
}

def Relay_NdarraySizeOp : Relay_Operator<"ndarray_size", Injective, "inferSize"> {
  let summary = "The operand's number of elements, converted to `dtype` as by `cast`";
  let arguments = (ins Relay_Tensor:$data, Relay_String<"int32">:$dtype);
  let example = "%x : (tensor<2x3x4xf32>) -> tensor<i32>";
}
