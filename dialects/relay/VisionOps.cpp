#include "VisionOps.h"

template <typename Adaptor>
static bool checkLimits(Adaptor op, Reject reject) {
  return checkScalar("limit", op.getLimit(), reject) &&
         checkScalar("threshold", op.getThreshold(), reject) &&
         succeeded(
             checkSameElementType({op.getBoxes(), op.getThreshold()}, reject));
}

static Type inferSuppressOverlaps(SuppressOverlapsOp::Adaptor op,
                                  Reject reject) {
  Shape boxes = shapeOf(op.getBoxes()), wanted = shapeOf(op.getEligible());
  wanted.push_back(4);
  if (wanted.size() < 2 || !areCompatible(boxes, wanted))
    return reject("needs rows of boxes of shape ", show(wanted), ", but has ",
                  show(boxes));
  return checkLimits(op, reject) ? op.getEligible().getType() : Type();
}

static bool checkOperand(StringRef name, Value tensor, const Shape &wanted,
                         Reject reject) {
  if (areCompatible(shapeOf(tensor), wanted))
    return true;
  reject("needs ", name, " of shape ", show(wanted), ", but has ",
         show(shapeOf(tensor)));
  return false;
}

static Type inferSelectBoxes(SelectBoxesOp::Adaptor op, Reject reject) {
  Shape scores = shapeOf(op.getScores());
  if (!checkOperand("scores", op.getScores(), Shape(3, kDynamic), reject) ||
      !checkOperand("flags", op.getEligible(), scores, reject) ||
      !checkOperand("boxes", op.getBoxes(), {scores[0], scores[2], 4},
                    reject) ||
      !checkLimits(op, reject))
    return {};
  return RankedTensorType::get({kDynamic, 3},
                               IntegerType::get(reject.getContext(), 64));
}

#include "VisionOps.def"
