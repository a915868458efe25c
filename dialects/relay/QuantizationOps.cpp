#include "QuantizationOps.h"

/// The first operand has the dtype of `peer`, and the result that of `like`.
static Type inferLinear(ValueRange operands, Value peer, Value like,
                        Reject reject) {
  if (failed(checkSameElementType({operands.front(), peer}, reject)))
    return {};
  FailureOr<Shape> shape = broadcastShapes(operands, reject);
  return failed(shape) ? Type() : tensorLike(like, *shape);
}

static Type inferQuantize(QuantizeLinearOp::Adaptor op, Reject reject) {
  return inferLinear(op.getOperands(), op.getScale(), op.getZeroPoint(),
                     reject);
}

static Type inferDequantize(DequantizeLinearOp::Adaptor op, Reject reject) {
  return inferLinear(op.getOperands(), op.getZeroPoint(), op.getScale(),
                     reject);
}

static Type inferFixedPointMultiply(FixedPointMultiplyOp::Adaptor op,
                                    Reject reject) {
  int64_t multiplier = op.getMultiplier(), shift = op.getShift();
  if (!checkRange("multiplier", multiplier, INT32_MIN, reject))
    return {};
  if (shift < -31 || shift > 30)
    return reject("shift must be from -31 to 30, but is ", shift);
  return op.getData().getType();
}

static Type inferSimulatedQuantize(SimulatedQuantizeOp::Adaptor op,
                                   Reject reject) {
  for (Value scalar : op.getOperands().drop_front())
    if (rankOf(scalar) || !typeOf(scalar).getElementType().isF32())
      return reject("the scale and the bounds must be float32 scalars, not ",
                    scalar.getType());
  if (op.getKind() > 3)
    return reject("kind must be from 0 to 3, but is ", int64_t(op.getKind()));
  if (!checkChoice("rounding", op.getRounding(), {"round"}, reject))
    return {};
  return op.getData().getType();
}

#include "QuantizationOps.def"
