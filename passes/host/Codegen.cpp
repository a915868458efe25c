// From generated functions to object code, without starting a process per
// kernel.

#include "Native.h"

#include "mlir/Bytecode/BytecodeWriter.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Pass/PassRegistry.h"
#include "mlir/Target/LLVMIR/Dialect/All.h"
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
/// Their bodies are copied, or else taken.
static OwningOpRef<ModuleOp> extract(const SymbolTable &symbols,
                                     ArrayRef<std::string> names,
                                     bool takesBodies = false) {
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
    auto uses = SymbolTable::getSymbolUses(function);
    Operation *copy =
        takesBodies ? function->cloneWithoutRegions() : function->clone();
    if (takesBodies)
      copy->getRegion(0).takeBody(function->getRegion(0));
    part->push_back(copy);
    for (const SymbolTable::SymbolUse &use : *uses)
      wanted.insert(symbols.lookup(use.getSymbolRef().getRootReference()));
  }
  return part;
}

static std::string toLLVMText(ModuleOp module) {
  llvm::LLVMContext context;
  std::unique_ptr<llvm::Module> translated =
      translateModuleToLLVMIR(module, context);
  if (!translated)
    throw std::runtime_error("cannot translate to LLVM IR");
  std::string text;
  llvm::raw_string_ostream(text) << *translated;
  return text;
}

/// LLVM IR for each group of the module's functions.
static std::vector<std::string>
translate(MlirOperation module, std::vector<std::vector<std::string>> groups) {
  SymbolTable symbols(unwrap(module));
  std::vector<std::string> texts;
  for (const std::vector<std::string> &names : groups)
    texts.push_back(toLLVMText(*extract(symbols, names)));
  return texts;
}

/// The functions of `module` that have a body, and `value` as their attribute
/// `name`.
static std::vector<MlirOperation>
findMarked(MlirOperation module, const std::string &name, MlirAttribute value) {
  std::vector<MlirOperation> found;
  for (Operation &op : unwrap(module)->getRegion(0).front())
    if (op.getDiscardableAttr(name) == unwrap(value) &&
        op.getNumRegions() == 1 && !op.getRegion(0).empty())
      found.push_back(wrap(&op));
  return found;
}

/// Bytecode without locations for a module of these functions. Where they were,
/// only their declarations stay.
static py::bytes detach(std::vector<MlirOperation> functions) {
  std::vector<std::string> names;
  for (MlirOperation function : functions)
    names.push_back(SymbolTable::getSymbolName(unwrap(function)).str());
  SymbolTable symbols(unwrap(functions.at(0))->getParentOp());
  OwningOpRef<ModuleOp> part = extract(symbols, names, /*takesBodies=*/true);
  Location unknown = UnknownLoc::get(part->getContext());
  baton::replaceLocations(*part, [&](Location) { return unknown; });
  std::string bytecode;
  llvm::raw_string_ostream stream(bytecode);
  if (failed(writeBytecodeToFile(*part, stream)))
    throw std::runtime_error("cannot write a kernel as bytecode");
  return bytecode;
}

/// LLVM IR for what `detach` gave, after the passes of `pipeline`. It has a
/// context of its own, so it may run on many threads at once.
static std::string lower(const std::string &bytecode,
                         const std::string &pipeline,
                         MlirDialectRegistry dialects) {
  py::gil_scoped_release release;
  DialectRegistry registry;
  unwrap(dialects)->appendTo(registry);
  registerAllToLLVMIRTranslations(registry);
  MLIRContext context(registry, MLIRContext::Threading::DISABLED);
  std::string problems;
  llvm::raw_string_ostream errors(problems);
  ScopedDiagnosticHandler handler(&context, [&](Diagnostic &diagnostic) {
    errors << diagnostic << "\n";
    return success();
  });
  OwningOpRef<ModuleOp> module =
      parseSourceString<ModuleOp>(bytecode, &context);
  PassManager manager(&context);
  manager.enableVerifier(false);
  if (!module || failed(parsePassPipeline(pipeline, manager, errors)) ||
      failed(manager.run(*module)))
    throw std::runtime_error(problems);
  return toLLVMText(*module);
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
  // A CPU's need only tidying, but a GPU's need the target's own passes too.
  const char *tidying =
      "function(sroa,early-cse<memssa>,simplifycfg,"
      "instcombine<no-verify-fixpoint>,reassociate,loop-mssa(loop-rotate,licm),"
      "early-cse<memssa>,simplifycfg)";
  bool isGpu = StringRef(LLVMGetTarget(module)).starts_with("nvptx");
  const char *pipeline = isGpu ? "default<O2>" : tidying;
  if (auto error = LLVMRunPasses(module, pipeline, machine, options))
    throw std::runtime_error(LLVMGetErrorMessage(error));
}

/// A plan is one list of calls, and the register allocator's time grows with
/// the square of a block's length. Only without optimisation do blocks stay
/// apart.
static void splitLongBlocks(llvm::Function &function) {
  constexpr size_t mostInstructions = 512;
  SmallVector<llvm::Instruction *> starts;
  for (llvm::BasicBlock &block : function) {
    auto body = llvm::make_range(block.getFirstNonPHIIt(), block.end());
    for (auto [position, instruction] : llvm::enumerate(body))
      if (position && position % mostInstructions == 0)
        starts.push_back(&instruction);
  }
  // From the end, so that each instruction moves once.
  for (llvm::Instruction *start : llvm::reverse(starts))
    start->getParent()->splitBasicBlock(start);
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
  for (llvm::Function &function : *llvm::unwrap(module))
    if (function.hasOptNone())
      splitLongBlocks(function);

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
  module.def("find_marked", findMarked);
  module.def("detach", detach);
  module.def("lower", lower);
  module.def("generate_code", generateWithoutGil);
}
