#include "ShapeOps.h"
#include "Layout.h"

/// `total / part` for an extent given as -1. A remainder is caught later, when
/// the elements are counted.
static int64_t quotient(int64_t total, int64_t part) {
  if (total == kDynamic || part == kDynamic)
    return kDynamic;
  return part ? total / part : 0;
}

/// Expands all of `newshape`'s special entries but the -1.
static FailureOr<Shape> expandEntries(ArrayRef<int64_t> entries,
                                      ArrayRef<int64_t> rest, bool allowZero) {
  Shape result;
  for (size_t i = 0; i < entries.size(); ++i) {
    int64_t entry = entries[i];
    if (entry > 0 || entry == -1 || (entry == 0 && allowZero)) {
      result.push_back(entry);
      rest = rest.drop_front(rest.empty() ? 0 : 1);
    } else if (entry == -2) {
      llvm::append_range(result, std::exchange(rest, {}));
    } else if (size_t count = entry == 0 ? 1 : 2;
               (entry == 0 || entry == -3) && rest.size() >= count) {
      result.push_back(product(rest.take_front(count)));
      rest = rest.drop_front(count);
    } else if (entry == -4 && !rest.empty() && i + 2 < entries.size()) {
      int64_t outer = entries[++i], inner = entries[++i];
      if (std::min(outer, inner) < -1 || (outer == -1 && inner == -1))
        return failure();
      result.push_back(outer == -1 ? quotient(rest.front(), inner) : outer);
      result.push_back(inner == -1 ? quotient(rest.front(), outer) : inner);
      rest = rest.drop_front();
    } else {
      return failure();
    }
  }
  return result;
}

static Type inferReshape(ReshapeOp::Adaptor op, Reject reject) {
  Shape data = shapeOf(op.getData()), entries = toInts(op.getNewshape());
  FailureOr<Shape> result = expandEntries(entries, data, op.getAllowzero());
  if (succeeded(result) && llvm::count(*result, -1) <= 1) {
    if (auto open = llvm::find(*result, -1); open != result->end()) {
      *open = 1;
      *open = quotient(product(data), product(*result));
    }
    if (ShapedType::isDynamicShape(data) || product(data) == product(*result))
      return tensorLike(op.getData(), *result);
  }
  return reject("cannot reshape ", show(data), " to ", show(entries));
}

static Type inferReshapeLike(ReshapeLikeOp::Adaptor op, Reject reject) {
  Shape data = shapeOf(op.getData()), like = shapeOf(op.getShapeLike());
  if (!areCompatible(product(data), product(like)))
    return reject("cannot reshape ", show(data), " to ", show(like));
  return tensorLike(op.getData(), like);
}

static Type inferBatchFlatten(BatchFlattenOp::Adaptor op, Reject reject) {
  ArrayRef<int64_t> data = typeOf(op.getData()).getShape();
  if (data.empty())
    return reject("needs at least one axis");
  return tensorLike(op.getData(), {data[0], product(data.drop_front())});
}

static Type inferSqueeze(SqueezeOp::Adaptor op, Reject reject) {
  Shape data = shapeOf(op.getData()), result;
  if (!op.getAxis()) {
    if (ShapedType::isDynamicShape(data))
      return reject("needs an axis to squeeze the dynamic shape ", show(data));
    llvm::erase(data, 1);
    return tensorLike(op.getData(), data);
  }
  auto axes = normalizeAxes(toInts(*op.getAxis()), data.size(), reject);
  if (failed(axes))
    return {};
  for (auto [axis, extent] : llvm::enumerate(data)) {
    if (!llvm::is_contained(*axes, int64_t(axis)))
      result.push_back(extent);
    else if (!areCompatible(extent, 1))
      return reject("cannot drop axis ", axis, ", whose extent is ", extent);
  }
  return tensorLike(op.getData(), result);
}

static Type inferExpandDims(ExpandDimsOp::Adaptor op, Reject reject) {
  Shape shape = shapeOf(op.getData());
  auto axis = normalizeAxis(op.getAxis(), shape.size() + 1, reject);
  if (failed(axis))
    return {};
  if (op.getNumNewaxis() > 64)
    return reject("num_newaxis must be between 0 and 64, but is ",
                  int64_t(op.getNumNewaxis()));
  shape.insert(shape.begin() + *axis, op.getNumNewaxis(), 1);
  return tensorLike(op.getData(), shape);
}

static Type inferTranspose(TransposeOp::Adaptor op, Reject reject) {
  Shape data = shapeOf(op.getData()), result;
  if (!op.getAxes())
    return tensorLike(op.getData(), Shape(llvm::reverse(data)));
  auto axes = normalizeAxes(toInts(*op.getAxes()), data.size(), reject);
  if (failed(axes))
    return {};
  if (axes->size() != data.size())
    return reject("has ", axes->size(), " axes for rank ", data.size());
  for (int64_t axis : *axes)
    result.push_back(data[axis]);
  return tensorLike(op.getData(), result);
}

static Type inferLayoutTransform(LayoutTransformOp::Adaptor op, Reject reject) {
  std::string axes = axesOf(op.getSrcLayout());
  auto shape = logicalShape(op.getData(), op.getSrcLayout(), axes, reject);
  if (failed(shape))
    return {};
  return storedType(*shape, typeOf(op.getData()).getElementType(),
                    op.getDstLayout(), axes, reject);
}

#include "ShapeOps.def"
