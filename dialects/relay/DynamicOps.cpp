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

/// A tensor of `element` whose rank is known, but none of its extents.
static Type openTensor(FailureOr<int64_t> rank, Type element) {
  if (failed(rank) || !element)
    return {};
  return RankedTensorType::get(Shape(*rank, kDynamic), element);
}

static Type elementOf(Value tensor) { return typeOf(tensor).getElementType(); }

template <typename Adaptor>
static Type inferToShape(Adaptor op, Reject reject) {
  if (!op.getExtents())
    return openTensor(staticLength("shape", op.getShape(), reject),
                      elementOf(op.getData()));
  Shape extents = toInts(*op.getExtents()), wanted = {int64_t(extents.size())};
  if (shapeOf(op.getShape()) != wanted)
    return reject("needs a shape operand of shape ", show(wanted), ", but has ",
                  show(shapeOf(op.getShape())));
  if (!checkRange("extents", extents, -1, reject))
    return {};
  std::replace(extents.begin(), extents.end(), int64_t(-1), kDynamic);
  return tensorLike(op.getData(), extents);
}

static Type inferResolveShape(DynResolveShapeOp::Adaptor op, Reject reject) {
  if (failed(staticLength("shape", op.getShape(), reject)) ||
      failed(staticLength("newshape", op.getNewshape(), reject)))
    return {};
  return RankedTensorType::get(shapeOf(op.getNewshape()),
                               IntegerType::get(reject.getContext(), 64));
}

template <typename Adaptor>
static Type filledType(Adaptor op, Type fallback, Reject reject) {
  Type element = parseDType(op.getDtype(), reject, fallback);
  if (!element)
    return {};
  return openTensor(staticLength("shape", op.getShape(), reject), element);
}

template <typename Adaptor>
static Type inferDynFilled(Adaptor op, Reject reject) {
  return filledType(op, Type(), reject);
}

static Type inferDynFull(DynFullOp::Adaptor op, Reject reject) {
  if (!checkScalar("fill_value", op.getFillValue(), reject))
    return {};
  return filledType(op, elementOf(op.getFillValue()), reject);
}

static Type inferDynTile(DynTileOp::Adaptor op, Reject reject) {
  FailureOr<int64_t> count = staticLength("reps", op.getReps(), reject);
  if (failed(count))
    return {};
  Shape shape = shapeOf(op.getData());
  shape.truncate(std::max<int64_t>(shape.size() - *count, 0));
  shape.append(*count, kDynamic);
  return tensorLike(op.getData(), shape);
}

static Type inferDynOneHot(DynOneHotOp::Adaptor op, Reject reject) {
  Shape shape = shapeOf(op.getIndices());
  auto axis = normalizeAxis(op.getAxis(), shape.size() + 1, reject);
  if (failed(axis) || !checkSingle("depth", op.getDepth(), reject) ||
      !checkScalar("on_value", op.getOnValue(), reject) ||
      !checkScalar("off_value", op.getOffValue(), reject))
    return {};
  shape.insert(shape.begin() + *axis, kDynamic);
  Type element = parseDType(op.getDtype(), reject);
  return element ? RankedTensorType::get(shape, element) : Type();
}

static Type inferDynPad(DynPadOp::Adaptor op, Reject reject) {
  int64_t rank = rankOf(op.getData());
  if (!checkOperand("pad_width", op.getPadWidth(), {rank, 2}, reject) ||
      !checkSingle("pad_value", op.getPadValue(), reject) ||
      !checkChoice("pad_mode", op.getPadMode(),
                   {"constant", "edge", "reflect", "wrap"}, reject))
    return {};
  return openTensor(rank, elementOf(op.getData()));
}

static Type inferDynSlice(DynStridedSliceOp::Adaptor op, Reject reject) {
  Shape shape = shapeOf(op.getData());
  FailureOr<Shape> axes =
      Shape(llvm::to_vector(llvm::seq<int64_t>(0, shape.size())));
  if (op.getAxes())
    axes = normalizeAxes(toInts(*op.getAxes()), shape.size(), reject);
  ValueRange bounds = op.getOperands().drop_front();
  if (failed(axes) || !checkBounds(bounds, axes->size(), reject) ||
      !checkChoice("slice_mode", op.getSliceMode(), {"end", "size"}, reject))
    return {};
  for (Value bound : bounds)
    for (int64_t axis : ArrayRef(*axes).take_front(shapeOf(bound)[0]))
      shape[axis] = kDynamic;
  return tensorLike(op.getData(), shape);
}

static Type inferDynSqueeze(DynSqueezeOp::Adaptor op, Reject reject) {
  int64_t rank = rankOf(op.getData());
  FailureOr<int64_t> count = staticLength("axis", op.getAxis(), reject);
  if (failed(count))
    return {};
  if (*count > rank)
    return reject("cannot drop ", *count, " of ", rank, " axes");
  return openTensor(rank - *count, elementOf(op.getData()));
}

static Type inferDynExpandDims(DynExpandDimsOp::Adaptor op, Reject reject) {
  int64_t count = op.getNumNewaxis();
  if (count < 0 || count > 64)
    return reject("num_newaxis must be between 0 and 64, but is ", count);
  if (!checkSingle("axis", op.getAxis(), reject))
    return {};
  return openTensor(rankOf(op.getData()) + count, elementOf(op.getData()));
}

#include "DynamicOps.def"
