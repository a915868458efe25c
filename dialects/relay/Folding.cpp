#include "Folding.h"

#include "mlir/Interfaces/SideEffectInterfaces.h"

namespace baton::relay {

OpFoldResult foldTo(Operation *op, Value operand) {
  return operand.getType() == op->getResult(0).getType() ? operand : Value();
}

bool haveSameStaticShape(Value a, Value b) {
  return typeOf(a).hasStaticShape() && shapeOf(a) == shapeOf(b);
}

/// Whether `from` broadcasts to `to`, whatever their `?` extents turn out to
/// be.
static bool alwaysBroadcasts(ArrayRef<int64_t> from, ArrayRef<int64_t> to) {
  auto fits = [](int64_t a, int64_t b) {
    return a == 1 || (a == b && a != kDynamic);
  };
  return from.size() <= to.size() &&
         std::equal(from.rbegin(), from.rend(), to.rbegin(), fits);
}

OpFoldResult foldBroadcastTo(Operation *op, Value kept) {
  for (Value other : op->getOperands())
    if (other != kept && !alwaysBroadcasts(shapeOf(other), shapeOf(kept)))
      return {};
  return foldTo(op, kept);
}

OpFoldResult foldSplat(Operation *op, Attribute data) {
  auto splat = dyn_cast_if_present<SplatElementsAttr>(data);
  RankedTensorType type = typeOf(op->getResult(0));
  if (!splat || !type.hasStaticShape() || type.getNumElements() == 0)
    return {};
  return splat.resizeSplat(type);
}

bool isSplatOf(Attribute constant, double number) {
  auto splat = dyn_cast_if_present<SplatElementsAttr>(constant);
  if (!splat)
    return false;
  if (isa<FloatType>(splat.getElementType()))
    return splat.getSplatValue<APFloat>().isExactlyValue(number);
  return splat.getSplatValue<APInt>() == uint64_t(number);
}

std::optional<bool> splatTruth(Attribute constant) {
  if (!isa_and_present<SplatElementsAttr>(constant))
    return std::nullopt;
  return !isSplatOf(constant, 0.0) && !isSplatOf(constant, -0.0);
}

LogicalResult replaceWithValue(Operation *op, PatternRewriter &rewriter,
                               Value value) {
  if (value.getType() != op->getResult(0).getType())
    return rewriter.notifyMatchFailure(op, "the types differ in a `?`");
  rewriter.replaceOp(op, value);
  return success();
}

bool mayCarryEffect(ValueRange values) {
  SetVector<Operation *> slice;
  auto addProducers = [&](ValueRange operands) {
    for (Value operand : operands)
      if (Operation *producer = operand.getDefiningOp())
        slice.insert(producer);
  };
  addProducers(values);
  for (size_t next = 0; next < slice.size(); ++next) {
    if (!isMemoryEffectFree(slice[next]))
      return true;
    slice[next]->walk([&](Operation *op) { addProducers(op->getOperands()); });
  }
  return false;
}

LogicalResult cancelInvolution(Operation *op, PatternRewriter &rewriter) {
  Operation *inner = op->getOperand(0).getDefiningOp();
  if (!inner || inner->getName() != op->getName())
    return rewriter.notifyMatchFailure(op, "does not follow its like");
  if (op->getOperand(0).getType() != op->getResult(0).getType())
    return rewriter.notifyMatchFailure(op, "the types differ in a `?`");
  return replaceWithValue(op, rewriter, inner->getOperand(0));
}

} // namespace baton::relay
