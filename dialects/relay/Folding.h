// What folders and canonicalization patterns are made of.
//
// They apply only identities that are exact in IEEE arithmetic, and that drop
// no check of a `?` extent. They never compute or copy a tensor's elements:
// that is the work of `relay-fold-constant`, by each op's NumPy meaning.
//
// A folder gives a constant or one of its op's own operands. A rewrite that
// looks through an operand is a pattern, because `sccp` would not fold the op
// again on learning that the more distant value varies.

#ifndef BATON_RELAY_FOLDING_H
#define BATON_RELAY_FOLDING_H

#include "ShapeRules.h"

namespace baton::relay {

/// `operand`, if it has the type of `op`'s result. The caller knows that the
/// two then have the same extents and elements.
OpFoldResult foldTo(Operation *op, Value operand);

/// Whether two tensors have one shape with no `?`. Equal types alone do not
/// prove equal extents.
bool haveSameStaticShape(Value a, Value b);

/// `kept`, which `op` gives element for element, if broadcasting it with the
/// other operands can neither enlarge it nor fail.
OpFoldResult foldBroadcastTo(Operation *op, Value kept);

/// For an op that only moves or repeats the elements of `data`: a splat of the
/// result's shape, if `data` is a splat.
OpFoldResult foldSplat(Operation *op, Attribute data);

/// Whether `constant` is a splat of `number`. For floats, -0.0 is not 0.0.
bool isSplatOf(Attribute constant, double number);

/// Whether a splat constant is nonzero. Nothing for any other attribute.
std::optional<bool> splatTruth(Attribute constant);

/// Whether one of `values` may be computed from an op with an effect. Such an
/// op runs only while its result is used, so a rewrite must not drop the use.
bool mayCarryEffect(ValueRange values);

/// Replaces `f(f(x))` by `x`, for a unary op that is its own inverse.
LogicalResult cancelInvolution(Operation *op, PatternRewriter &rewriter);

/// Replaces `op` by a new one with the same type and discardable attributes.
template <typename NewOp, typename... Arguments>
LogicalResult replaceWithNew(Operation *op, PatternRewriter &rewriter,
                             Arguments... arguments) {
  Operation *replacement = rewriter.create<NewOp>(
      op->getLoc(), op->getResult(0).getType(), arguments...);
  replacement->setDiscardableAttrs(op->getDiscardableAttrDictionary());
  rewriter.replaceOp(op, replacement);
  return success();
}

/// Replaces `op` by `value`, if that has the result's type.
LogicalResult replaceWithValue(Operation *op, PatternRewriter &rewriter,
                               Value value);

} // namespace baton::relay

#endif // BATON_RELAY_FOLDING_H
