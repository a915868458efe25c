#include "ReductionOps.h"

namespace {

/// The parts into which a reduction divides its data's shape.
struct Parts {
  Shape reduced;
  Shape result;
  Shape withOnes; // the result if the reduced axes are kept
};

} // namespace

template <typename Adaptor>
static FailureOr<Parts> divideShape(Adaptor op, Reject reject) {
  Shape data = shapeOf(op.getData());
  FailureOr<Shape> named = Shape();
  if (op.getAxis())
    named = normalizeAxes(toInts(*op.getAxis()), data.size(), reject);
  if (failed(named))
    return failure();
  Parts parts;
  for (auto [axis, extent] : llvm::enumerate(data)) {
    bool isNamed = llvm::is_contained(*named, int64_t(axis));
    bool isReduced = !op.getAxis() || isNamed != op.getExclude();
    parts.withOnes.push_back(isReduced ? 1 : extent);
    (isReduced ? parts.reduced : parts.result).push_back(extent);
  }
  if (op.getKeepdims())
    parts.result = parts.withOnes;
  return parts;
}

template <typename Adaptor>
static Type inferReduction(Adaptor op, Reject reject) {
  FailureOr<Parts> parts = divideShape(op, reject);
  return succeeded(parts) ? tensorLike(op.getData(), parts->result) : Type();
}

template <typename Adaptor>
static Type inferSearch(Adaptor op, Reject reject) {
  FailureOr<Parts> parts = divideShape(op, reject);
  if (failed(parts))
    return {};
  int64_t count = product(parts->reduced);
  if (count == 0 || count > INT32_MAX)
    return reject("cannot search ", count, " elements");
  return RankedTensorType::get(parts->result,
                               IntegerType::get(reject.getContext(), 32));
}

static Type inferVariance(VarianceOp::Adaptor op, Reject reject) {
  FailureOr<Parts> parts = divideShape(op, reject);
  if (failed(parts) || failed(checkSameElementType(op.getOperands(), reject)))
    return {};
  if (Shape mean = shapeOf(op.getMean()); !areCompatible(mean, parts->withOnes))
    return reject("needs a mean of shape ", show(parts->withOnes), ", but has ",
                  show(mean));
  return tensorLike(op.getData(), parts->result);
}

static Type collapse(Value data, ArrayRef<int64_t> shape, Reject reject) {
  return checkBroadcast(shape, shapeOf(data), reject) ? tensorLike(data, shape)
                                                      : Type();
}

static Type inferCollapseTo(CollapseSumToOp::Adaptor op, Reject reject) {
  Shape shape = toInts(op.getShape());
  return checkShape(shape, reject) ? collapse(op.getData(), shape, reject)
                                   : Type();
}

static Type inferCollapseLike(CollapseSumLikeOp::Adaptor op, Reject reject) {
  return collapse(op.getData(), shapeOf(op.getCollapseType()), reject);
}

template <typename Adaptor>
static Type inferCrossEntropy(Adaptor op, Reject reject) {
  if (failed(checkSameElementType(op.getOperands(), reject)))
    return {};
  Shape found = shapeOf(op.getPredictions()), wanted = shapeOf(op.getTargets());
  if (found.size() != 2 || !areCompatible(found, wanted))
    return reject("needs two matrices of one shape, but has ", show(found),
                  " and ", show(wanted));
  return tensorLike(op.getPredictions(), {});
}

static Type inferNLLLoss(NLLLossOp::Adaptor op, Reject reject) {
  Shape shape = shapeOf(op.getPredictions());
  if (shape.empty())
    return reject("needs predictions with an axis of classes");
  auto axis = shape.begin() + (shape.size() > 1);
  int64_t classes = *axis;
  shape.erase(axis);
  if (!checkOperand("targets", op.getTargets(), shape, reject) ||
      !checkOperand("weights", op.getWeights(), {classes}, reject) ||
      failed(checkSameElementType({op.getPredictions(), op.getWeights()},
                                  reject)) ||
      !checkChoice("reduction", op.getReduction(), {"none", "sum", "mean"},
                   reject))
    return {};
  return tensorLike(op.getPredictions(),
                    op.getReduction() == "none" ? shape : Shape());
}

#include "ReductionOps.def"
