#include "Checks.h"

#include "llvm/ADT/StringExtras.h"

namespace baton::relay {

int64_t sum(ArrayRef<int64_t> extents) {
  int64_t result = 0;
  for (int64_t extent : extents)
    if (extent == kDynamic || llvm::AddOverflow(result, extent, result))
      return kDynamic;
  return result;
}

bool checkRange(StringRef name, ArrayRef<int64_t> values, int64_t least,
                Reject reject) {
  for (int64_t value : values)
    if (value < least || value > INT32_MAX) {
      reject(name, " must be from ", least, " to ", INT32_MAX, ", but has ",
             value);
      return false;
    }
  return true;
}

bool checkList(StringRef name, ArrayRef<int64_t> values, size_t count,
               int64_t least, Reject reject) {
  if (values.size() == count)
    return checkRange(name, values, least, reject);
  reject(name, " must have ", count, " value(s), but has ", values.size());
  return false;
}

bool checkChoice(StringRef name, StringRef value, ArrayRef<StringRef> choices,
                 Reject reject) {
  if (llvm::is_contained(choices, value))
    return true;
  reject(name, " must be one of ", llvm::join(choices, ", "), ", but is \"",
         value, "\"");
  return false;
}

bool checkShape(ArrayRef<int64_t> shape, Reject reject) {
  if (llvm::any_of(shape, [](int64_t extent) { return extent < 0; }))
    reject("the shape ", show(shape), " has a negative extent");
  else if (product(shape) == kDynamic)
    reject("the shape ", show(shape), " has too many elements");
  else
    return true;
  return false;
}

bool checkScalar(StringRef name, Value tensor, Reject reject) {
  if (rankOf(tensor) == 0)
    return true;
  reject(name, " must be a scalar, but has the shape ", show(shapeOf(tensor)));
  return false;
}

bool checkOperand(StringRef name, Value tensor, const Shape &wanted,
                  Reject reject) {
  if (areCompatible(shapeOf(tensor), wanted))
    return true;
  reject("needs ", name, " of shape ", show(wanted), ", but has ",
         show(shapeOf(tensor)));
  return false;
}

FailureOr<int64_t> staticLength(StringRef name, Value vector, Reject reject) {
  constexpr int64_t mostAxes = 64;
  Shape shape = shapeOf(vector);
  if (shape.size() == 1 && shape[0] >= 0 && shape[0] <= mostAxes)
    return shape[0];
  return reject.fail(name, " must be a vector of a known length, at most ",
                     mostAxes, ", but has the shape ", show(shape));
}

bool checkBounds(ValueRange vectors, int64_t count, Reject reject) {
  return llvm::all_of(vectors, [&](Value vector) {
    FailureOr<int64_t> length = staticLength("each bound", vector, reject);
    if (succeeded(length) && *length > count)
      reject("a bound has ", *length, " entries for ", count, " axes");
    return succeeded(length) && *length <= count;
  });
}

bool checkSingle(StringRef name, Value tensor, Reject reject) {
  return shapeOf(tensor) == Shape{1} || checkScalar(name, tensor, reject);
}

bool checkBroadcast(ArrayRef<int64_t> from, ArrayRef<int64_t> to,
                    Reject reject) {
  auto fits = [](int64_t a, int64_t b) {
    return a == 1 || areCompatible(a, b);
  };
  if (from.size() <= to.size() &&
      std::equal(from.rbegin(), from.rend(), to.rbegin(), fits))
    return true;
  reject("needs ", show(from), " to broadcast to ", show(to));
  return false;
}

bool checkVectors(ValueRange operands, int64_t axis, Reject reject) {
  Shape data = shapeOf(operands.front());
  FailureOr<int64_t> normal = normalizeAxis(axis, data.size(), reject);
  if (failed(normal) || failed(checkSameElementType(operands, reject)))
    return false;
  Shape wanted = {data[*normal]};
  for (size_t i = 1; i < operands.size(); ++i)
    if (Shape found = shapeOf(operands[i]); !areCompatible(found, wanted)) {
      reject("operand #", i, " must have the shape ", show(wanted),
             ", but has ", show(found));
      return false;
    }
  return true;
}

} // namespace baton::relay
