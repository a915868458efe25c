#include "ShapeRules.h"
#include "Types.h"

#include "llvm/ADT/StringSwitch.h"

namespace baton::relay {

RankedTensorType typeOf(Value tensor) {
  return cast<RankedTensorType>(tensor.getType());
}

Shape shapeOf(Value tensor) { return Shape(typeOf(tensor).getShape()); }

int64_t rankOf(Value tensor) { return typeOf(tensor).getRank(); }

Shape toInts(ArrayAttr integers) {
  Shape values;
  for (auto integer : integers.getAsRange<IntegerAttr>())
    values.push_back(integer.getInt());
  return values;
}

SmallVector<RankedTensorType> fieldsOf(Value tuple) {
  SmallVector<RankedTensorType> fields;
  for (Type field : cast<TupleType>(tuple.getType()))
    fields.push_back(cast<RankedTensorType>(field));
  return fields;
}

Type tensorLike(Value like, ArrayRef<int64_t> shape) {
  return RankedTensorType::get(shape, typeOf(like).getElementType());
}

std::string show(ArrayRef<int64_t> shape) {
  std::string text;
  for (int64_t extent : shape) {
    text += text.empty() ? "" : ", ";
    text += extent == kDynamic ? "?" : std::to_string(extent);
  }
  return "[" + text + "]";
}

bool areCompatible(int64_t a, int64_t b) {
  return a == b || a == kDynamic || b == kDynamic;
}

bool areCompatible(ArrayRef<int64_t> a, ArrayRef<int64_t> b) {
  return succeeded(verifyCompatibleShape(a, b));
}

static bool areCompatibleTypes(Type a, Type b) {
  if (isa<TupleType>(a) && isa<TupleType>(b))
    return areCompatible(cast<TupleType>(a).getTypes(),
                         cast<TupleType>(b).getTypes());
  if (isa<RefType>(a) && isa<RefType>(b))
    return areCompatibleTypes(cast<RefType>(a).getValue(),
                              cast<RefType>(b).getValue());
  if (auto f = dyn_cast<FunctionType>(a), g = dyn_cast<FunctionType>(b); f && g)
    return areCompatible(f.getInputs(), g.getInputs()) &&
           areCompatible(f.getResults(), g.getResults());
  if (isa<RankedTensorType>(a) && isa<RankedTensorType>(b))
    return getElementTypeOrSelf(a) == getElementTypeOrSelf(b) &&
           succeeded(verifyCompatibleShape(a, b));
  return a == b;
}

bool areCompatible(TypeRange a, TypeRange b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(), areCompatibleTypes);
}

int64_t product(ArrayRef<int64_t> extents) {
  int64_t result = 1;
  for (int64_t extent : extents)
    if (extent == kDynamic || llvm::MulOverflow(result, extent, result))
      return kDynamic;
  return result;
}

Type parseDType(StringRef name, Reject reject, Type fallback) {
  if (name.empty() && fallback)
    return fallback;
  Builder builder(reject.getContext());
  for (unsigned width : {8, 16, 32, 64}) {
    if (name == "int" + std::to_string(width))
      return builder.getIntegerType(width);
    if (name == "uint" + std::to_string(width))
      return builder.getIntegerType(width, /*isSigned=*/false);
  }
  Type type = llvm::StringSwitch<Type>(name)
                  .Cases("bool", "uint1", builder.getI1Type())
                  .Case("bfloat16", builder.getBF16Type())
                  .Case("float16", builder.getF16Type())
                  .Case("float32", builder.getF32Type())
                  .Case("float64", builder.getF64Type())
                  .Default({});
  return type ? type : reject("has the unknown dtype \"", name, "\"");
}

FailureOr<int64_t> normalizeAxis(int64_t axis, int64_t rank, Reject reject) {
  if (axis < -rank || axis >= rank)
    return reject.fail("axis ", axis, " is out of range for rank ", rank);
  return axis < 0 ? axis + rank : axis;
}

FailureOr<Shape> normalizeAxes(ArrayRef<int64_t> axes, int64_t rank,
                               Reject reject) {
  Shape result;
  for (int64_t axis : axes) {
    FailureOr<int64_t> normal = normalizeAxis(axis, rank, reject);
    if (failed(normal))
      return failure();
    if (llvm::is_contained(result, *normal))
      return reject.fail("names axis ", *normal, " twice");
    result.push_back(*normal);
  }
  return result;
}

FailureOr<Shape> broadcastShapes(ValueRange tensors, Reject reject) {
  return broadcastTypes(llvm::to_vector(llvm::map_range(tensors, typeOf)),
                        reject);
}

FailureOr<Shape> broadcastTypes(ArrayRef<RankedTensorType> types,
                                Reject reject) {
  Shape result;
  for (RankedTensorType type : types) {
    Shape shape(type.getShape()), before = result;
    if (shape.size() > result.size())
      result.insert(result.begin(), shape.size() - result.size(), 1);
    for (auto [extent, joint] :
         llvm::zip(llvm::reverse(shape), llvm::reverse(result))) {
      if (extent != 1 && joint != 1 && !areCompatible(extent, joint))
        return reject.fail("cannot broadcast ", show(before), " with ",
                           show(shape));
      if (joint == 1 || (joint == kDynamic && extent != 1))
        joint = extent;
    }
  }
  return result;
}

LogicalResult checkSameElementType(ValueRange tensors, Reject reject) {
  for (Value tensor : tensors) {
    Type first = typeOf(tensors.front()).getElementType();
    Type other = typeOf(tensor).getElementType();
    if (other != first)
      return reject.fail("needs operands of one element type, but has ", first,
                         " and ", other);
  }
  return success();
}

static Type applyRule(Operation *op) {
  SmallVector<Type> types;
  if (failed(cast<InferTypeOpInterface>(op).inferReturnTypes(
          op->getContext(), op->getLoc(), op->getOperands(),
          op->getRawDictionaryAttrs(), op->getPropertiesStorage(),
          op->getRegions(), types)))
    return {};
  return types.front();
}

LogicalResult verifyResult(Operation *op) {
  Type found = op->getResult(0).getType();
  bool awaitsInference = !op->getBlock() && isa<NoneType>(found);
  if (awaitsInference)
    return success();
  Type wanted = applyRule(op);
  if (!wanted)
    return failure();
  if (!areCompatibleTypes(wanted, found))
    return op->emitOpError("should have the result type ")
           << wanted << ", but has " << found;
  return success();
}

LogicalResult completeResult(Operation *op) {
  // The rules rely on what ODS checks: the operands' number and kinds.
  if (failed(op->getName().verifyInvariants(op)))
    return failure();
  Type type = applyRule(op);
  if (type)
    op->getResult(0).setType(type);
  return success(bool(type));
}

} // namespace baton::relay
