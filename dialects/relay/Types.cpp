#include "Types.h"

#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

#include "TypesDialect.cpp.inc"

#define GET_TYPEDEF_CLASSES
#include "Types.cpp.inc"

using namespace mlir;

namespace baton::relay {

FunctionType instantiate(ForallType generic, ArrayAttr arguments) {
  if (!arguments || arguments.size() != generic.getParams().size())
    return {};
  AttrTypeReplacer replacer;
  replacer.addReplacement(
      [&](VarType variable) -> std::optional<std::pair<Type, WalkResult>> {
        for (auto [parameter, argument] : llvm::zip(
                 generic.getParams(), arguments.getAsValueRange<TypeAttr>()))
          if (parameter == variable)
            return std::pair(argument, WalkResult::skip());
        return std::nullopt;
      });
  return cast<FunctionType>(replacer.replace(generic.getBody()));
}

void RelayTyDialect::initialize() {
  addTypes<
#define GET_TYPEDEF_LIST
#include "Types.cpp.inc"
      >();
}

} // namespace baton::relay
