#include "CreationOps.h"

static Type tensorOf(ArrayRef<int64_t> shape, StringRef dtype, Reject reject,
                     Type fallback = {}) {
  Type element = parseDType(dtype, reject, fallback);
  if (!element || !checkShape(shape, reject))
    return {};
  return RankedTensorType::get(shape, element);
}

template <typename Adaptor>
static Type inferFilled(Adaptor op, Reject reject) {
  return tensorOf(toInts(op.getShape()), op.getDtype(), reject);
}

static Type inferFull(FullOp::Adaptor op, Reject reject) {
  if (!checkScalar("fill_value", op.getFillValue(), reject))
    return {};
  return tensorOf(toInts(op.getShape()), op.getDtype(), reject,
                  typeOf(op.getFillValue()).getElementType());
}

static Type inferFullLike(FullLikeOp::Adaptor op, Reject reject) {
  if (!checkScalar("fill_value", op.getFillValue(), reject))
    return {};
  return op.getData().getType();
}

static Type inferShapeOf(ShapeOfOp::Adaptor op, Reject reject) {
  return tensorOf({rankOf(op.getData())}, op.getDtype(), reject);
}

static Type inferSize(NdarraySizeOp::Adaptor op, Reject reject) {
  return tensorOf({}, op.getDtype(), reject);
}

#include "CreationOps.def"
