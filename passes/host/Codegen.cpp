// From the LLVM dialect to object code, without starting a process per kernel.

#include "Native.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm-c/Core.h"
#include "llvm-c/IRReader.h"
#include "llvm-c/Target.h"
#include "llvm-c/TargetMachine.h"
#include "llvm-c/Transforms/PassBuilder.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/IR/Module.h"

namespace py = pybind11;
using namespace mlir;
using llvm::make_scope_exit;

/// A module of these functions, with declarations of what else they mention.
static OwningOpRef<ModuleOp> extract(const SymbolTable &symbols,
                                     ArrayRef<std::string> names) {
  SetVector<Operation *> wanted;
  for (const std::string &name : names)
    wanted.insert(symbols.lookup(name));
  OwningOpRef<ModuleOp> part = ModuleOp::create(symbols.getOp()->getLoc());
  for (size_t i = 0; i < wanted.size(); ++i) {
    Operation *function = wanted[i];
    if (i >= names.size()) {
      part->push_back(function->cloneWithoutRegions());
      continue;
    }
    part->push_back(function->clone());
    auto uses = SymbolTable::getSymbolUses(function);
    for (const SymbolTable::SymbolUse &use : *uses)
      wanted.insert(symbols.lookup(use.getSymbolRef().getRootReference()));
  }
  return part;
}

/// LLVM IR for each group of the module's functions.
static std::vector<std::string>
translate(MlirOperation module, std::vector<std::vector<std::string>> groups) {
  SymbolTable symbols(unwrap(module));
  std::vector<std::string> texts;
  for (const std::vector<std::string> &names : groups) {
    llvm::LLVMContext context;
    std::unique_ptr<llvm::Module> translated =
        translateModuleToLLVMIR(*extract(symbols, names), context);
    if (!translated)
      throw std::runtime_error("cannot translate to LLVM IR");
    llvm::raw_string_ostream stream(texts.emplace_back());
    translated->print(stream, nullptr);
  }
  return texts;
}

static void check(LLVMBool failed, char *&message) {
  if (failed)
    throw std::runtime_error(message);
}

static void optimize(LLVMModuleRef module, LLVMTargetMachineRef machine) {
  // Kernels arrive vectorised and unrolled. More of either only costs time.
  LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
  auto dispose =
      make_scope_exit([&] { LLVMDisposePassBuilderOptions(options); });
  LLVMPassBuilderOptionsSetLoopUnrolling(options, false);
  LLVMPassBuilderOptionsSetLoopInterleaving(options, false);
  LLVMPassBuilderOptionsSetLoopVectorization(options, false);
  LLVMPassBuilderOptionsSetSLPVectorization(options, false);
  if (auto error = LLVMRunPasses(module, "default<O2>", machine, options))
    throw std::runtime_error(LLVMGetErrorMessage(error));
}

/// Object code, or assembly, for LLVM IR. It may run on many threads at once.
/// `cpu` and `features` decide which instructions are legal, and `tuneCpu`, if
/// it is not empty, which are fast.
static std::string generate(const std::string &text, const std::string &triple,
                            const std::string &cpu, const std::string &features,
                            const std::string &tuneCpu, bool assembly) {
  char *message = nullptr;
  LLVMTargetRef target;
  check(LLVMGetTargetFromTriple(triple.c_str(), &target, &message), message);
  LLVMTargetMachineRef machine = LLVMCreateTargetMachine(
      target, triple.c_str(), cpu.c_str(), features.c_str(),
      LLVMCodeGenLevelDefault, LLVMRelocPIC, LLVMCodeModelDefault);
  LLVMTargetDataRef layout = LLVMCreateTargetDataLayout(machine);
  LLVMContextRef context = LLVMContextCreate();
  auto dispose = make_scope_exit([&] {
    LLVMContextDispose(context);
    LLVMDisposeTargetData(layout);
    LLVMDisposeTargetMachine(machine);
  });

  LLVMModuleRef module;
  LLVMMemoryBufferRef source = LLVMCreateMemoryBufferWithMemoryRange(
      text.c_str(), text.size(), "", /*RequiresNullTerminator=*/true);
  check(LLVMParseIRInContext(context, source, &module, &message), message);
  LLVMSetTarget(module, triple.c_str());
  LLVMSetModuleDataLayout(module, layout);
  if (!tuneCpu.empty())
    for (llvm::Function &function : *llvm::unwrap(module))
      if (!function.isDeclaration())
        function.addFnAttr("tune-cpu", tuneCpu);
  optimize(module, machine);

  LLVMMemoryBufferRef output;
  check(LLVMTargetMachineEmitToMemoryBuffer(
            machine, module, assembly ? LLVMAssemblyFile : LLVMObjectFile,
            &message, &output),
        message);
  std::string code(LLVMGetBufferStart(output), LLVMGetBufferSize(output));
  LLVMDisposeMemoryBuffer(output);
  return code;
}

static py::bytes generateWithoutGil(std::string text, std::string triple,
                                    std::string cpu, std::string features,
                                    std::string tuneCpu, bool assembly) {
  [[maybe_unused]] static bool registered =
      (LLVMInitializeAllTargetInfos(), LLVMInitializeAllTargets(),
       LLVMInitializeAllTargetMCs(), LLVMInitializeAllAsmPrinters(),
       LLVMInitializeAllAsmParsers(), true);
  std::string code;
  {
    py::gil_scoped_release release;
    code = generate(text, triple, cpu, features, tuneCpu, assembly);
  }
  return code;
}

void baton::defineCodegen(py::module_ &module) {
  module.attr("llvm_version") = LLVM_VERSION_STRING;
  module.def("translate", translate);
  module.def("generate_code", generateWithoutGil);
}
