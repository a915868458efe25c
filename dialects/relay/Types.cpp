#include "Types.h"

#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

#include "TypesDialect.cpp.inc"

#define GET_TYPEDEF_CLASSES
#include "Types.cpp.inc"

using namespace mlir;

namespace baton::relay {

Type substitute(Type type, ArrayRef<Type> params, ArrayRef<Type> arguments) {
  AttrTypeReplacer replacer;
  replacer.addReplacement(
      [&](VarType variable) -> std::optional<std::pair<Type, WalkResult>> {
        for (auto [parameter, argument] : llvm::zip(params, arguments))
          if (parameter == variable)
            return std::pair(argument, WalkResult::skip());
        return std::nullopt;
      });
  return replacer.replace(type);
}

FunctionType instantiate(ForallType generic, ArrayAttr arguments) {
  if (!arguments || arguments.size() != generic.getParams().size())
    return {};
  SmallVector<Type> types(arguments.getAsValueRange<TypeAttr>());
  return cast<FunctionType>(
      substitute(generic.getBody(), generic.getParams(), types));
}

void RelayTyDialect::initialize() {
  addTypes<
#define GET_TYPEDEF_LIST
#include "Types.cpp.inc"
      >();
}

} // namespace baton::relay
