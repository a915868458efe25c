// Checks of attributes and operands that several families share. Each calls
// `reject` before it returns false.

#ifndef BATON_RELAY_CHECKS_H
#define BATON_RELAY_CHECKS_H

#include "ShapeRules.h"

namespace baton::relay {

/// The sum of extents: dynamic if any is, or if it overflows.
int64_t sum(ArrayRef<int64_t> extents);

/// Each of the attribute's values is from `least` to INT32_MAX. The upper bound
/// keeps the arithmetic on extents from overflowing.
bool checkRange(StringRef name, ArrayRef<int64_t> values, int64_t least,
                Reject reject);

/// The same, for a list that must have `count` values.
bool checkList(StringRef name, ArrayRef<int64_t> values, size_t count,
               int64_t least, Reject reject);

bool checkChoice(StringRef name, StringRef value, ArrayRef<StringRef> choices,
                 Reject reject);

/// An attribute is a shape: no extent is negative, and the size fits 64 bits.
bool checkShape(ArrayRef<int64_t> shape, Reject reject);

bool checkScalar(StringRef name, Value tensor, Reject reject);

/// An operand has the shape `wanted`, in which `kDynamic` stands for any
/// extent.
bool checkOperand(StringRef name, Value tensor, const Shape &wanted,
                  Reject reject);

/// The length of a vector that decides a rank, and so must be static.
FailureOr<int64_t> staticLength(StringRef name, Value vector, Reject reject);

/// The vectors that bound a slice are static, and have at most `count` entries.
bool checkBounds(ValueRange vectors, int64_t count, Reject reject);

/// An operand has one element, at rank 0 or 1.
bool checkSingle(StringRef name, Value tensor, Reject reject);

/// `from` can be broadcast to `to`, which stays as it is.
bool checkBroadcast(ArrayRef<int64_t> from, ArrayRef<int64_t> to,
                    Reject reject);

/// The operands after the first are vectors that lie along its `axis`, and all
/// have one element type.
bool checkVectors(ValueRange operands, int64_t axis, Reject reject);

/// The rule of an op whose result has its first operand's type.
template <typename Adaptor>
Type inferSameType(Adaptor op, Reject) {
  return op.getOperands().front().getType();
}

/// The same, for an op that works along an axis, perhaps with vectors.
template <typename Adaptor>
Type inferAlongAxis(Adaptor op, Reject reject) {
  if (!checkVectors(op.getOperands(), op.getAxis(), reject))
    return {};
  return op.getData().getType();
}

} // namespace baton::relay

#endif // BATON_RELAY_CHECKS_H
