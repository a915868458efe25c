#include "ShapeOps.h"
#include "Layout.h"

#include "llvm/ADT/SmallVectorExtras.h"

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

static FailureOr<Shape> reshaped(ArrayRef<int64_t> data,
                                 ArrayRef<int64_t> entries, bool allowZero) {
  FailureOr<Shape> result = expandEntries(entries, data, allowZero);
  if (failed(result) || llvm::count(*result, -1) > 1)
    return failure();
  if (auto open = llvm::find(*result, -1); open != result->end()) {
    *open = 1;
    *open = quotient(product(data), product(*result));
  }
  if (!ShapedType::isDynamicShape(data) && product(data) != product(*result))
    return failure();
  return result;
}

static Type inferReshape(ReshapeOp::Adaptor op, Reject reject) {
  Shape data = shapeOf(op.getData()), entries = toInts(op.getNewshape());
  FailureOr<Shape> result = reshaped(data, entries, op.getAllowzero());
  if (failed(result))
    return reject("cannot reshape ", show(data), " to ", show(entries));
  return tensorLike(op.getData(), *result);
}

static Type inferReverseReshape(ReverseReshapeOp::Adaptor op, Reject reject) {
  Shape data = shapeOf(op.getData()), entries = toInts(op.getNewshape());
  FailureOr<Shape> result = reshaped(Shape(llvm::reverse(data)),
                                     Shape(llvm::reverse(entries)), false);
  if (failed(result))
    return reject("cannot reshape ", show(data), " to ", show(entries));
  return tensorLike(op.getData(), Shape(llvm::reverse(*result)));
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

//===----------------------------------------------------------------------===//
// Folders and canonicalization patterns
//===----------------------------------------------------------------------===//

/// Whether `newshape` spells the data's own shape, whatever its `?` extents
/// are.
static bool keepsShape(ReshapeOp op) {
  Shape data = shapeOf(op.getData()), entries = toInts(op.getNewshape());
  if (entries.size() != data.size())
    return false;
  // Beside an extent of 0, a -1 could stand for anything.
  bool isOpenDetermined =
      llvm::count(data, kDynamic) == 1 && !llvm::is_contained(data, 0);
  return llvm::all_of_zip(entries, data, [&](int64_t entry, int64_t extent) {
    if (entry == -1)
      return extent == kDynamic && isOpenDetermined;
    return (entry == 0 && !op.getAllowzero()) ||
           (entry >= 0 && entry == extent);
  });
}

OpFoldResult ReshapeOp::fold(FoldAdaptor constants) {
  if (haveSameStaticShape(getData(), getResult()) || keepsShape(*this))
    return foldTo(*this, getData());
  return foldSplat(*this, constants.getData());
}

OpFoldResult ReshapeLikeOp::fold(FoldAdaptor) {
  if (!haveSameStaticShape(getData(), getShapeLike()))
    return {};
  return foldTo(*this, getData());
}

/// For the reshapes that change nothing unless they change the rank.
template <typename Op>
static OpFoldResult foldRankChange(Op op, Attribute data) {
  if (OpFoldResult same = foldTo(op, op.getData()))
    return same;
  return foldSplat(op, data);
}

OpFoldResult BatchFlattenOp::fold(FoldAdaptor constants) {
  return foldRankChange(*this, constants.getData());
}

OpFoldResult SqueezeOp::fold(FoldAdaptor constants) {
  return foldRankChange(*this, constants.getData());
}

OpFoldResult ExpandDimsOp::fold(FoldAdaptor constants) {
  return foldRankChange(*this, constants.getData());
}

/// Replaces a reshape of a reshape by one. With a `?`, the first may hold a
/// check, and the second may refer to the extents between them.
static LogicalResult mergeReshapes(Operation *op, PatternRewriter &rewriter) {
  Operation *inner = op->getOperand(0).getDefiningOp();
  if (!isa_and_present<ReshapeOp, BatchFlattenOp, SqueezeOp, ExpandDimsOp>(
          inner))
    return rewriter.notifyMatchFailure(op, "does not follow a reshape");
  Value data = inner->getOperand(0), result = op->getResult(0);
  for (Value tensor : {data, op->getOperand(0), result})
    if (!typeOf(tensor).hasStaticShape())
      return rewriter.notifyMatchFailure(op, "a shape has a `?`");
  Shape shape = shapeOf(result);
  BoolAttr allowZero =
      llvm::is_contained(shape, 0) ? rewriter.getBoolAttr(true) : nullptr;
  return replaceWithNew<ReshapeOp>(op, rewriter, data,
                                   rewriter.getI64ArrayAttr(shape), allowZero);
}

LogicalResult ReshapeOp::canonicalize(ReshapeOp op, PatternRewriter &rewriter) {
  return mergeReshapes(op, rewriter);
}

LogicalResult BatchFlattenOp::canonicalize(BatchFlattenOp op,
                                           PatternRewriter &rewriter) {
  return mergeReshapes(op, rewriter);
}

LogicalResult SqueezeOp::canonicalize(SqueezeOp op, PatternRewriter &rewriter) {
  return mergeReshapes(op, rewriter);
}

LogicalResult ExpandDimsOp::canonicalize(ExpandDimsOp op,
                                         PatternRewriter &rewriter) {
  return mergeReshapes(op, rewriter);
}

/// The data's axis for each of the result's, counted from the front.
static Shape permutationOf(TransposeOp op) {
  int64_t rank = rankOf(op.getData());
  if (!op.getAxes())
    return llvm::to_vector(llvm::reverse(llvm::seq(rank)));
  return *normalizeAxes(toInts(*op.getAxes()), rank,
                        Reject(std::nullopt, op->getName()));
}

static Shape permuted(ArrayRef<int64_t> values, ArrayRef<int64_t> axes) {
  return llvm::map_to_vector(axes, [&](int64_t axis) { return values[axis]; });
}

OpFoldResult TransposeOp::fold(FoldAdaptor constants) {
  if (llvm::is_sorted(permutationOf(*this)))
    return foldTo(*this, getData());
  return foldSplat(*this, constants.getData());
}

/// Replaces a transpose of a transpose by one.
LogicalResult TransposeOp::canonicalize(TransposeOp op,
                                        PatternRewriter &rewriter) {
  auto inner = op.getData().getDefiningOp<TransposeOp>();
  if (!inner)
    return rewriter.notifyMatchFailure(op, "does not follow a transpose");
  Shape first = permutationOf(inner);
  if (permuted(shapeOf(inner.getData()), first) != shapeOf(op.getData()))
    return rewriter.notifyMatchFailure(op, "the types differ in a `?`");
  ArrayAttr axes = rewriter.getI64ArrayAttr(permuted(first, permutationOf(op)));
  return replaceWithNew<TransposeOp>(op, rewriter, inner.getData(), axes);
}

#include "ShapeOps.def"
