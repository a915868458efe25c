#include "ImageOps.h"
#include "Layout.h"
#include "Window.h"

static bool checkCoordinateMode(StringRef mode, Reject reject) {
  return checkChoice("coordinate_transformation_mode", mode,
                     {"half_pixel", "pytorch_half_pixel", "asymmetric",
                      "tf_half_pixel_for_nn", "align_corners",
                      "tf_crop_and_resize"},
                     reject);
}

/// The type of an image whose spatial extents become `size`.
static Type resized(Value data, StringRef layout, ArrayRef<int64_t> size,
                    StringRef dtype, Reject reject) {
  FailureOr<Shape> shape = imageShape(data, layout, size.size(), reject);
  if (failed(shape))
    return {};
  Type element = parseDType(dtype, reject, typeOf(data).getElementType());
  if (!element)
    return {};
  llvm::copy(size, shape->begin() + 2);
  return storedType(*shape, element, layout, "NC" + spatialAxes(size.size()),
                    reject);
}

template <typename Adaptor>
static Type inferResizeTo(Adaptor op, ArrayRef<int64_t> size, Reject reject) {
  if (op.getRoi() && op.getRoi()->size() != 2 * size.size())
    return reject("roi must have ", 2 * size.size(), " values, but has ",
                  op.getRoi()->size());
  StringRef rounding = op.getRoundingMethod();
  if (!checkChoice("method", op.getMethod(),
                   {"nearest_neighbor", "linear", "cubic"}, reject) ||
      !checkCoordinateMode(op.getCoordinateTransformationMode(), reject) ||
      !checkChoice(
          "rounding_method", rounding.empty() ? "floor" : rounding,
          {"round", "round_prefer_floor", "round_prefer_ceil", "floor", "ceil"},
          reject))
    return {};
  return resized(op.getData(), op.getLayout(), size, op.getOutDtype(), reject);
}

template <size_t Rank, typename Adaptor>
static Type inferResize(Adaptor op, Reject reject) {
  Shape size = toInts(op.getSize());
  Shape known = size;
  std::replace(known.begin(), known.end(), int64_t(-1), int64_t(1));
  if (!checkList("size", known, Rank, 1, reject))
    return {};
  std::replace(size.begin(), size.end(), int64_t(-1), kDynamic);
  return inferResizeTo(op, size, reject);
}

static Type inferDynResize(DynResize2DOp::Adaptor op, Reject reject) {
  if (!checkOperand("a size", op.getSize(), {2}, reject))
    return {};
  return inferResizeTo(op, Shape(2, kDynamic), reject);
}

/// The type of an image that is scaled by the operands after it.
template <typename Adaptor>
static Type inferScaledByOperands(Adaptor op, Reject reject) {
  ValueRange scales = op.getOperands().drop_front();
  for (Value scale : scales)
    if (!checkSingle("a scale", scale, reject))
      return {};
  return resized(op.getData(), op.getLayout(), Shape(scales.size(), kDynamic),
                 "", reject);
}

static Type inferDynUpsampling(DynUpsamplingOp::Adaptor op, Reject reject) {
  if (!checkChoice("method", op.getMethod(),
                   {"nearest_neighbor", "bilinear", "bicubic"}, reject))
    return {};
  return inferScaledByOperands(op, reject);
}

template <typename Adaptor>
static bool checkUpsampling3D(Adaptor op, Reject reject) {
  return checkChoice("method", op.getMethod(),
                     {"nearest_neighbor", "trilinear"}, reject) &&
         checkCoordinateMode(op.getCoordinateTransformationMode(), reject);
}

static Type inferUpsampling3D(Upsampling3DOp::Adaptor op, Reject reject) {
  FailureOr<Shape> shape = imageShape(op.getData(), op.getLayout(), 3, reject);
  if (failed(shape) || !checkUpsampling3D(op, reject))
    return {};
  Shape size;
  for (APFloat factor : {op.getScaleD(), op.getScaleH(), op.getScaleW()}) {
    int64_t extent = (*shape)[2 + size.size()];
    double scale = factor.convertToDouble();
    double scaled = std::round(scale * (extent == kDynamic ? 1 : extent));
    if (!(scale > 0 && scaled <= INT32_MAX))
      return reject("cannot scale an extent by ", scale);
    size.push_back(extent == kDynamic ? kDynamic : int64_t(scaled));
  }
  return resized(op.getData(), op.getLayout(), size, "", reject);
}

static Type inferDynUpsampling3D(DynUpsampling3DOp::Adaptor op, Reject reject) {
  return checkUpsampling3D(op, reject) ? inferScaledByOperands(op, reject)
                                       : Type();
}

static Type inferGridSample(GridSampleOp::Adaptor op, Reject reject) {
  if (!checkChoice("layout", op.getLayout(), {"NCHW", "NCDHW"}, reject) ||
      !checkChoice("method", op.getMethod(), {"nearest", "bilinear", "bicubic"},
                   reject) ||
      !checkChoice("padding_mode", op.getPaddingMode(),
                   {"zeros", "border", "reflection"}, reject))
    return {};
  int64_t rank = op.getLayout().size() - 2;
  auto data = imageShape(op.getData(), op.getLayout(), rank, reject);
  if (failed(data))
    return {};
  Shape wanted = {(*data)[0], rank};
  wanted.append(rank, kDynamic);
  if (!checkOperand("a grid", op.getGrid(), wanted, reject))
    return {};
  Shape grid = shapeOf(op.getGrid());
  return resized(op.getData(), op.getLayout(), ArrayRef(grid).drop_front(2), "",
                 reject);
}

static Type inferAffineGrid(AffineGridOp::Adaptor op, Reject reject) {
  Shape size = toInts(op.getTargetShape());
  if (!checkOperand("matrices", op.getData(), {kDynamic, 2, 3}, reject) ||
      !checkList("target_shape", size, 2, 1, reject))
    return {};
  return tensorLike(op.getData(),
                    {shapeOf(op.getData())[0], 2, size[0], size[1]});
}

static Type inferCropAndResize(CropAndResizeOp::Adaptor op, Reject reject) {
  Shape size = toInts(op.getCropSize());
  if (!checkChoice("layout", op.getLayout(), {"NCHW", "NHWC"}, reject) ||
      !checkChoice("method", op.getMethod(), {"bilinear", "nearest_neighbor"},
                   reject) ||
      !checkList("crop_size", size, 2, 1, reject) ||
      !checkOperand("boxes", op.getBoxes(), {kDynamic, 4}, reject))
    return {};
  int64_t count = shapeOf(op.getBoxes())[0];
  if (!checkOperand("box_indices", op.getBoxIndices(), {count}, reject))
    return {};
  auto crops = cast_or_null<RankedTensorType>(
      resized(op.getData(), op.getLayout(), size, op.getOutDtype(), reject));
  if (!crops)
    return {};
  Shape shape(crops.getShape());
  shape[0] = count;
  return RankedTensorType::get(shape, crops.getElementType());
}

#include "ImageOps.def"
