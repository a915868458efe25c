// Ops that reduce over some axes.

include "Base.td"

defvar Relay_AxesRule = [{
    The op reduces over `axis`, or with `exclude` over the other axes. Without `axis` it reduces
    over all, while an empty list names none. `keepdims` keeps the reduced axes, with extent 1.

    1. `axis` names no axis twice.
  }];

defvar Relay_AxesAttributes = (ins
  OptionalAttr<I64ArrayAttr>:$axis, Relay_Bool<"false">:$keepdims, Relay_Bool<"false">:$exclude);

class Relay_Reduction<string mnemonic, string summary_, Type operand, string element = "f32"> :
    Relay_Operator<mnemonic, CommReduce, "inferReduction"> {
  let summary = summary_;
  let description = Relay_AxesRule;
  let arguments = !con((ins operand:$data), Relay_AxesAttributes);
  let example = "%x {axis = [1]} : (tensor<2x3x21x" # element # ">) -> tensor<2x21x" # element # ">";
}

def Relay_SumOp :
    Relay_Reduction<"sum", "The sum, 0 if empty; integers wrap, and on bools it is `any`", Relay_Tensor>;
def Relay_ProdOp : Relay_Reduction<"prod", "The product, 1 if empty; integers wrap", Relay_NumberTensor>;
def Relay_MeanOp : Relay_Reduction<"mean",
    "The mean, NaN if empty; integers are summed in 64 bits, round toward zero, and give 0 if empty",
    Relay_NumberTensor>;
def Relay_MaxOp :
    Relay_Reduction<"max", "The maximum: NaN if any is, and the type's lowest value if empty", Relay_Tensor>;
def Relay_MinOp :
    Relay_Reduction<"min", "The minimum: NaN if any is, and the type's highest value if empty", Relay_Tensor>;
def Relay_AllOp : Relay_Reduction<"all", "Whether no element is false", Relay_BoolTensor, "i1">;
def Relay_AnyOp : Relay_Reduction<"any", "Whether some element is true", Relay_BoolTensor, "i1">;

class Relay_Search<string kind, string what> : Relay_Operator<"arg" # kind, CommReduce, "inferSearch"> {
  let summary = "The position of the " # what # ", as int32";
  let description = !strconcat([{
    A NaN beats any number. Of equal elements the first wins, or with `select_last_index` the last.
    Positions over several axes are counted in row-major order.}], Relay_AxesRule,
    [{  2. The reduced axes hold from 1 to 2^31 - 1 elements.
  }]);
  let arguments = !con((ins Relay_Tensor:$data), Relay_AxesAttributes,
                       (ins Relay_Bool<"false">:$select_last_index));
  let example = "%x {axis = [1]} : (tensor<3x21xf32>) -> tensor<3xi32>";
}

def Relay_ArgmaxOp : Relay_Search<"max", "maximum">;
def Relay_ArgminOp : Relay_Search<"min", "minimum">;

def Relay_VarianceOp : Relay_Operator<"variance", CommReduce, "inferVariance"> {
  let summary = "The mean of (x - mean)^2";
  let description = !strconcat([{
    With `unbiased`, the sum is divided by one less than the count. A divisor of 0 gives
    NaN or `inf`.}], Relay_AxesRule,
    [{  2. `mean` has the data's element type, and its shape with the reduced axes as 1.
  }]);
  let arguments = !con((ins Relay_FloatTensor:$data, Relay_FloatTensor:$mean), Relay_AxesAttributes,
                       (ins Relay_Bool<"false">:$unbiased));
  let example = "%x, %mean {axis = [1]} : (tensor<3x21xf32>, tensor<3x1xf32>) -> tensor<3xf32>";
}

def Relay_CollapseSumToOp : Relay_Operator<"collapse_sum_to", CommReduce, "inferCollapseTo"> {
  let summary = "Sums over the axes along which `shape` would be broadcast";
  let description = [{
    1. `shape` broadcasts to the data's shape.
  }];
  let arguments = (ins Relay_NumberTensor:$data, I64ArrayAttr:$shape);
  let example = "%x {shape = [3, 1]} : (tensor<2x3x5xf32>) -> tensor<3x1xf32>";
}

def Relay_CollapseSumLikeOp : Relay_Operator<"collapse_sum_like", CommReduce, "inferCollapseLike"> {
  let summary = "Sums over the axes along which `collapse_type` would be broadcast";
  let description = [{
    1. The shape of `collapse_type` broadcasts to the data's.
  }];
  let arguments = (ins Relay_NumberTensor:$data, Relay_Tensor:$collapse_type);
  let example = "%x, %like : (tensor<2x3x5xf32>, tensor<3x1xf32>) -> tensor<3x1xf32>";
}

class Relay_CrossEntropy<string suffix, string term> :
    Relay_Operator<"nn.cross_entropy" # suffix, Opaque, "inferCrossEntropy"> {
  let summary = "The mean over the rows of -sum(" # term # " * targets)";
  let description = [{
    1. The operands are matrices of one shape and one element type.
  }];
  let arguments = (ins Relay_FloatTensor:$predictions, Relay_FloatTensor:$targets);
  let example = "%x, %y : (tensor<3x21xf32>, tensor<3x21xf32>) -> tensor<f32>";
}

def Relay_CrossEntropyOp : Relay_CrossEntropy<"", "log(predictions)">;
def Relay_CrossEntropyWithLogitsOp : Relay_CrossEntropy<"_with_logits", "predictions">;

def Relay_NLLLossOp :
    Relay_Operator<"nn.nll_loss", OutElemwiseFusable, "inferNLLLoss">, Relay_Composite {
  let summary = "The negative log likelihood: -weights[target] * predictions[target]";
  let description = [{
    A target of `ignore_index` has the weight 0, and any other that is no class is an error at run
    time. The mean is the sum over the sum of the weights that are used.

    1. `predictions` is `[classes]` or `[batch, classes, ...]`, and `targets` lacks the classes.
    2. `weights` is `[classes]`, of the predictions' element type.
    3. `reduction` is `none`, `sum` or `mean`.
  }];
  let arguments = (ins
    Relay_FloatTensor:$predictions, Relay_IntegerTensor:$targets, Relay_FloatTensor:$weights,
    Relay_String<"mean">:$reduction, Relay_Int<-100>:$ignore_index);
  let example = "%x, %targets, %w : (tensor<4x10xf32>, tensor<4xui8>, tensor<10xf32>) -> tensor<f32>";
}
