// The types of Relay that MLIR lacks. As in Python, where they are `relay.ty`, they stand apart
// from the ops, and only the functional language depends on them.

#ifndef BATON_RELAY_TYPES
#define BATON_RELAY_TYPES

include "mlir/IR/AttrTypeBase.td"

def RelayTy_Dialect : Dialect {
  let name = "relay_ty";
  let cppNamespace = "::baton::relay";
  let summary = "The types of Relay's refs, generic functions and data types";
  let useDefaultTypePrinterParser = 1;
}

class RelayTy_Type<string name, string mnemonic_> : TypeDef<RelayTy_Dialect, name> {
  let mnemonic = mnemonic_;
}

def RelayTy_Ref : RelayTy_Type<"Ref", "ref"> {
  let summary = "ref";
  let description = "A mutable cell: `!relay_ty.ref<tensor<f32>>`.";
  let parameters = (ins "::mlir::Type":$value);
  let assemblyFormat = "`<` $value `>`";
}

def RelayTy_Var : RelayTy_Type<"Var", "var"> {
  let summary = "type variable";
  let description = "A parameter of a generic function: `!relay_ty.var<\"T\">`.";
  let parameters = (ins "::mlir::StringAttr":$name);
  let assemblyFormat = "`<` $name `>`";
}

def RelayTy_Forall : RelayTy_Type<"Forall", "forall"> {
  let summary = "generic function";
  let description = "A function type, followed by the type variables that it binds.";
  let parameters = (ins "::mlir::FunctionType":$body, ArrayRefParameter<"::mlir::Type">:$params);
  let assemblyFormat = "`<` $body `,` $params `>`";
}

def RelayTy_Data : RelayTy_Type<"Data", "data"> {
  let summary = "data type";
  let description = [{
    The type that a `relay.data_type` defines, for some arguments:
    `!relay_ty.data<"List", tensor<f32>>`.
  }];
  let parameters = (ins "::mlir::StringAttr":$name, OptionalArrayRefParameter<"::mlir::Type">:$args);
  let assemblyFormat = "`<` $name (`,` $args^)? `>`";
}

#endif // BATON_RELAY_TYPES
