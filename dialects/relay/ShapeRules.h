// What shape rules are made of. A rule returns the op's result type, or calls
// `reject` and returns a null type. Any extent may be dynamic (`?`).

#ifndef BATON_RELAY_SHAPERULES_H
#define BATON_RELAY_SHAPERULES_H

#include "Dialect.h"

namespace baton::relay {
using namespace mlir;

using Shape = SmallVector<int64_t>;
constexpr int64_t kDynamic = ShapedType::kDynamic;

/// Says why an op is ill-typed. It is silent where there is no location.
class Reject {
public:
  Reject(std::optional<Location> location, OperationName opName)
      : location(location), opName(opName) {}

  MLIRContext *getContext() const {
    return opName.getIdentifier().getContext();
  }

  template <typename... Parts>
  Type operator()(Parts &&...parts) const {
    (void)fail(parts...);
    return {};
  }

  /// The same, for a function that gives a `LogicalResult` or a `FailureOr`.
  template <typename... Parts>
  LogicalResult fail(Parts &&...parts) const {
    return emitOptionalError(location, "'", opName, "' op ", parts...);
  }

private:
  std::optional<Location> location;
  OperationName opName;
};

RankedTensorType typeOf(Value tensor);
Shape shapeOf(Value tensor);
int64_t rankOf(Value tensor);
Shape toInts(ArrayAttr integers);

/// The types of the tensors in a tuple.
SmallVector<RankedTensorType> fieldsOf(Value tuple);

/// A tensor type with this shape and the element type of `like`.
Type tensorLike(Value like, ArrayRef<int64_t> shape);

/// "[1, ?, 3]", for messages.
std::string show(ArrayRef<int64_t> shape);

/// Whether two extents, shapes or types could be equal at run time.
bool areCompatible(int64_t a, int64_t b);
bool areCompatible(ArrayRef<int64_t> a, ArrayRef<int64_t> b);
bool areCompatible(TypeRange a, TypeRange b);

/// The product of extents: dynamic if any is, or if it overflows.
int64_t product(ArrayRef<int64_t> extents);

/// The element type that a name such as "float32" stands for. An empty name
/// gives `fallback`.
Type parseDType(StringRef name, Reject reject, Type fallback = {});

/// `axis` counted from the front.
FailureOr<int64_t> normalizeAxis(int64_t axis, int64_t rank, Reject reject);

/// The same for a list, in which no axis may occur twice.
FailureOr<Shape> normalizeAxes(ArrayRef<int64_t> axes, int64_t rank,
                               Reject reject);

/// The shape to which NumPy would broadcast the tensors.
FailureOr<Shape> broadcastShapes(ValueRange tensors, Reject reject);
FailureOr<Shape> broadcastTypes(ArrayRef<RankedTensorType> types,
                                Reject reject);

LogicalResult checkSameElementType(ValueRange tensors, Reject reject);

/// Runs `rule` for InferTypeOpInterface. The op may not exist yet, so its
/// attributes get their defaults and their checks here.
template <typename Op>
LogicalResult inferResult(Type (*rule)(typename Op::Adaptor, Reject),
                          MLIRContext *context,
                          std::optional<Location> location, ValueRange operands,
                          DictionaryAttr attributes, OpaqueProperties given,
                          SmallVectorImpl<Type> &types) {
  typename Op::template InferredProperties<Op> properties;
  OperationName name(Op::getOperationName(), context);
  name.initOpProperties(&properties, given);
  typename Op::Adaptor op(operands, attributes, OpaqueProperties(&properties));
  if (failed(op.verify(location.value_or(UnknownLoc::get(context)))))
    return failure();
  Type type = rule(op, Reject(location, name));
  if (!type)
    return failure();
  types.push_back(type);
  return success();
}

/// Checks an op's result type against its rule.
LogicalResult verifyResult(Operation *op);

/// Checks a detached op whose result has the type `none`, and gives the result
/// its real type.
LogicalResult completeResult(Operation *op);

} // namespace baton::relay

#endif // BATON_RELAY_SHAPERULES_H
