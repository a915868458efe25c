#include "BlockOps.h"
#include "Layout.h"
#include "Window.h"

/// Divides `extent` into blocks, unless something would be left.
static bool divide(int64_t &extent, int64_t block, Reject reject) {
  if (extent == kDynamic)
    return true;
  if (extent % block) {
    reject("a block of ", block, " does not divide an extent of ", extent);
    return false;
  }
  extent /= block;
  return true;
}

template <typename Adaptor>
static FailureOr<Shape> blockedImage(Adaptor op, Reject reject) {
  if (!checkChoice("layout", op.getLayout(), {"NCHW", "NHWC"}, reject) ||
      !checkRange("block_size", int64_t(op.getBlockSize()), 1, reject))
    return failure();
  return logicalShape(op.getData(), op.getLayout(), "NCHW", reject);
}

static Type inferDepthToSpace(DepthToSpaceOp::Adaptor op, Reject reject) {
  FailureOr<Shape> shape = blockedImage(op, reject);
  int64_t block = op.getBlockSize();
  if (failed(shape) || !divide((*shape)[1], block * block, reject) ||
      !checkChoice("mode", op.getMode(), {"DCR", "CDR", "CRD"}, reject))
    return {};
  for (int axis : {2, 3})
    (*shape)[axis] = product({(*shape)[axis], block});
  return storedType(*shape, typeOf(op.getData()).getElementType(),
                    op.getLayout(), "NCHW", reject);
}

static Type inferSpaceToDepth(SpaceToDepthOp::Adaptor op, Reject reject) {
  FailureOr<Shape> shape = blockedImage(op, reject);
  int64_t block = op.getBlockSize();
  if (failed(shape) || !divide((*shape)[2], block, reject) ||
      !divide((*shape)[3], block, reject))
    return {};
  (*shape)[1] = product({(*shape)[1], block, block});
  return storedType(*shape, typeOf(op.getData()).getElementType(),
                    op.getLayout(), "NCHW", reject);
}

/// The total of each pair of `margins`, which go with the axes of `blocks`.
static FailureOr<Shape> blockMargins(Value data, ArrayRef<int64_t> blocks,
                                     StringRef name, ArrayAttr margins,
                                     Reject reject) {
  if (!checkRange("block_shape", blocks, 1, reject) ||
      !checkShape(blocks, reject))
    return failure();
  if (int64_t(blocks.size()) >= rankOf(data) || margins.size() != blocks.size())
    return reject.fail("block_shape and ", name,
                       " must be equally long, and shorter than the rank");
  Shape totals;
  for (ArrayAttr pair : margins.getAsRange<ArrayAttr>()) {
    Shape widths = toInts(pair);
    if (!checkList("each pair of " + name.str(), widths, 2, 0, reject))
      return failure();
    totals.push_back(sum(widths));
  }
  return totals;
}

static Type inferSpaceToBatch(SpaceToBatchNDOp::Adaptor op, Reject reject) {
  Shape shape = shapeOf(op.getData()), blocks = toInts(op.getBlockShape());
  FailureOr<Shape> paddings =
      blockMargins(op.getData(), blocks, "paddings", op.getPaddings(), reject);
  if (failed(paddings))
    return {};
  for (size_t i = 0; i < blocks.size(); ++i) {
    shape[i + 1] = sum({shape[i + 1], (*paddings)[i]});
    if (!divide(shape[i + 1], blocks[i], reject))
      return {};
  }
  shape[0] = product({shape[0], product(blocks)});
  return tensorLike(op.getData(), shape);
}

static Type inferBatchToSpace(BatchToSpaceNDOp::Adaptor op, Reject reject) {
  Shape shape = shapeOf(op.getData()), blocks = toInts(op.getBlockShape());
  FailureOr<Shape> crops =
      blockMargins(op.getData(), blocks, "crops", op.getCrops(), reject);
  if (failed(crops) || !divide(shape[0], product(blocks), reject))
    return {};
  for (size_t i = 0; i < blocks.size(); ++i) {
    int64_t whole = product({shape[i + 1], blocks[i]});
    if (whole != kDynamic && whole < (*crops)[i])
      return reject("cannot crop ", (*crops)[i], " from an extent of ", whole);
    shape[i + 1] = sum({whole, -(*crops)[i]});
  }
  return tensorLike(op.getData(), shape);
}

static Type inferSlidingWindow(SlidingWindowOp::Adaptor op, Reject reject) {
  Shape shape = shapeOf(op.getData()), size = toInts(op.getWindowShape());
  FailureOr<int64_t> axis = normalizeAxis(op.getAxis(), shape.size(), reject);
  if (failed(axis))
    return {};
  size_t rank = shape.size() - *axis;
  if (!checkList("window_shape", size, rank, 1, reject))
    return {};
  Window window{size, toInts(op.getStrides()), Shape(rank, 1),
                Shape(2 * rank, 0)};
  auto positions = window.slide(ArrayRef(shape).take_back(rank), reject);
  if (failed(positions))
    return {};
  shape.truncate(*axis);
  shape.append(*positions);
  shape.append(size);
  return tensorLike(op.getData(), shape);
}

#include "BlockOps.def"
