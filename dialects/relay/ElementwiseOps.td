// Ops that work element by element, broadcasting as NumPy does.

include "Base.td"

class Relay_Unary<string mnemonic, string summary_, Type operand = Relay_FloatTensor,
                  string rule = "inferSameType", string from = "f32", string to = from> :
    Relay_Operator<mnemonic, Elemwise, rule> {
  let summary = summary_;
  let arguments = (ins operand:$data);
  let example = "%x : (tensor<3x21x" # from # ">) -> tensor<3x21x" # to # ">";
}

def Relay_AbsOp : Relay_Unary<"abs", "Absolute value", Relay_NumberTensor>;
def Relay_CeilOp : Relay_Unary<"ceil", "Rounds up">;
def Relay_CopyOp : Relay_Unary<"copy", "The identity", Relay_Tensor> { let hasFolder = 1; }
def Relay_ErfOp : Relay_Unary<"erf", "The error function">;
def Relay_ExpOp : Relay_Unary<"exp", "e to the power of x">;
def Relay_FloorOp : Relay_Unary<"floor", "Rounds down">;
def Relay_LogOp : Relay_Unary<"log", "Natural logarithm">;
let hasCanonicalizeMethod = 1 in
def Relay_NegativeOp : Relay_Unary<"negative", "-x", Relay_NumberTensor>;
def Relay_ReluOp : Relay_Unary<"nn.relu", "max(x, 0); NaN stays NaN", Relay_NumberTensor>;
def Relay_RoundOp : Relay_Unary<"round", "Rounds to the nearest integer, ties away from zero">;
def Relay_RsqrtOp : Relay_Unary<"rsqrt", "1 / sqrt(x)">;
def Relay_SigmoidOp : Relay_Unary<"sigmoid", "1 / (1 + exp(-x))">;
def Relay_SqrtOp : Relay_Unary<"sqrt", "Square root">;
def Relay_TanhOp : Relay_Unary<"tanh", "Hyperbolic tangent">;

def Relay_Expm1Op : Relay_Unary<"expm1", "exp(x) - 1, accurate near 0">;
def Relay_Log1pOp : Relay_Unary<"log1p", "log(1 + x), accurate near 0">;
def Relay_Log2Op : Relay_Unary<"log2", "Logarithm to base 2">;
def Relay_Log10Op : Relay_Unary<"log10", "Logarithm to base 10">;
def Relay_RoundEvenOp : Relay_Unary<"round_even", "Rounds to the nearest integer, ties to even">;
def Relay_SignOp : Relay_Unary<"sign", "-1, 0 or 1; NaN stays NaN", Relay_NumberTensor>;
def Relay_TruncOp : Relay_Unary<"trunc", "Rounds toward zero", Relay_NumberTensor>;

def Relay_SinOp : Relay_Unary<"sin", "Sine">;
def Relay_CosOp : Relay_Unary<"cos", "Cosine">;
def Relay_TanOp : Relay_Unary<"tan", "Tangent">;
def Relay_AsinOp : Relay_Unary<"asin", "Inverse sine">;
def Relay_AcosOp : Relay_Unary<"acos", "Inverse cosine">;
def Relay_AtanOp : Relay_Unary<"atan", "Inverse tangent">;
def Relay_SinhOp : Relay_Unary<"sinh", "Hyperbolic sine">;
def Relay_CoshOp : Relay_Unary<"cosh", "Hyperbolic cosine">;
def Relay_AsinhOp : Relay_Unary<"asinh", "Inverse hyperbolic sine">;
def Relay_AcoshOp : Relay_Unary<"acosh", "Inverse hyperbolic cosine">;
def Relay_AtanhOp : Relay_Unary<"atanh", "Inverse hyperbolic tangent">;

class Relay_FloatTest<string mnemonic, string summary> :
    Relay_Unary<mnemonic, summary, Relay_FloatTensor, "inferFloatTest", "f32", "i1">;

def Relay_IsFiniteOp : Relay_FloatTest<"isfinite", "Whether x is neither infinite nor NaN">;
def Relay_IsInfOp : Relay_FloatTest<"isinf", "Whether x is infinite">;
def Relay_IsNanOp : Relay_FloatTest<"isnan", "Whether x is NaN">;

let hasCanonicalizeMethod = 1 in {
def Relay_BitwiseNotOp : Relay_Unary<"bitwise_not", "~x", Relay_BitTensor, "inferSameType", "i32">;
def Relay_LogicalNotOp : Relay_Unary<"logical_not", "not x", Relay_BoolTensor, "inferSameType", "i1">;
}

def Relay_GeluOp : Relay_Unary<"nn.gelu", "x times the normal distribution function of x",
                               Relay_FloatTensor, "inferGelu"> {
  let description = [{
    `x / 2 * (1 + erf(x / sqrt(2)))`, or with `approximate = "tanh"`,
    `x / 2 * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x^3)))`.

    1. `approximate` is `none` or `tanh`.
  }];
  let arguments = (ins Relay_FloatTensor:$data, Relay_String<"none">:$approximate);
}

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
  let hasFolder = 1;
}

def Relay_CastLikeOp : Relay_Operator<"cast_like", Elemwise, "inferCastLike"> {
  let summary = "Converts to another tensor's dtype, as `cast` does";
  let arguments = (ins Relay_Tensor:$data, Relay_Tensor:$dtype_like);
  let example = "%x, %like : (tensor<3x21xf32>, tensor<2xi32>) -> tensor<3x21xi32>";
  let hasFolder = 1;
}

def Relay_ReinterpretOp : Relay_Operator<"reinterpret", Elemwise, "inferReinterpret"> {
  let summary = "The same bits as another dtype";
  let description = [{
    1. Both dtypes have the same width.
  }];
  let arguments = (ins Relay_Tensor:$data, StrAttr:$dtype);
  let example = [{%x {dtype = "int32"} : (tensor<3x21xf32>) -> tensor<3x21xi32>}];
  let hasFolder = 1;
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

let hasFolder = 1 in {
def Relay_AddOp : Relay_Binary<"add", "a + b; integers wrap">;
def Relay_SubtractOp : Relay_Binary<"subtract", "a - b; integers wrap">;
def Relay_MultiplyOp : Relay_Binary<"multiply", "a * b; integers wrap">;
def Relay_DivideOp :
    Relay_Binary<"divide", "a / b; integers round toward zero, and an integer b of 0 is an error">;
}

def Relay_PowerOp : Relay_Binary<"power",
    "a to the power of b; integers wrap and round toward zero, and an integer 0 to a negative power is an error">;
def Relay_MaximumOp : Relay_Binary<"maximum", "The larger operand; NaN if either is">;
def Relay_MinimumOp : Relay_Binary<"minimum", "The smaller operand; NaN if either is">;

def Relay_FloorDivideOp : Relay_Binary<"floor_divide", "floor(a / b); an integer b of 0 is an error">;
def Relay_ModOp : Relay_Binary<"mod", "The remainder with the sign of a; an integer b of 0 is an error">;
def Relay_FloorModOp :
    Relay_Binary<"floor_mod", "The remainder with the sign of b; an integer b of 0 is an error">;

class Relay_Shift<string mnemonic, string summary> :
    Relay_Binary<mnemonic, summary # "; a negative or too large b shifts every bit out",
                 Relay_IntegerTensor, "inferArithmetic", "i32">;

def Relay_LeftShiftOp : Relay_Shift<"left_shift", "a << b">;
def Relay_RightShiftOp : Relay_Shift<"right_shift", "a >> b, keeping the sign">;

class Relay_Bitwise<string name> :
    Relay_Binary<"bitwise_" # name, "a " # name # " b, bit by bit", Relay_BitTensor,
                 "inferArithmetic", "i32">;

def Relay_BitwiseAndOp : Relay_Bitwise<"and">;
def Relay_BitwiseOrOp : Relay_Bitwise<"or">;
def Relay_BitwiseXorOp : Relay_Bitwise<"xor">;

class Relay_Logical<string name> :
    Relay_Binary<"logical_" # name, "a " # name # " b", Relay_BoolTensor, "inferArithmetic", "i1">;

let hasFolder = 1 in {
def Relay_LogicalAndOp : Relay_Logical<"and">;
def Relay_LogicalOrOp : Relay_Logical<"or">;
}
def Relay_LogicalXorOp : Relay_Logical<"xor">;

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
  let hasFolder = 1;
}

def Relay_BiasAddOp : Relay_Operator<"nn.bias_add", Broadcast, "inferAlongAxis"> {
  let summary = "Adds a vector along one axis";
  let description = [{
    1. The operands have one element type.
    2. `bias` has the shape `[extent of axis]`.
  }];
  let arguments = (ins Relay_NumberTensor:$data, Relay_NumberTensor:$bias, Relay_Int<1>:$axis);
  let example = "%x, %b : (tensor<2x3x5xf32>, tensor<3xf32>) -> tensor<2x3x5xf32>";
}

def Relay_PreluOp : Relay_Operator<"nn.prelu", Broadcast, "inferAlongAxis"> {
  let summary = "x where it is positive, else alpha * x, with one alpha for each channel";
  let description = [{
    1. The operands have one element type.
    2. `alpha` has the shape `[extent of axis]`.
  }];
  let arguments = (ins Relay_NumberTensor:$data, Relay_NumberTensor:$alpha, Relay_Int<1>:$axis);
  let example = "%x, %alpha : (tensor<2x3x5xf32>, tensor<3xf32>) -> tensor<2x3x5xf32>";
}
