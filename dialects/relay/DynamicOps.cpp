#include "DynamicOps.h"

static Type inferArgwhere(ArgwhereOp::Adaptor op, Reject reject) {
  return RankedTensorType::get({kDynamic, rankOf(op.getCondition())},
                               IntegerType::get(reject.getContext(), 32));
}

static Type inferArange(ArangeOp::Adaptor op, Reject reject) {
  if (!checkScalar("start", op.getStart(), reject) ||
      !checkScalar("stop", op.getStop(), reject) ||
      !checkScalar("step", op.getStep(), reject) ||
      failed(checkSameElementType(op.getOperands(), reject)))
    return {};
  return tensorLike(op.getStart(), {kDynamic});
}

template <typename Adaptor>
static Type inferToShape(Adaptor op, Reject reject) {
  Shape extents = toInts(op.getExtents()), wanted = {int64_t(extents.size())};
  if (shapeOf(op.getShape()) != wanted)
    return reject("needs a shape operand of shape ", show(wanted), ", but has ",
                  show(shapeOf(op.getShape())));
  if (!checkRange("extents", extents, -1, reject))
    return {};
  std::replace(extents.begin(), extents.end(), int64_t(-1), kDynamic);
  return tensorLike(op.getData(), extents);
}

#include "DynamicOps.def"
