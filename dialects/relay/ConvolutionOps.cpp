#include "ConvolutionOps.h"
#include "Layout.h"
#include "Window.h"

/// Constraints 2 to 4. `shared` is the weight's extent that the groups divide.
template <typename Adaptor>
static bool checkWeight(Adaptor op, int64_t dataChannels, int64_t inputs,
                        int64_t outputs, int64_t shared,
                        ArrayRef<int64_t> kernel, Reject reject) {
  int64_t groups = op.getGroups();
  if (!areCompatible(dataChannels, inputs))
    reject("data has ", dataChannels, " channels, but the weight takes ",
           inputs, " in ", groups, " group(s)");
  else if (shared != kDynamic && shared % groups)
    reject(groups, " groups do not divide ", shared, " channels");
  else if (op.getChannels() && !areCompatible(*op.getChannels(), outputs))
    reject("channels is ", int64_t(*op.getChannels()),
           ", but the weight gives ", outputs);
  else if (op.getKernelSize() &&
           !areCompatible(toInts(*op.getKernelSize()), kernel))
    reject("kernel_size is ", show(toInts(*op.getKernelSize())),
           ", but the weight has ", show(kernel));
  else
    return true;
  return false;
}

/// The result's logical shape.
template <size_t Rank, bool Transposed, typename Adaptor>
static FailureOr<Shape> convolvedShape(Adaptor op, Reject reject) {
  std::string axes = "NC" + spatialAxes(Rank);
  FailureOr<Shape> data =
      logicalShape(op.getData(), op.getDataLayout(), axes, reject);
  if (failed(data))
    return failure();
  FailureOr<Shape> weight = logicalShape(op.getWeight(), op.getKernelLayout(),
                                         "OI" + spatialAxes(Rank), reject);
  int64_t groups = op.getGroups();
  if (failed(weight) || !checkRange("groups", groups, 1, reject))
    return failure();
  int64_t outputs = product({(*weight)[0], Transposed ? groups : 1});
  int64_t inputs = product({(*weight)[1], Transposed ? 1 : groups});
  // A depthwise weight may have its multiplier in the place of its inputs.
  if (std::is_same_v<Adaptor, Conv2DOp::Adaptor> && groups > 1 &&
      outputs == groups && op.getChannels() == uint64_t(inputs) &&
      inputs > groups)
    std::swap(inputs, outputs);
  Shape kernel(weight->begin() + 2, weight->end());
  if (!checkWeight(op, (*data)[1], inputs, outputs,
                   Transposed ? inputs : outputs, kernel, reject))
    return failure();

  Window window{kernel, toInts(op.getStrides()), toInts(op.getDilation()),
                toInts(op.getPadding())};
  ArrayRef<int64_t> space = ArrayRef(*data).drop_front(2);
  FailureOr<Shape> result;
  if constexpr (Transposed)
    result = window.spread(space, toInts(op.getOutputPadding()), reject);
  else
    result = window.slide(space, reject);
  if (failed(result))
    return failure();
  result->insert(result->begin(), {(*data)[0], outputs});
  return result;
}

template <size_t Rank, bool Transposed, typename Adaptor>
static Type inferConvolution(Adaptor op, Reject reject) {
  FailureOr<Shape> result = convolvedShape<Rank, Transposed>(op, reject);
  if (failed(result))
    return {};
  Type element = parseDType(op.getOutDtype(), reject,
                            typeOf(op.getData()).getElementType());
  if (!element)
    return {};
  StringRef layout =
      op.getOutLayout().empty() ? op.getDataLayout() : op.getOutLayout();
  return storedType(*result, element, layout, "NC" + spatialAxes(Rank), reject);
}

static Type inferCol2Im(Col2ImOp::Adaptor op, Reject reject) {
  Shape image = toInts(op.getOutputSize()), shape = shapeOf(op.getData());
  Window window{toInts(op.getKernelSize()), toInts(op.getStrides()),
                toInts(op.getDilation()), toInts(op.getPadding())};
  if (!checkList("output_size", image, std::max<size_t>(image.size(), 1), 0,
                 reject) ||
      !checkRange("kernel_size", window.size, 1, reject))
    return {};
  FailureOr<Shape> positions = window.slide(image, reject);
  if (failed(positions))
    return {};
  Shape wanted{kDynamic, kDynamic, product(window.size), product(*positions)};
  if (!areCompatible(shape, wanted))
    return reject("needs data of shape ", show(wanted), ", but has ",
                  show(shape));
  image.insert(image.begin(), {shape[0], shape[1]});
  return tensorLike(op.getData(), image);
}

static Type inferDeformable(DeformableConv2DOp::Adaptor op, Reject reject) {
  int64_t groups = op.getDeformableGroups();
  FailureOr<Shape> wanted = convolvedShape<2, false>(op, reject);
  if (failed(wanted) || !checkRange("deformable_groups", groups, 1, reject))
    return {};
  auto data = imageShape(op.getData(), op.getDataLayout(), 2, reject);
  if (failed(data))
    return {};
  if (int64_t channels = (*data)[1]; channels != kDynamic && channels % groups)
    return reject(groups, " groups do not divide ", channels, " channels");
  Shape weight =
      *logicalShape(op.getWeight(), op.getKernelLayout(), "OIHW", reject);
  (*wanted)[1] = product({groups, weight[2], weight[3], 2});
  auto found = logicalShape(op.getOffset(), op.getDataLayout(), "NCHW", reject);
  if (failed(found))
    return {};
  if (!areCompatible(*found, *wanted))
    return reject("needs offsets of the NCHW shape ", show(*wanted),
                  ", but has ", show(*found));
  return inferConvolution<2, false>(op, reject);
}

#include "ConvolutionOps.def"
