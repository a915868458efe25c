#include "Layout.h"
#include "Window.h"

#define GET_OP_CLASSES
#include "PoolingOps.h.inc"

namespace baton::relay {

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

} // namespace baton::relay

#define GET_OP_CLASSES
#include "PoolingOps.cpp.inc"

void baton::relay::RelayDialect::registerPoolingOps() {
  addOperations<
#define GET_OP_LIST
#include "PoolingOps.cpp.inc"
      >();
}
