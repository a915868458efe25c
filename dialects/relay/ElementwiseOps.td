// Ops that work element by element, broadcasting as NumPy does.

include "Base.td"

class Relay_Unary<string mnemonic, string summary_, Type operand = Relay_FloatTensor> :
    Relay_Operator<mnemonic, Elemwise, "inferSameType"> {
  let summary = summary_;
  let arguments = (ins operand:$data);
  let example = "%x : (tensor<3x21xf32>) -> tensor<3x21xf32>";
}

def Relay_AbsOp : Relay_Unary<"abs", "Absolute value", Relay_NumberTensor>;
def Relay_CeilOp : Relay_Unary<"ceil", "Rounds up">;
def Relay_CopyOp : Relay_Unary<"copy", "The identity", Relay_Tensor>;
def Relay_ErfOp : Relay_Unary<"erf", "The error function">;
def Relay_ExpOp : Relay_Unary<"exp", "e to the power of x">;
def Relay_FloorOp : Relay_Unary<"floor", "Rounds down">;
def Relay_LogOp : Relay_Unary<"log", "Natural logarithm">;
def Relay_NegativeOp : Relay_Unary<"negative", "-x", Relay_NumberTensor>;
def Relay_ReluOp : Relay_Unary<"nn.relu", "max(x, 0); NaN stays NaN", Relay_NumberTensor>;
def Relay_RoundOp : Relay_Unary<"round", "Rounds to the nearest integer, ties away from zero">;
def Relay_RsqrtOp : Relay_Unary<"rsqrt", "1 / sqrt(x)">;
def Relay_SigmoidOp : Relay_Unary<"sigmoid", "1 / (1 + exp(-x))">;
def Relay_SqrtOp : Relay_Unary<"sqrt", "Square root">;
def Relay_TanhOp : Relay_Unary<"tanh", "Hyperbolic tangent">;

def Relay_LeakyReluOp : Relay_Unary<"nn.leaky_relu", "x where it is positive, else alpha * x"> {
  let arguments = (ins Relay_FloatTensor:$data, Relay_Float<"0.01">:$alpha);
}

def Relay_ClipOp : Relay_Unary<"clip", "min(max(x, a_min), a_max); NaN stays NaN"> {
  let description = [{
    For integer data, the bounds are rounded toward zero and kept within the type's range.
  }];
  let arguments = (ins Relay_NumberTensor:$a, F64Attr:$a_min, F64Attr:$a_max);
  let example = "%x {a_min = 0.0, a_max = 0.5} : (tensor<3x21xf32>) -> tensor<3x21xf32>";
}

def Relay_CastOp : Relay_Operator<"cast", Elemwise, "inferCast"> {
  let summary = "Converts to another dtype";
  let description = [{
    A float becomes an integer by rounding toward zero and saturating, with NaN as 0.
    Integers wrap. Anything but zero becomes true.
  }];
  let arguments = (ins Relay_Tensor:$data, StrAttr:$dtype);
  let example = [{%x {dtype = "int32"} : (tensor<3x21xf32>) -> tensor<3x21xi32>}];
}

class Relay_Binary<string mnemonic, string summary_, Type operand = Relay_NumberTensor,
                   string rule = "inferArithmetic", string from = "f32", string to = from> :
    Relay_Operator<mnemonic, Broadcast, rule> {
  let summary = summary_;
  let description = [{
    1. The operands have one element type.
    2. Their shapes broadcast.
  }];
  let arguments = (ins operand:$lhs, operand:$rhs);
  let example = "%a, %b : (tensor<3x1x" # from # ">, tensor<21x" # from # ">) -> tensor<3x21x"
      # to # ">";
}

def Relay_AddOp : Relay_Binary<"add", "a + b; integers wrap">;
def Relay_SubtractOp : Relay_Binary<"subtract", "a - b; integers wrap">;
def Relay_MultiplyOp : Relay_Binary<"multiply", "a * b; integers wrap">;
def Relay_DivideOp : Relay_Binary<"divide", "a / b; integers round toward zero, and give 0 where b is 0">;
def Relay_PowerOp : Relay_Binary<"power", "a to the power of b", Relay_FloatTensor>;
def Relay_MaximumOp : Relay_Binary<"maximum", "The larger operand; NaN if either is">;
def Relay_MinimumOp : Relay_Binary<"minimum", "The smaller operand; NaN if either is">;

class Relay_Comparison<string mnemonic, string summary> :
    Relay_Binary<mnemonic, summary, Relay_Tensor, "inferComparison", "f32", "i1">;

def Relay_EqualOp : Relay_Comparison<"equal", "a == b">;
def Relay_NotEqualOp : Relay_Comparison<"not_equal", "a != b; true if either is NaN">;
def Relay_LessOp : Relay_Comparison<"less", "a < b">;
def Relay_LessEqualOp : Relay_Comparison<"less_equal", "a <= b">;
def Relay_GreaterOp : Relay_Comparison<"greater", "a > b">;
def Relay_GreaterEqualOp : Relay_Comparison<"greater_equal", "a >= b">;

def Relay_WhereOp : Relay_Operator<"where", Broadcast, "inferWhere"> {
  let summary = "x where the condition is not zero, else y";
  let description = [{
    1. `x` and `y` have one element type.
    2. The three shapes broadcast.
  }];
  let arguments = (ins Relay_Tensor:$condition, Relay_Tensor:$x, Relay_Tensor:$y);
  let example = "%c, %x, %y : (tensor<3x21xi1>, tensor<21xf32>, tensor<f32>) -> tensor<3x21xf32>";
}

def Relay_BiasAddOp : Relay_Operator<"nn.bias_add", Broadcast, "inferBiasAdd"> {
  let summary = "Adds a vector along one axis";
  let description = [{
    1. The operands have one element type.
    2. `bias` has the shape `[extent of axis]`.
  }];
  let arguments = (ins Relay_NumberTensor:$data, Relay_NumberTensor:$bias, Relay_Int<1>:$axis);
  let example = "%x, %b : (tensor<2x3x5xf32>, tensor<3xf32>) -> tensor<2x3x5xf32>";
}
