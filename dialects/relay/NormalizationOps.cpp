#include "NormalizationOps.h"

static Type inferBatchNorm(BatchNormOp::Adaptor op, Reject reject) {
  Type data = inferAlongAxis(op, reject);
  if (!data)
    return {};
  return TupleType::get(
      reject.getContext(),
      {data, op.getMovingMean().getType(), op.getMovingVar().getType()});
}

static Type inferGroupNorm(GroupNormOp::Adaptor op, Reject reject) {
  Type data = inferAlongAxis(op, reject);
  int64_t groups = op.getNumGroups();
  if (!data || !checkRange("num_groups", groups, 1, reject))
    return {};
  Shape shape = shapeOf(op.getData());
  int64_t channels = shape[*normalizeAxis(op.getAxis(), shape.size(), reject)];
  if (channels != kDynamic && channels % groups)
    return reject(groups, " groups do not divide ", channels, " channels");
  return data;
}

static Type inferL2Normalize(L2NormalizeOp::Adaptor op, Reject reject) {
  if (op.getAxis() && failed(normalizeAxes(toInts(*op.getAxis()),
                                           rankOf(op.getData()), reject)))
    return {};
  return op.getData().getType();
}

static Type inferDropout(DropoutOp::Adaptor op, Reject reject) {
  Type data = op.getData().getType();
  return TupleType::get(reject.getContext(), {data, data});
}

static Type inferLRN(LRNOp::Adaptor op, Reject reject) {
  int64_t size = op.getSize();
  if (!checkRange("size", size, 1, reject))
    return {};
  return inferAlongAxis(op, reject);
}

#include "NormalizationOps.def"
