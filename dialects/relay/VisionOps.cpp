#include "VisionOps.h"
#include "Layout.h"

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

template <typename Adaptor>
static Type inferRoiPool(Adaptor op, Reject reject) {
  Shape size = toInts(op.getPooledSize());
  if (!checkChoice("layout", op.getLayout(), {"NCHW", "NHWC"}, reject) ||
      !checkOperand("rois", op.getRois(), {kDynamic, 5}, reject) ||
      !checkList("pooled_size", size, 2, 1, reject))
    return {};
  FailureOr<Shape> data = imageShape(op.getData(), op.getLayout(), 2, reject);
  if (failed(data))
    return {};
  return storedType({shapeOf(op.getRois())[0], (*data)[1], size[0], size[1]},
                    typeOf(op.getData()).getElementType(), op.getLayout(),
                    "NCHW", reject);
}

static Type inferRoiAlign(RoiAlignOp::Adaptor op, Reject reject) {
  if (!checkChoice("mode", op.getMode(), {"avg", "max"}, reject))
    return {};
  return inferRoiPool(op, reject);
}

/// Each box has `count` fields from `first` on.
static bool checkFields(StringRef name, Value boxes, int64_t first,
                        int64_t count, Reject reject) {
  int64_t fields = shapeOf(boxes)[2];
  if (!checkRange(name, first, 0, reject))
    return false;
  if (fields == kDynamic || first + count <= fields)
    return true;
  reject(name, " is ", first, ", but a box has only ", fields, " fields");
  return false;
}

template <typename Adaptor>
static bool checkScoredBoxes(Adaptor op, Reject reject) {
  int64_t id = op.getIdIndex();
  return checkOperand("boxes", op.getData(), Shape(3, kDynamic), reject) &&
         checkFields("score_index", op.getData(), op.getScoreIndex(), 1,
                     reject) &&
         (id < 0 || checkFields("id_index", op.getData(), id, 1, reject));
}

static Type int32Tensor(ArrayRef<int64_t> shape, Reject reject) {
  return RankedTensorType::get(shape,
                               IntegerType::get(reject.getContext(), 32));
}

static Type inferValidCounts(GetValidCountsOp::Adaptor op, Reject reject) {
  if (!checkScoredBoxes(op, reject) ||
      !checkSingle("score_threshold", op.getScoreThreshold(), reject))
    return {};
  Shape data = shapeOf(op.getData());
  return TupleType::get(reject.getContext(),
                        {int32Tensor({data[0]}, reject), op.getData().getType(),
                         int32Tensor({data[0], data[1]}, reject)});
}

static Type inferNonMaxSuppression(NonMaxSuppressionOp::Adaptor op,
                                   Reject reject) {
  Shape data = shapeOf(op.getData());
  if (!checkScoredBoxes(op, reject) ||
      !checkFields("coord_start", op.getData(), op.getCoordStart(), 4,
                   reject) ||
      !checkOperand("valid_count", op.getValidCount(), {data[0]}, reject) ||
      !checkOperand("indices", op.getIndices(), {data[0], data[1]}, reject) ||
      !checkSingle("max_output_size", op.getMaxOutputSize(), reject) ||
      !checkSingle("iou_threshold", op.getIouThreshold(), reject))
    return {};
  if (!op.getReturnIndices())
    return op.getData().getType();
  return TupleType::get(reject.getContext(),
                        {int32Tensor({data[0], data[1]}, reject),
                         int32Tensor({data[0], 1}, reject)});
}

#include "VisionOps.def"
