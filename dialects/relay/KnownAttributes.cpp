#include "KnownAttributes.h"

#include "llvm/ADT/StringExtras.h"

using namespace mlir;

LogicalResult baton::relay::verifyKnownAttributes(Operation *op,
                                                  ArrayRef<StringRef> marks) {
  SmallVector<StringRef> known(op->getName().getAttributeNames());
  llvm::append_range(known, marks);
  for (NamedAttribute attribute : op->getRawDictionaryAttrs()) {
    StringRef name = attribute.getName();
    if (name.contains('.') || llvm::is_contained(known, name))
      continue;
    InFlightDiagnostic error =
        op->emitOpError("has no attribute '")
        << name << "'; it takes "
        << (known.empty() ? "none" : llvm::join(known, ", "));
    error.attachNote() << "an attribute of your own needs a prefix, as in 'my."
                       << name << "'";
    return error;
  }
  return success();
}
