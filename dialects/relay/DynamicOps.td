// Ops whose result's size depends on their operands' values.

include "Base.td"

def Relay_ArgwhereOp : Relay_Operator<"argwhere", Opaque, "inferArgwhere"> {
  let summary = "The coordinates of the elements that are not zero, in row-major order";
  let arguments = (ins Relay_Tensor:$condition);
  let example = "%c : (tensor<3x21xi1>) -> tensor<?x2xi32>";
}

def Relay_ArangeOp : Relay_Operator<"arange", Opaque, "inferArange"> {
  let summary = "start + i * step, for as long as that is short of stop";
  let description = [{
    A step of 0 gives no elements.

    1. The operands are scalars of one element type.
  }];
  let arguments = (ins Relay_NumberTensor:$start, Relay_NumberTensor:$stop, Relay_NumberTensor:$step);
  let example = "%start, %stop, %step : (tensor<i64>, tensor<i64>, tensor<i64>) -> tensor<?xi64>";
}

class Relay_ToShape<string name, string rule> :
    Relay_Operator<"dyn." # name, Opaque, "inferToShape"> {
  let summary = "`" # name # "`, to a shape that is computed at run time";
  let description = rule # [{
    `extents` has what is known of the result's shape, with -1 for each extent that
    is read from `shape`; without it, all are. Data that does not fit is an error at run time.

    1. `shape` is a vector, as long as `extents`.
    2. No entry of `extents` is below -1.
  }];
  let arguments = (ins Relay_Tensor:$data, Relay_IntegerTensor:$shape,
                       OptionalAttr<I64ArrayAttr>:$extents);
}

def Relay_DynReshapeOp : Relay_ToShape<"reshape", [{
    One element of `shape` may be -1, for whatever is left.}]> {
  let example = "%x, %shape {extents = [2, 6]} : (tensor<3x4xf32>, tensor<2xi64>) -> tensor<2x6xf32>";
}

def Relay_DynBroadcastToOp : Relay_ToShape<"broadcast_to", ""> {
  let example = "%x, %shape {extents = [-1, 4]} : (tensor<4xf32>, tensor<2xui8>) -> tensor<?x4xf32>";
}

def Relay_DynResolveShapeOp :
    Relay_Operator<"dyn.resolve_shape", Injective, "inferResolveShape">, Relay_Composite {
  let summary = "A shape for `dyn.reshape`, from one with the special entries of `reshape`";
  let description = [{
    `shape` is the data's. An entry of 0 copies an extent (unless `allowzero`), and -3 merges two.
    Any other stays as it is.

    1. The operands are vectors of known lengths.
  }];
  let arguments = (ins
    Relay_IntegerTensor:$shape, Relay_NumberTensor:$newshape, Relay_Bool<"false">:$allowzero);
  let example = "%shape, %newshape : (tensor<4xui8>, tensor<3xi32>) -> tensor<3xi64>";
}

// The ops below have an operand in place of each attribute of its name in the static op.
class Relay_Dynamic<string name, string what, Relay_Pattern pattern, string rule> :
    Relay_Operator<"dyn." # name, pattern, rule>, Relay_Composite {
  let summary = "`" # name # "`, with " # what # " computed at run time";
}

class Relay_DynFilled<string name> : Relay_Dynamic<name, "its shape", Opaque, "inferDynFilled"> {
  let arguments = (ins Relay_IntegerTensor:$shape, StrAttr:$dtype);
  let example = [{%shape {dtype = "float32"} : (tensor<2xui8>) -> tensor<?x?xf32>}];
}

def Relay_DynZerosOp : Relay_DynFilled<"zeros">;
def Relay_DynOnesOp : Relay_DynFilled<"ones">;

def Relay_DynFullOp : Relay_Dynamic<"full", "its shape", Opaque, "inferDynFull"> {
  let arguments = (ins Relay_Tensor:$fill_value, Relay_IntegerTensor:$shape, Relay_String<"">:$dtype);
  let example = "%value, %shape : (tensor<f32>, tensor<2xui8>) -> tensor<?x?xf32>";
}

def Relay_DynTileOp : Relay_Dynamic<"tile", "its counts", Opaque, "inferDynTile"> {
  let arguments = (ins Relay_Tensor:$data, Relay_NumberTensor:$reps);
  let example = "%x, %reps : (tensor<2x3xf32>, tensor<2xui8>) -> tensor<?x?xf32>";
}

def Relay_DynOneHotOp : Relay_Dynamic<"one_hot", "its depth", Opaque, "inferDynOneHot"> {
  let arguments = (ins
    Relay_NumberTensor:$indices, Relay_Tensor:$on_value, Relay_Tensor:$off_value,
    Relay_IntegerTensor:$depth, Relay_Int<-1>:$axis, Relay_String<"float32">:$dtype);
  let example = [{
    %i, %on, %off, %depth : (tensor<5xi32>, tensor<f32>, tensor<f32>, tensor<ui8>) -> tensor<5x?xf32>
  }];
}

def Relay_DynPadOp : Relay_Dynamic<"nn.pad", "its widths", Opaque, "inferDynPad"> {
  let arguments = (ins
    Relay_Tensor:$data, Relay_IntegerTensor:$pad_width, Relay_Tensor:$pad_value,
    Relay_String<"constant">:$pad_mode);
  let example = "%x, %widths, %value : (tensor<3x5xf32>, tensor<2x2xui8>, tensor<f32>) -> tensor<?x?xf32>";
}

def Relay_DynStridedSliceOp : Relay_Dynamic<"strided_slice", "its bounds", Opaque, "inferDynSlice"> {
  let description = "A stride of 0 is an error at run time.";
  let arguments = (ins
    Relay_Tensor:$data, Relay_IntegerTensor:$begin, Relay_IntegerTensor:$end,
    Relay_IntegerTensor:$strides, OptionalAttr<I64ArrayAttr>:$axes, Relay_String<"end">:$slice_mode);
  let example = [{
    %x, %begin, %end, %strides
      : (tensor<20x3xf32>, tensor<1xui8>, tensor<1xi32>, tensor<0xi32>) -> tensor<?x3xf32>
  }];
}

def Relay_DynSqueezeOp : Relay_Dynamic<"squeeze", "its axes", Opaque, "inferDynSqueeze"> {
  let arguments = (ins Relay_Tensor:$data, Relay_IntegerTensor:$axis);
  let example = "%x, %axis : (tensor<3x1xf32>, tensor<0xi32>) -> tensor<?x?xf32>";
}

def Relay_DynExpandDimsOp : Relay_Dynamic<"expand_dims", "its axis", Opaque, "inferDynExpandDims"> {
  let description = "The axis is taken modulo `rank + 1`.";
  let arguments = (ins Relay_Tensor:$data, Relay_IntegerTensor:$axis, Relay_Int<1>:$num_newaxis);
  let example = "%x, %axis : (tensor<3x4xf32>, tensor<i32>) -> tensor<?x?x?xf32>";
}
