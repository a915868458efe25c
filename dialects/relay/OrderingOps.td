// Ops that sort, or that go through an axis in order.

include "Base.td"

def Relay_ArgsortOp : Relay_Operator<"argsort", Opaque, "inferArgsort"> {
  let summary = "The positions that would sort one axis";
  let description = [{
    Equal elements keep their order, in either direction. NaN counts as the largest value.

    1. `dtype` is not bool.
  }];
  let arguments = (ins
    Relay_Tensor:$data, Relay_Int<-1>:$axis, Relay_Bool<"true">:$is_ascend,
    Relay_String<"int32">:$dtype);
  let example = "%x : (tensor<3x21xf32>) -> tensor<3x21xi32>";
}

def Relay_TopKOp : Relay_Operator<"topk", Opaque, "inferTopK"> {
  let summary = "The first k elements along one axis, in the order of `argsort`";
  let description = [{
    A `k` below 1, or above the extent, means the whole axis.

    1. `dtype`, that of the indices, is not bool.
    2. `ret_type` is `values`, `indices`, or `both` for a tuple of the two.
  }];
  let arguments = (ins
    Relay_Tensor:$data, Relay_Int<1>:$k, Relay_Int<-1>:$axis, Relay_String<"both">:$ret_type,
    Relay_Bool<"false">:$is_ascend, Relay_String<"int32">:$dtype);
  let example = "%x {k = 5} : (tensor<3x21xf32>) -> tuple<tensor<3x5xf32>, tensor<3x5xi32>>";
}

def Relay_DynTopKOp : Relay_Operator<"dyn.topk", Opaque, "inferDynTopK">, Relay_Composite {
  let summary = "`topk`, with a `k` that is computed at run time";
  let arguments = (ins
    Relay_Tensor:$data, Relay_NumberTensor:$k, Relay_Int<-1>:$axis, Relay_String<"both">:$ret_type,
    Relay_Bool<"false">:$is_ascend, Relay_String<"int32">:$dtype);
  let example = "%x, %k : (tensor<3x21xf32>, tensor<i32>) -> tuple<tensor<3x?xf32>, tensor<3x?xi32>>";
}

def Relay_SortOp : Relay_Operator<"sort", Opaque, "inferAlongAxis">, Relay_Composite {
  let summary = "The elements along one axis, in the order of `argsort`";
  let arguments = (ins Relay_Tensor:$data, Relay_Int<-1>:$axis, Relay_Bool<"true">:$is_ascend);
  let example = "%x : (tensor<3x21xf32>) -> tensor<3x21xf32>";
}

def Relay_UniqueOp : Relay_Operator<"unique", Opaque, "inferUnique">, Relay_Composite {
  let summary = "The distinct elements of a vector";
  let description = [{
    The results are those elements, where each first occurs, which of them each element is, their
    number, and with `return_counts` how often each occurs. They are in order of first occurrence
    unless `sorted`. What lies past their number is arbitrary.

    1. The data is a vector.
  }];
  let arguments = (ins
    Relay_Tensor:$data, Relay_Bool<"true">:$sorted, Relay_Bool<"false">:$return_counts);
  let example = [{
    %x : (tensor<21xi32>) -> tuple<tensor<21xi32>, tensor<21xi32>, tensor<21xi32>, tensor<1xi32>>
  }];
}

def Relay_SearchSortedOp :
    Relay_Operator<"searchsorted", Opaque, "inferSearchSorted">, Relay_Composite {
  let summary = "Where each value would go in a sorted row: before its equals, or with `right` after";
  let description = [{
    1. The operands have one element type.
    2. There is one row, or else the operands' shapes are equal but for the last axis.
    3. `dtype` is not bool.
  }];
  let arguments = (ins
    Relay_NumberTensor:$sorted_sequence, Relay_NumberTensor:$values, Relay_Bool<"false">:$right,
    Relay_String<"int32">:$dtype);
  let example = "%rows, %values : (tensor<3x7xf32>, tensor<3x5xf32>) -> tensor<3x5xi32>";
}

class Relay_Accumulation<string mnemonic, string what> :
    Relay_Operator<mnemonic, Opaque, "inferAccumulation"> {
  let summary = "The running " # what # " along one axis; integers wrap";
  let description = [{
    Without `axis`, the data is flattened. With `exclusive`, each position leaves out its own
    element. With `reverse`, it runs from the end. The data is converted to `dtype`, if that is given.

    1. The result is not of bools.
  }];
  let arguments = (ins
    Relay_Tensor:$data, OptionalAttr<I64Attr>:$axis, Relay_String<"">:$dtype,
    Relay_Bool<"false">:$exclusive, Relay_Bool<"false">:$reverse);
  let example = "%x {axis = 1} : (tensor<3x21xf32>) -> tensor<3x21xf32>";
}

def Relay_CumsumOp : Relay_Accumulation<"cumsum", "sum">;
def Relay_CumprodOp : Relay_Accumulation<"cumprod", "product">;
