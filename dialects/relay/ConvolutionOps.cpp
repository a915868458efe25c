#include "Layout.h"
#include "Window.h"

#define GET_OP_CLASSES
#include "ConvolutionOps.h.inc"

namespace baton::relay {

/// Constraints 2 to 4, on shapes in the orders NC... and OI...
template <typename Adaptor>
static bool checkChannels(Adaptor op, ArrayRef<int64_t> data,
                          ArrayRef<int64_t> weight, Reject reject) {
  int64_t groups = op.getGroups();
  if (groups < 1)
    reject("needs at least one group, but has ", groups);
  else if (!areCompatible(data[1], product({weight[1], groups})))
    reject("data has ", data[1], " channels, but the weight takes ", groups,
           " group(s) of ", weight[1]);
  else if (weight[0] != kDynamic && weight[0] % groups)
    reject(groups, " groups do not divide ", weight[0], " output channels");
  else if (op.getChannels() && !areCompatible(*op.getChannels(), weight[0]))
    reject("channels is ", int64_t(*op.getChannels()), ", but the weight has ",
           weight[0]);
  else if (op.getKernelSize() &&
           !areCompatible(toInts(*op.getKernelSize()), weight.drop_front(2)))
    reject("kernel_size is ", show(toInts(*op.getKernelSize())),
           ", but the weight has ", show(weight.drop_front(2)));
  else
    return true;
  return false;
}

template <size_t Rank, typename Adaptor>
static Type inferConvolution(Adaptor op, Reject reject) {
  std::string axes = "NC" + spatialAxes(Rank);
  FailureOr<Shape> data =
      logicalShape(op.getData(), op.getDataLayout(), axes, reject);
  if (failed(data))
    return {};
  FailureOr<Shape> weight = logicalShape(op.getWeight(), op.getKernelLayout(),
                                         "OI" + spatialAxes(Rank), reject);
  if (failed(weight) || !checkChannels(op, *data, *weight, reject))
    return {};

  Window window{Shape(ArrayRef(*weight).drop_front(2)), toInts(op.getStrides()),
                toInts(op.getDilation()), toInts(op.getPadding())};
  FailureOr<Shape> result = window.slide(ArrayRef(*data).drop_front(2), reject);
  if (failed(result))
    return {};
  result->insert(result->begin(), {(*data)[0], (*weight)[0]});

  Type element = parseDType(op.getOutDtype(), reject,
                            typeOf(op.getData()).getElementType());
  if (!element)
    return {};
  StringRef layout =
      op.getOutLayout().empty() ? op.getDataLayout() : op.getOutLayout();
  return storedType(*result, element, layout, axes, reject);
}

} // namespace baton::relay

#define GET_OP_CLASSES
#include "ConvolutionOps.cpp.inc"

void baton::relay::RelayDialect::registerConvolutionOps() {
  addOperations<
#define GET_OP_LIST
#include "ConvolutionOps.cpp.inc"
      >();
}
