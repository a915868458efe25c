// What LLVM knows of this machine and of named processors.

#include "Native.h"

#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/TargetParser/Host.h"

using namespace llvm;

static std::unique_ptr<MCSubtargetInfo>
describe(const std::string &triple, StringRef cpu, StringRef attributes) {
  [[maybe_unused]] static bool registered =
      (InitializeAllTargetInfos(), InitializeAllTargetMCs(), true);
  std::string error;
  const Target *target = TargetRegistry::lookupTarget(triple, error);
  if (!target)
    throw pybind11::value_error(error);
  return std::unique_ptr<MCSubtargetInfo>(
      target->createMCSubtargetInfo(triple, cpu, attributes));
}

/// What is wrong with a processor's name or attributes, if anything.
static std::optional<std::string>
checkTarget(const std::string &triple, const std::string &cpu,
            const std::vector<std::string> &attributes) {
  std::unique_ptr<MCSubtargetInfo> info = describe(triple, "", "");
  if (!info->isCPUStringValid(cpu))
    return "LLVM knows no processor '" + cpu + "'";
  for (StringRef attribute : attributes) {
    auto isNamed = [&](const SubtargetFeatureKV &feature) {
      return attribute.drop_front() == feature.Key;
    };
    if (!SubtargetFeatures::hasFlag(attribute) ||
        none_of(info->getAllProcessorFeatures(), isNamed))
      return "'" + attribute.str() + "' is not + or - and a feature's name";
  }
  return std::nullopt;
}

static std::vector<std::string> targetFeatures(const std::string &triple,
                                               const std::string &cpu,
                                               const std::string &attributes) {
  std::vector<std::string> names;
  for (const SubtargetFeatureKV &feature :
       describe(triple, cpu, attributes)->getEnabledProcessorFeatures())
    names.push_back(feature.Key);
  return names;
}

void baton::defineProcessors(pybind11::module_ &module) {
  module.def("host_cpu", [] { return sys::getHostCPUName().str(); });
  module.def("check_target", checkTarget);
  module.def("target_features", targetFeatures);
}
