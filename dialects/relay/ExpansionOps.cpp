#include "ExpansionOps.h"
#include "Layout.h"

static Type inferRepeat(RepeatOp::Adaptor op, Reject reject) {
  Shape shape = shapeOf(op.getData());
  int64_t repeats = op.getRepeats();
  FailureOr<int64_t> axis = normalizeAxis(op.getAxis(), shape.size(), reject);
  if (failed(axis) || !checkRange("repeats", repeats, 0, reject))
    return {};
  shape[*axis] = product({shape[*axis], repeats});
  return tensorLike(op.getData(), shape);
}

static Type inferTile(TileOp::Adaptor op, Reject reject) {
  Shape shape = shapeOf(op.getData()), reps = toInts(op.getReps());
  if (!checkRange("reps", reps, 0, reject))
    return {};
  if (reps.size() > shape.size())
    shape.insert(shape.begin(), reps.size() - shape.size(), 1);
  for (auto [extent, count] :
       llvm::zip(llvm::reverse(shape), llvm::reverse(reps)))
    extent = product({extent, count});
  return tensorLike(op.getData(), shape);
}

static Type broadcast(Value data, ArrayRef<int64_t> shape, Reject reject) {
  return checkBroadcast(shapeOf(data), shape, reject) ? tensorLike(data, shape)
                                                      : Type();
}

static Type inferBroadcastTo(BroadcastToOp::Adaptor op, Reject reject) {
  Shape shape = toInts(op.getShape());
  return checkShape(shape, reject) ? broadcast(op.getData(), shape, reject)
                                   : Type();
}

static Type inferBroadcastLike(BroadcastToLikeOp::Adaptor op, Reject reject) {
  return broadcast(op.getData(), shapeOf(op.getBroadcastType()), reject);
}

static bool checkPairCount(ArrayAttr padWidth, size_t rank, Reject reject) {
  if (padWidth.size() != rank)
    reject("pad_width has ", padWidth.size(), " pair(s) for rank ", rank);
  return padWidth.size() == rank;
}

static Type inferPad(PadOp::Adaptor op, Reject reject) {
  Shape shape = shapeOf(op.getData());
  if (!checkSingle("pad_value", op.getPadValue(), reject) ||
      !checkChoice("pad_mode", op.getPadMode(),
                   {"constant", "edge", "reflect", "wrap"}, reject))
    return {};
  if (!checkPairCount(op.getPadWidth(), shape.size(), reject))
    return {};
  for (auto [extent, pair] : llvm::zip(shape, op.getPadWidth())) {
    Shape widths = toInts(cast<ArrayAttr>(pair));
    if (!checkList("each pair of pad_width", widths, 2, -INT32_MAX, reject))
      return {};
    if (extent == kDynamic)
      continue;
    int64_t kept = extent, added = 0;
    for (int64_t width : widths)
      (width < 0 ? kept : added) += width;
    if (kept < 0)
      return reject("cannot crop ", extent - kept, " from an extent of ",
                    extent);
    if (kept == 0 && added > 0 && op.getPadMode() != "constant")
      return reject("cannot pad an empty axis in the mode ", op.getPadMode());
    extent = sum({kept, added});
  }
  return tensorLike(op.getData(), shape);
}

static Type inferUpsampling(UpsamplingOp::Adaptor op, Reject reject) {
  Type element = typeOf(op.getData()).getElementType();
  FailureOr<Shape> shape =
      logicalShape(op.getData(), op.getLayout(), "NCHW", reject);
  if (failed(shape) ||
      !checkChoice("method", op.getMethod(),
                   {"nearest_neighbor", "bilinear", "bicubic"}, reject))
    return {};
  if (op.getMethod() != "nearest_neighbor" && !isa<FloatType>(element))
    return reject("can only interpolate floats, but has ", element);
  for (auto [axis, factor] :
       {std::pair(2, op.getScaleH()), std::pair(3, op.getScaleW())}) {
    int64_t &extent = (*shape)[axis];
    double scale = factor.convertToDouble();
    double scaled = std::round(scale * (extent == kDynamic ? 1 : extent));
    if (!(scale > 0 && scaled <= INT32_MAX))
      return reject("cannot scale an extent by ", scale);
    if (extent != kDynamic)
      extent = scaled;
  }
  return storedType(*shape, element, op.getLayout(), "NCHW", reject);
}

static Type inferOneHot(OneHotOp::Adaptor op, Reject reject) {
  Shape shape = shapeOf(op.getIndices());
  int64_t depth = op.getDepth();
  FailureOr<int64_t> axis =
      normalizeAxis(op.getAxis(), shape.size() + 1, reject);
  if (failed(axis) || !checkRange("depth", depth, 0, reject) ||
      !checkScalar("on_value", op.getOnValue(), reject) ||
      !checkScalar("off_value", op.getOffValue(), reject))
    return {};
  shape.insert(shape.begin() + *axis, depth);
  Type element = parseDType(op.getDtype(), reject);
  return element ? RankedTensorType::get(shape, element) : Type();
}

static Type inferMirrorPad(MirrorPadOp::Adaptor op, Reject reject) {
  Shape shape = shapeOf(op.getData());
  if (!checkChoice("mode", op.getMode(), {"SYMMETRIC", "REFLECT"}, reject))
    return {};
  if (!checkPairCount(op.getPadWidth(), shape.size(), reject))
    return {};
  for (auto [extent, pair] : llvm::zip(shape, op.getPadWidth())) {
    Shape widths = toInts(cast<ArrayAttr>(pair));
    if (!checkList("each pair of pad_width", widths, 2, 0, reject))
      return {};
    if (extent == 0 && sum(widths) > 0)
      return reject("cannot pad an empty axis");
    extent = sum({extent, sum(widths)});
  }
  return tensorLike(op.getData(), shape);
}

static Type inferDilate(DilateOp::Adaptor op, Reject reject) {
  Shape shape = shapeOf(op.getData()), strides = toInts(op.getStrides());
  if (!checkList("strides", strides, shape.size(), 1, reject))
    return {};
  for (auto [extent, stride] : llvm::zip(shape, strides))
    if (extent != 0)
      extent = sum({product({extent, stride}), 1 - stride});
  return tensorLike(op.getData(), shape);
}

static Type inferMeshgrid(MeshgridOp::Adaptor op, Reject reject) {
  SmallVector<RankedTensorType> vectors = fieldsOf(op.getData());
  if (vectors.empty())
    return reject("needs at least one tensor");
  if (!checkChoice("indexing", op.getIndexing(), {"ij", "xy"}, reject))
    return {};
  Shape shape;
  for (RankedTensorType vector : vectors) {
    if (vector.getRank() > 1)
      return reject("needs vectors or scalars, but has ", vector);
    shape.push_back(product(vector.getShape()));
  }
  if (op.getIndexing() == "xy" && shape.size() > 1)
    std::swap(shape[0], shape[1]);
  SmallVector<Type> grids;
  for (RankedTensorType vector : vectors)
    grids.push_back(RankedTensorType::get(shape, vector.getElementType()));
  return TupleType::get(reject.getContext(), grids);
}

//===----------------------------------------------------------------------===//
// Folders and canonicalization patterns
//===----------------------------------------------------------------------===//

static bool areAll(ArrayAttr integers, int64_t value) {
  return llvm::all_of(toInts(integers), [&](int64_t x) { return x == value; });
}

OpFoldResult RepeatOp::fold(FoldAdaptor) {
  return getRepeats() == 1 ? foldTo(*this, getData()) : nullptr;
}

OpFoldResult TileOp::fold(FoldAdaptor) {
  return areAll(getReps(), 1) ? foldTo(*this, getData()) : nullptr;
}

OpFoldResult BroadcastToOp::fold(FoldAdaptor constants) {
  if (shapeOf(getData()) == toInts(getShape()))
    return foldTo(*this, getData());
  return foldSplat(*this, constants.getData());
}

OpFoldResult BroadcastToLikeOp::fold(FoldAdaptor) {
  if (!haveSameStaticShape(getData(), getBroadcastType()))
    return {};
  return foldTo(*this, getData());
}

OpFoldResult PadOp::fold(FoldAdaptor) {
  for (auto pair : getPadWidth().getAsRange<ArrayAttr>())
    if (!areAll(pair, 0))
      return {};
  return foldTo(*this, getData());
}

#include "ExpansionOps.def"
