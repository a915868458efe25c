#include "SignalOps.h"

static Type inferFourier(FourierOp::Adaptor op, Reject reject) {
  Shape shape = shapeOf(op.getData());
  if (shape.size() < 2 || shape.back() == 0 || shape.back() > 2)
    return reject("needs a last axis of extent 1 or 2, but has ", show(shape));
  int64_t &length = shape[shape.size() - 2], bins = op.getBins();
  if (!checkRange("bins", bins, 0, reject))
    return {};
  if (length != kDynamic && length < std::max<int64_t>(bins, 1))
    return reject("needs a length of at least ", std::max<int64_t>(bins, 1),
                  ", but has ", show(shape));
  length = bins ? bins : length;
  shape.back() = 2;
  return tensorLike(op.getData(), shape);
}

#include "SignalOps.def"
