#include "MaskingOps.h"

static bool checkMatrices(Value data, Reject reject) {
  if (rankOf(data) >= 2)
    return true;
  reject("needs at least two axes, but has the shape ", show(shapeOf(data)));
  return false;
}

static Type inferTrilu(TriluOp::Adaptor op, Reject reject) {
  if (!checkMatrices(op.getData(), reject) ||
      !checkSingle("k", op.getK(), reject))
    return {};
  return op.getData().getType();
}

static Type inferMatrixSetDiag(MatrixSetDiagOp::Adaptor op, Reject reject) {
  int64_t low = op.getK1(), high = op.getK2();
  if (!checkMatrices(op.getData(), reject) ||
      failed(checkSameElementType(op.getOperands(), reject)) ||
      !checkRange("k", {low, high}, -INT32_MAX, reject))
    return {};
  Shape wanted = shapeOf(op.getData());
  int64_t columns = wanted.pop_back_val(), rows = wanted.pop_back_val();
  if (low > high || (rows != kDynamic && low <= -rows) ||
      (columns != kDynamic && high >= columns))
    return reject("the shape ", show(shapeOf(op.getData())),
                  " has no diagonals from ", low, " to ", high);
  if (low != high)
    wanted.push_back(high - low + 1);
  // kDynamic is the least of all extents.
  wanted.push_back(std::min(sum({rows, std::min<int64_t>(high, 0)}),
                            sum({columns, -std::max<int64_t>(low, 0)})));
  if (!checkOperand("diagonals", op.getDiagonal(), wanted, reject))
    return {};
  return op.getData().getType();
}

static Type inferSequenceMask(SequenceMaskOp::Adaptor op, Reject reject) {
  if (op.getAxis() > 1)
    return reject("axis must be 0 or 1, but is ", int64_t(op.getAxis()));
  if (!checkMatrices(op.getData(), reject) ||
      !checkOperand("lengths", op.getValidLength(),
                    {shapeOf(op.getData())[1 - op.getAxis()]}, reject))
    return {};
  return op.getData().getType();
}

static Type inferStridedSet(StridedSetOp::Adaptor op, Reject reject) {
  int64_t rank = rankOf(op.getData());
  if (!checkOperand("values", op.getV(), Shape(rank, kDynamic), reject) ||
      failed(checkSameElementType({op.getData(), op.getV()}, reject)) ||
      !checkBounds(op.getOperands().drop_front(2), rank, reject))
    return {};
  return op.getData().getType();
}

#include "MaskingOps.def"
