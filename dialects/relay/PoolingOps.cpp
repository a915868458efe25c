#include "PoolingOps.h"
#include "Layout.h"
#include "Window.h"

template <typename Adaptor>
static Type resultType(Adaptor op, ArrayRef<int64_t> logical, StringRef axes,
                       Reject reject) {
  StringRef layout =
      op.getOutLayout().empty() ? op.getLayout() : op.getOutLayout();
  Type element = typeOf(op.getData()).getElementType();
  return storedType(logical, element, layout, axes, reject);
}

template <size_t Rank, typename Adaptor>
static Type inferPool(Adaptor op, Reject reject) {
  std::string axes = "NC" + spatialAxes(Rank);
  FailureOr<Shape> data =
      logicalShape(op.getData(), op.getLayout(), axes, reject);
  if (failed(data))
    return {};
  Window window{toInts(op.getPoolSize()), toInts(op.getStrides()),
                toInts(op.getDilation()), toInts(op.getPadding()),
                op.getCeilMode()};
  FailureOr<Shape> result = window.slide(ArrayRef(*data).drop_front(2), reject);
  if (failed(result))
    return {};
  result->insert(result->begin(), {(*data)[0], (*data)[1]});
  return resultType(op, *result, axes, reject);
}

template <typename Adaptor>
static Type inferGlobalPool(Adaptor op, Reject reject) {
  FailureOr<Shape> data =
      logicalShape(op.getData(), op.getLayout(), "NCHW", reject);
  if (failed(data))
    return {};
  return resultType(op, {(*data)[0], (*data)[1], 1, 1}, "NCHW", reject);
}

template <size_t Rank, typename Adaptor>
static Type inferAdaptivePool(Adaptor op, Reject reject) {
  std::string axes = "NC" + spatialAxes(Rank);
  FailureOr<Shape> shape =
      logicalShape(op.getData(), op.getLayout(), axes, reject);
  if (failed(shape))
    return {};
  if (llvm::is_contained(ArrayRef(*shape).drop_front(2), 0))
    return reject("cannot pool an empty image");
  if (op.getOutputSize()) {
    Shape size = toInts(*op.getOutputSize());
    if (size.size() == 1)
      size = Shape(Rank, size.front());
    if (!checkList("output_size", size, Rank, 1, reject))
      return {};
    llvm::copy(size, shape->begin() + 2);
  }
  return resultType(op, *shape, axes, reject);
}

#include "PoolingOps.def"
