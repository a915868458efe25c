// Calls of the operators that users register from Python.

include "Base.td"

def Relay_CustomOp : Relay_Op<"custom", Opaque, []> {
  let summary = "A call of an operator that was registered from Python";
  let description = [{
    The operator's rule gave the result's type. To compile the call, the same process must have
    registered `op_name` with a legalize hook or a compute function. `op_attrs` holds the call's
    attributes, with `unit` for None. Only `relay-fuse` reads `op_pattern`, which is Relay's
    `OpPattern`. A `stateful` call is neither merged nor folded.

    1. `op_name` is not empty.
    2. `op_pattern` is from 0 to 4, or 8.
  }];
  let arguments = (ins Variadic<AnyType>:$inputs, StrAttr:$op_name,
                       OptionalAttr<DictionaryAttr>:$op_attrs, Relay_Int<8>:$op_pattern,
                       Relay_Bool<"false">:$stateful);
  let assemblyFormat = [{
    $op_name `(` $inputs `)` attr-dict `:` functional-type($inputs, $result)
  }];
  let hasVerifier = 1;
}
