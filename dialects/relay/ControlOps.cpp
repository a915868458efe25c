#include "ControlOps.h"

#include "Fitting.h"

/// Checks a region's arguments, and the type that it yields.
static LogicalResult checkRegion(Region &region, StringRef name,
                                 ArrayRef<Type> arguments, Type result) {
  Operation *op = region.getParentOp();
  Block &block = region.front();
  if (!llvm::equal(block.getArgumentTypes(), arguments))
    return op->emitOpError("needs the arguments of its ")
           << name << " to be (" << arguments << ")";
  return checkYield(region, name, result);
}

static Type scalarBool(MLIRContext *context) {
  return RankedTensorType::get({}, IntegerType::get(context, 1));
}

LogicalResult IfOp::verifyRegions() {
  return success(
      succeeded(checkFits(*this, "its condition", getCondition().getType(),
                          scalarBool(getContext()))) &&
      succeeded(checkRegion(getTrueBranch(), "true branch", {}, getType())) &&
      succeeded(checkRegion(getFalseBranch(), "false branch", {}, getType())));
}

LogicalResult WhileOp::verifyRegions() {
  Type state = getType();
  return success(succeeded(checkFits(*this, "its initial state",
                                     getInitial().getType(), state)) &&
                 succeeded(checkRegion(getCondition(), "condition", state,
                                       scalarBool(getContext()))) &&
                 succeeded(checkRegion(getBody(), "body", state, state)));
}

LogicalResult VarOp::verify() {
  return checkFits(*this, "its value", getValue().getType(), getType());
}

LogicalResult CoerceOp::verify() {
  return checkFits(*this, "its value", getValue().getType(), getType());
}

LogicalResult FunctionOp::verifyRegions() {
  auto type = dyn_cast<FunctionType>(getType());
  if (auto generic = dyn_cast<ForallType>(getType()))
    type = instantiate(generic, getTypeParamsAttr());
  if (!type || (type == getType() && getTypeParams()))
    return emitOpError("needs type_params for the variables of ") << getType();
  if (type.getNumResults() != 1)
    return emitOpError("needs a type with one result, but has ") << type;
  SmallVector<Type> arguments(type.getInputs());
  if (getRecursive())
    arguments.push_back(getType());
  return checkRegion(getBody(), "body", arguments, type.getResult(0));
}

LogicalResult CallOp::verify() {
  auto type = cast<FunctionType>(getCallee().getType());
  if (!fits(type.getInputs(), getArgs().getTypes()) ||
      !fits(type.getResults(), (*this)->getResultTypes()))
    return emitOpError("has arguments or a result that do not fit ") << type;
  return success();
}

static LogicalResult checkInstance(Operation *op, ForallType generic,
                                   ArrayAttr arguments, Type instance) {
  if (instantiate(generic, arguments) == instance)
    return success();
  return op->emitOpError("cannot get ")
         << instance << " from " << generic << " with " << arguments;
}

LogicalResult InstantiateOp::verify() {
  return checkInstance(*this, getGeneric().getType(), getTypeArgs(), getType());
}

LogicalResult GeneralizeOp::verify() {
  return checkInstance(*this, getType(), getTypeParams(),
                       getFunction().getType());
}

LogicalResult RefCreateOp::verify() {
  return checkFits(*this, "its value", getValue().getType(),
                   getType().getValue());
}

LogicalResult RefReadOp::verify() {
  return checkFits(*this, "its result", getType(),
                   getRef().getType().getValue());
}

LogicalResult RefWriteOp::verify() {
  return success(succeeded(checkFits(*this, "its value", getValue().getType(),
                                     getRef().getType().getValue())) &&
                 succeeded(checkFits(*this, "its result", getType(),
                                     TupleType::get(getContext()))));
}

//===----------------------------------------------------------------------===//
// Folders and canonicalization patterns
//===----------------------------------------------------------------------===//

OpFoldResult CoerceOp::fold(FoldAdaptor) { return foldTo(*this, getValue()); }

/// Replaces a branch on a constant by the side that it takes.
LogicalResult IfOp::canonicalize(IfOp op, PatternRewriter &rewriter) {
  Attribute condition;
  matchPattern(op.getCondition(), m_Constant(&condition));
  std::optional<bool> isTrue = splatTruth(condition);
  if (!isTrue)
    return rewriter.notifyMatchFailure(op, "the condition is not constant");
  Block &taken = (*isTrue ? op.getTrueBranch() : op.getFalseBranch()).front();
  Operation *yield = taken.getTerminator();
  rewriter.inlineBlockBefore(&taken, op);
  rewriter.replaceOp(op, rewriter.createOrFold<CoerceOp>(
                             op.getLoc(), op.getType(), yield->getOperand(0)));
  rewriter.eraseOp(yield);
  return success();
}

#include "ControlOps.def"
