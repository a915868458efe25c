// The generated header names ModuleOp.
#include "mlir/IR/BuiltinOps.h"

#include "DataOps.h"

#include "Fitting.h"

/// The first definition of this name in the module around `op`, or null.
static DataTypeOp findDefinition(Operation *op, StringAttr name) {
  if (auto module = op->getParentOfType<ModuleOp>())
    for (DataTypeOp definition : module.getOps<DataTypeOp>())
      if (definition.getTypeNameAttr() == name)
        return definition;
  return {};
}

/// The types that a constructor's fields have in a value of the type `type`. It
/// is null after an error.
static TupleType fieldsOf(Operation *op, Type type, StringAttr constructor) {
  auto reject = [&] {
    return op->emitOpError("uses the constructor ") << constructor << ", but ";
  };
  auto data = dyn_cast<DataType>(type);
  DataTypeOp definition =
      data ? findDefinition(op, data.getName()) : DataTypeOp();
  if (!definition) {
    reject() << type << " is not a data type of the module";
    return {};
  }
  // The definition may come later in the module, and so be unverified.
  if (failed(definition.verifyInvariants()))
    return {};
  SmallVector<Type> params(
      definition.getTypeParams().getAsValueRange<TypeAttr>());
  if (params.size() != data.getArgs().size()) {
    reject() << data.getName() << " takes " << params.size()
             << " type argument(s)";
    return {};
  }
  for (auto [name, fields] :
       llvm::zip(definition.getConstructors(), definition.getFields()))
    if (name == constructor)
      return cast<TupleType>(substitute(cast<TypeAttr>(fields).getValue(),
                                        params, data.getArgs()));
  reject() << data.getName() << " has none of that name";
  return {};
}

static LogicalResult checkConstruction(Operation *op, StringAttr constructor,
                                       TypeRange operands, Type result) {
  TupleType fields = fieldsOf(op, result, constructor);
  if (!fields)
    return failure();
  return checkFits(op, "its list of fields",
                   TupleType::get(op->getContext(), operands), fields);
}

LogicalResult DataTypeOp::verify() {
  if (findDefinition(*this, getTypeNameAttr()) != *this)
    return emitOpError("defines ") << getTypeNameAttr() << " a second time";
  if (!llvm::all_of(getTypeParams().getAsValueRange<TypeAttr>(),
                    llvm::IsaPred<VarType>))
    return emitOpError("needs type variables as its parameters");
  DenseSet<Attribute> names;
  for (StringAttr name : getConstructors().getAsRange<StringAttr>())
    if (name.empty() || !names.insert(name).second)
      return emitOpError("has an empty or repeated constructor ") << name;
  if (getFields().size() != getConstructors().size() ||
      !llvm::all_of(getFields().getAsValueRange<TypeAttr>(),
                    llvm::IsaPred<TupleType>))
    return emitOpError("needs a tuple of fields for each constructor");
  return success();
}

LogicalResult ConstructOp::verify() {
  return checkConstruction(*this, getConstructorAttr(), getFields().getTypes(),
                           getType());
}

LogicalResult ConstructorOp::verify() {
  auto generic = dyn_cast<ForallType>(getType());
  auto type = generic ? generic.getBody() : cast<FunctionType>(getType());
  if (type.getNumResults() != 1)
    return emitOpError("needs a type with one result, but has ") << type;
  return checkConstruction(*this, getConstructorAttr(), type.getInputs(),
                           type.getResult(0));
}

/// Checks a pattern for values of the type `type`, and appends the types of its
/// variables.
static LogicalResult checkPattern(Operation *op, Attribute pattern, Type type,
                                  SmallVectorImpl<Type> &variables) {
  if (isa<StringAttr>(pattern))
    variables.push_back(type);
  if (isa<StringAttr, UnitAttr>(pattern))
    return success();

  auto parts = dyn_cast<ArrayAttr>(pattern);
  auto fields = dyn_cast<TupleType>(type);
  if (auto named = dyn_cast<DictionaryAttr>(pattern);
      named && named.size() == 1) {
    parts = dyn_cast<ArrayAttr>(named.begin()->getValue());
    fields = fieldsOf(op, type, named.begin()->getName());
    if (!fields)
      return failure();
  }
  if (!parts || !fields || parts.size() != fields.size())
    return op->emitOpError("has the pattern ")
           << pattern << ", which does not suit " << type;
  for (auto [part, field] : llvm::zip(parts, fields.getTypes()))
    if (failed(checkPattern(op, part, field, variables)))
      return failure();
  return success();
}

LogicalResult MatchOp::verifyRegions() {
  if (getPatterns().size() != getClauses().size())
    return emitOpError("needs a region for each pattern");
  for (auto [pattern, clause] : llvm::zip(getPatterns(), getClauses())) {
    std::string name = "clause #" + std::to_string(clause.getRegionNumber());
    SmallVector<Type> variables;
    if (failed(checkPattern(*this, pattern, getData().getType(), variables)))
      return failure();
    if (!fits(clause.front().getArgumentTypes(), variables))
      return emitOpError("needs the arguments of its ")
             << name << " to fit (" << ArrayRef<Type>(variables) << ")";
    if (failed(checkYield(clause, name, getType())))
      return failure();
  }
  return success();
}

#include "DataOps.def"
