#include "QnnOps.h"
#include "ConvolutionOps.h"
#include "Layout.h"
#include "MatmulOps.h"
#include "SlicingOps.h"

#include "llvm/Support/Threading.h"

static constexpr StringRef kQuantized[] = {"int8", "uint8", "int16", "uint16",
                                           "int32"};

static bool hasOneElement(Type type) {
  ArrayRef<int64_t> shape = cast<RankedTensorType>(type).getShape();
  return shape.empty() || (shape.size() == 1 && shape.front() == 1);
}

/// Each scale or zero point has one element, or is a vector of `extent`.
static bool checkParameters(ValueRange parameters, int64_t extent,
                            Reject reject) {
  for (Value parameter : parameters) {
    Shape shape = shapeOf(parameter);
    if (hasOneElement(parameter.getType()) ||
        areCompatible(shape, Shape{extent}))
      continue;
    reject("a scale or a zero point must be a scalar or have the shape ",
           show({extent}), ", but has ", show(shape));
    return false;
  }
  return true;
}

/// The same, along an axis of `data`. Scalars make no use of the axis.
static bool checkAlong(ValueRange parameters, Value data, int64_t axis,
                       Reject reject) {
  if (llvm::all_of(parameters.getTypes(), hasOneElement))
    return true;
  FailureOr<int64_t> normal = normalizeAxis(axis, rankOf(data), reject);
  return succeeded(normal) &&
         checkParameters(parameters, shapeOf(data)[*normal], reject);
}

/// The data's shape, with the element type `out_dtype`.
template <typename Adaptor>
static Type converted(Adaptor op, ArrayRef<StringRef> dtypes, Reject reject) {
  if (!checkAlong(op.getOperands().slice(1, 2), op.getData(), op.getAxis(),
                  reject) ||
      !checkChoice("out_dtype", op.getOutDtype(), dtypes, reject))
    return {};
  return typeOf(op.getData()).clone(parseDType(op.getOutDtype(), reject));
}

static Type inferQuantize(QnnQuantizeOp::Adaptor op, Reject reject) {
  return converted(op, kQuantized, reject);
}

static Type inferDequantize(QnnDequantizeOp::Adaptor op, Reject reject) {
  return converted(op, {"float32", "float16"}, reject);
}

static Type inferRequantize(QnnRequantizeOp::Adaptor op, Reject reject) {
  if (!checkParameters(op.getOperands().take_back(2), 1, reject) ||
      !checkChoice("rounding", op.getRounding(),
                   {"None", "UPWARD", "TONEAREST"}, reject) ||
      !checkChoice("compute_dtype", op.getComputeDtype(),
                   {"None", "int64", "float32", "float64"}, reject))
    return {};
  return converted(op, kQuantized, reject);
}

/// Applies the rule of the ordinary op `Plain`, with the attributes of a QNN
/// op. That op gets the blame for what the rule rejects.
template <typename Plain>
static Type inferAs(ValueRange operands, Attribute attributes, Reject reject) {
  MLIRContext *context = reject.getContext();
  Location nowhere = UnknownLoc::get(context);
  typename Plain::Properties properties;
  SmallVector<Type> types;
  auto infer = [&](std::optional<Location> location) {
    return Plain::inferReturnTypes(context, location, operands,
                                   DictionaryAttr::get(context), &properties,
                                   {}, types);
  };
  if (failed(Plain::setPropertiesFromAttr(properties, attributes,
                                          [&] { return emitError(nowhere); })))
    return {};
  if (succeeded(infer(std::nullopt)))
    return types.front();

  std::string reason;
  {
    // Other threads may be verifying other functions in this context.
    uint64_t thread = llvm::get_threadid();
    ScopedDiagnosticHandler handler(context, [&](Diagnostic &diagnostic) {
      if (llvm::get_threadid() != thread)
        return failure();
      reason = diagnostic.str();
      return success();
    });
    (void)infer(nowhere);
  }
  return reject(StringRef(reason).split("' op ").second.str());
}

template <typename Plain, typename Qnn>
static Type inferProduct(typename Qnn::Adaptor op, Reject reject) {
  if (!checkChoice("out_dtype", op.getOutDtype(), {"int16", "int32", "int64"},
                   reject))
    return {};
  return inferAs<Plain>(
      op.getOperands().take_front(2),
      Qnn::getPropertiesAsAttr(reject.getContext(), op.getProperties()),
      reject);
}

/// The data's parameters suit `inputs` channels, and the weight's `outputs`.
template <typename Adaptor>
static bool checkFactors(Adaptor op, int64_t inputs, int64_t outputs,
                         Reject reject) {
  return checkParameters({op.getInputZeroPoint(), op.getInputScale()}, inputs,
                         reject) &&
         checkParameters({op.getKernelZeroPoint(), op.getKernelScale()},
                         outputs, reject);
}

template <typename Plain, typename Qnn>
static Type inferConvolution(typename Qnn::Adaptor op, Reject reject) {
  Type result = inferProduct<Plain, Qnn>(op, reject);
  if (!result)
    return {};
  Shape data = *logicalShape(op.getData(), op.getDataLayout(), "NCHW", reject);
  Shape weight =
      *logicalShape(op.getWeight(), op.getKernelLayout(), "OIHW", reject);
  // A depthwise weight's multiplier counts too.
  int64_t outputs = std::is_same_v<Plain, Conv2DOp>
                        ? int64_t(op.getChannels().value_or(weight[0]))
                        : weight[0];
  return checkFactors(op, data[1], outputs, reject) ? result : Type();
}

static Type inferDense(QnnDenseOp::Adaptor op, Reject reject) {
  Type result = inferProduct<DenseOp, QnnDenseOp>(op, reject);
  if (!result)
    return {};
  Shape weight = shapeOf(op.getWeight());
  return checkFactors(op, weight[1], weight[0], reject) ? result : Type();
}

static Type inferBatchMatmul(QnnBatchMatmulOp::Adaptor op, Reject reject) {
  if (!checkFactors(op, 1, 1, reject))
    return {};
  return inferProduct<BatchMatmulOp, QnnBatchMatmulOp>(op, reject);
}

template <typename Adaptor>
static Type inferBinary(Adaptor op, Reject reject) {
  ValueRange operands = op.getOperands(), sides = operands.take_front(2);
  if (failed(checkSameElementType(sides, reject)) ||
      !checkAlong(operands.slice(2, 2), op.getLhs(), op.getLhsAxis(), reject) ||
      !checkAlong(operands.slice(4, 2), op.getRhs(), op.getRhsAxis(), reject) ||
      !checkParameters(operands.take_back(2), 1, reject))
    return {};
  FailureOr<Shape> shape = broadcastShapes(sides, reject);
  return failed(shape) ? Type() : tensorLike(op.getLhs(), *shape);
}

static Type inferMul(QnnMulOp::Adaptor op, Reject reject) {
  Type result = inferBinary(op, reject);
  if (!result || hasOneElement(op.getLhsScale().getType()) ||
      hasOneElement(op.getRhsScale().getType()))
    return result;
  auto fromEnd = [](Value side, int64_t axis) {
    return axis < 0 ? axis : axis - rankOf(side);
  };
  int64_t left = op.getLhsAxis(), right = op.getRhsAxis();
  if (fromEnd(op.getLhs(), left) != fromEnd(op.getRhs(), right))
    return reject("the scales must lie along one axis, but lhs_axis is ", left,
                  " and rhs_axis is ", right);
  return result;
}

/// `tuple` has `count` tensors, each of one element like that of `like`.
static bool checkScalars(StringRef name, Value tuple, size_t count, Value like,
                         Reject reject) {
  Type element = typeOf(like).getElementType();
  ArrayRef<Type> fields = cast<TupleType>(tuple.getType()).getTypes();
  auto fits = [&](Type field) {
    return isa<RankedTensorType>(field) && hasOneElement(field) &&
           getElementTypeOrSelf(field) == element;
  };
  if (fields.size() == count && llvm::all_of(fields, fits))
    return true;
  reject(name, " must be ", count, " scalar(s) of ", element, ", but is ",
         tuple.getType());
  return false;
}

static Type inferConcatenate(QnnConcatenateOp::Adaptor op, Reject reject) {
  Type result =
      inferAs<ConcatenateOp>(op.getData(),
                             QnnConcatenateOp::getPropertiesAsAttr(
                                 reject.getContext(), op.getProperties()),
                             reject);
  if (!result)
    return {};
  Type element = getElementTypeOrSelf(result);
  if (!element.isInteger(8) && !element.isInteger(16) &&
      !element.isSignlessInteger(32))
    return reject("needs integers of 8 or 16 bits, or int32, but has ",
                  element);
  size_t count = cast<TupleType>(op.getData().getType()).size();
  if (!checkScalars("input_scales", op.getInputScales(), count,
                    op.getOutputScale(), reject) ||
      !checkScalars("input_zero_points", op.getInputZeroPoints(), count,
                    op.getOutputZeroPoint(), reject) ||
      !checkParameters(op.getOperands().take_back(2), 1, reject))
    return {};
  return result;
}

template <typename Adaptor>
static Type inferFunction(Adaptor op, Reject reject) {
  if (!checkParameters(op.getOperands().drop_front(), 1, reject))
    return {};
  return op.getX().getType();
}

#include "QnnOps.def"
