#include "StructureOps.h"

#include "mlir/IR/DialectResourceBlobManager.h"

static Type inferTuple(TupleOp::Adaptor op, Reject reject) {
  return TupleType::get(reject.getContext(), op.getFields().getTypes());
}

static Type inferItem(TupleGetItemOp::Adaptor op, Reject reject) {
  auto tuple = dyn_cast<TupleType>(op.getTupleValue().getType());
  if (!tuple)
    return reject("needs a tuple, but has ", op.getTupleValue().getType());
  if (op.getIndex() >= tuple.size())
    return reject("index ", int64_t(op.getIndex()),
                  " is out of range for a tuple of ", tuple.size());
  return tuple.getType(op.getIndex());
}

LogicalResult ConstantOp::verify() {
  if (isa<DenseIntOrFPElementsAttr>(getValue()))
    return success();
  auto resource = dyn_cast<DenseResourceElementsAttr>(getValue());
  if (!resource)
    return emitOpError("needs a dense or dense_resource value");
  // Printing may elide a blob. Only a pass that reads it has cause to complain.
  AsmResourceBlob *blob = resource.getRawHandle().getBlob();
  if (!blob)
    return success();
  int64_t width = llvm::divideCeil(getType().getElementTypeBitWidth(), 8);
  int64_t wanted = product({product(getType().getShape()), width});
  if (int64_t(blob->getData().size()) != wanted)
    return emitOpError("has a resource of ")
           << blob->getData().size() << " bytes, which does not fit "
           << getType();
  return success();
}

LogicalResult FusedOp::verifyRegions() {
  Block &block = getBody().front();
  if (!llvm::equal(block.getArgumentTypes(), getInputs().getTypes()))
    return emitOpError("needs block arguments of its operands' types");
  auto yield = dyn_cast<YieldOp>(block.back());
  if (!yield || yield.getValue().getType() != getType())
    return emitOpError("must end in a relay.yield of ") << getType();
  return success();
}

//===----------------------------------------------------------------------===//
// Folders and canonicalization patterns
//===----------------------------------------------------------------------===//

OpFoldResult ConstantOp::fold(FoldAdaptor) { return getValue(); }

Operation *RelayDialect::materializeConstant(OpBuilder &builder,
                                             Attribute value, Type type,
                                             Location location) {
  if (!isa<DenseIntOrFPElementsAttr, DenseResourceElementsAttr>(value))
    return nullptr;
  auto elements = cast<ElementsAttr>(value);
  if (elements.getType() != type)
    return nullptr;
  return builder.create<ConstantOp>(location, type, elements);
}

LogicalResult TupleGetItemOp::canonicalize(TupleGetItemOp op,
                                           PatternRewriter &rewriter) {
  auto tuple = op.getTupleValue().getDefiningOp<TupleOp>();
  if (!tuple)
    return rewriter.notifyMatchFailure(op, "the tuple is not a literal");
  SmallVector<Value> others(tuple.getFields());
  others.erase(others.begin() + op.getIndex());
  if (mayCarryEffect(others))
    return rewriter.notifyMatchFailure(op, "another field may have an effect");
  return replaceWithValue(op, rewriter, tuple.getFields()[op.getIndex()]);
}

/// Removes a group of which folding has left nothing to compute.
LogicalResult FusedOp::canonicalize(FusedOp op, PatternRewriter &rewriter) {
  Block &body = op.getBody().front();
  if (!llvm::all_of(body, llvm::IsaPred<ConstantOp, YieldOp>))
    return rewriter.notifyMatchFailure(op, "the group computes something");
  Operation *yield = body.getTerminator();
  rewriter.inlineBlockBefore(&body, op, op.getInputs());
  rewriter.replaceOp(op, yield->getOperands());
  rewriter.eraseOp(yield);
  return success();
}

#include "StructureOps.def"
