// mlir-opt copies the pass registry into its flags' parsers before it loads any
// plugin, and MLIR 19 has no interface for adding to them later. LLVM does hand
// out the flags by name, but their value type is private to MLIR's
// PassRegistry.cpp. This file declares a type of the same layout.

#include "PassFlags.h"

#include "llvm/Config/llvm-config.h"
#include "llvm/Support/CommandLine.h"

using namespace mlir;
namespace cl = llvm::cl;

static_assert(LLVM_VERSION_MAJOR == 19,
              "compare PassArgument with this MLIR's PassArgData");

namespace {
struct PassArgument {
  const PassRegistryEntry *entry = nullptr;
  StringRef options;
};
} // namespace

/// By default, a parser stores no value of a class type.
template <>
struct cl::OptionValue<PassArgument> final
    : OptionValueBase<PassArgument, /*isClass=*/true> {
  OptionValue() = default;
  OptionValue(const PassArgument &argument) : argument(argument) {}
  const PassArgument &getValue() const { return argument; }

  PassArgument argument;
};

static void addChoice(cl::Option *flag, const PassRegistryEntry &entry) {
  if (!flag)
    return;
  static_cast<cl::list<PassArgument> *>(flag)->getParser().addLiteralOption(
      entry.getPassArgument(), PassArgument{&entry, {}},
      entry.getPassDescription());
}

void baton::addPassFlags(const PassRegistryEntry &entry) {
  llvm::StringMap<cl::Option *> &flags = cl::getRegisteredOptions();
  // All passes are one list, which keeps their order. Any of them leads to it.
  // LLVM aborts on a second flag of one name, so such a pass gets none.
  if (!flags.contains(entry.getPassArgument()))
    addChoice(flags.lookup("canonicalize"), entry);
  addChoice(flags.lookup("mlir-print-ir-before"), entry);
  addChoice(flags.lookup("mlir-print-ir-after"), entry);
}
