// The library's entry points: one for Python, and two for mlir-opt, in which it
// starts a Python of its own.

#include "../../dialects/baton/Baton.h"
#include "Native.h"
#include "ShapeRules.h"
#include "Types.h"

#include "mlir/Tools/Plugins/DialectPlugin.h"
#include "mlir/Tools/Plugins/PassPlugin.h"
#include "pybind11/embed.h"
#include "llvm/Support/CommandLine.h"

#include <dlfcn.h>
#include <filesystem>

namespace fs = std::filesystem;
namespace py = pybind11;
using namespace mlir;

static bool startedPython = false;

static fs::path libraryPath() {
  Dl_info library;
  dladdr(reinterpret_cast<void *>(&libraryPath), &library);
  return fs::canonical(library.dli_fname);
}

/// The interpreter of the venv or conda environment that holds this library.
static fs::path findPython() {
  fs::path folder = libraryPath();
  while (folder.has_relative_path()) {
    folder = folder.parent_path();
    if (fs::exists(folder / "pyvenv.cfg") || fs::exists(folder / "conda-meta"))
      return folder / "bin" / "python";
  }
  throw std::runtime_error("the plugin is not inside a Python environment");
}

static void startPython() {
  // As `python` does: otherwise the C locale makes paths ASCII-only.
  PyPreConfig preConfig;
  PyPreConfig_InitPythonConfig(&preConfig);
  Py_PreInitialize(&preConfig);

  PyConfig config;
  PyConfig_InitPythonConfig(&config);
  config.install_signal_handlers = 0;
  config.parse_argv = 0;
  config.buffered_stdio = 0; // This interpreter never exits, so never flushes.
  config.configure_c_stdio = 0;
  PyConfig_SetBytesString(&config, &config.executable, findPython().c_str());
  py::initialize_interpreter(&config, /*argc=*/0, /*argv=*/nullptr,
                             /*add_program_dir_to_path=*/false);
  startedPython = true;
  PyEval_SaveThread();
}

static void registerDialects(DialectRegistry *registry) {
  registry->insert<baton::relay::RelayDialect, baton::relay::RelayTyDialect,
                   baton::BatonDialect>();
}

static void registerWithDriver(DialectRegistry *registry) {
  registerDialects(registry);
  try {
    if (!Py_IsInitialized())
      startPython();
    py::gil_scoped_acquire gil;
    py::module_::import("baton.passes");
  } catch (const std::exception &error) {
    llvm::errs() << "error: cannot load Baton's passes: " << error.what()
                 << "\n";
    std::_Exit(1);
  }
}

extern "C" DialectPluginLibraryInfo mlirGetDialectPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "baton", LLVM_VERSION_STRING,
          registerWithDriver};
}

/// The passes need the dialects, but a pass plugin is not shown their registry.
/// So this has the driver load the library as a dialect plugin too.
static void loadAsDialectPlugin() {
  StringRef flag = "load-dialect-plugin";
  if (llvm::cl::Option *option = llvm::cl::getRegisteredOptions().lookup(flag))
    option->addOccurrence(/*pos=*/0, flag, libraryPath().string());
}

extern "C" PassPluginLibraryInfo mlirGetPassPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "baton", LLVM_VERSION_STRING,
          loadAsDialectPlugin};
}

/// The names in a location, outermost first.
static std::vector<std::string> locationNames(MlirLocation location) {
  std::vector<std::string> names;
  unwrap(location)->walk([&](Location part) {
    if (auto named = dyn_cast<NameLoc>(part))
      names.push_back(named.getName().str());
    return WalkResult::advance();
  });
  return names;
}

/// "file:line:column" for the first such part of a location, or "".
static std::string filePosition(MlirLocation location) {
  auto place = unwrap(location)->findInstanceOf<FileLineColLoc>();
  if (!place)
    return "";
  std::string line = std::to_string(place.getLine());
  std::string column = std::to_string(place.getColumn());
  // The bindings call parsed text "-".
  if (place.getFilename() == "-")
    return "line " + line + ", column " + column;
  return place.getFilename().str() + ":" + line + ":" + column;
}

/// Gives a new op its result type, or says why it has none.
static std::optional<std::string> inferResult(MlirOperation op) {
  std::string reason;
  ScopedDiagnosticHandler handler(
      unwrap(op)->getContext(), [&](Diagnostic &diagnostic) {
        reason = reason.empty() ? diagnostic.str() : reason;
        return success();
      });
  if (succeeded(baton::relay::completeResult(unwrap(op))))
    return std::nullopt;
  return reason;
}

PYBIND11_MODULE(_native, module) {
  module.attr("embedded") = startedPython;
  module.def("register_dialect", [](MlirDialectRegistry registry) {
    registerDialects(unwrap(registry));
  });
  module.def("location_names", locationNames);
  module.def("file_position", filePosition);
  module.def("infer_result", inferResult);
  baton::defineCodegen(module);
  baton::defineEditing(module);
  baton::defineReading(module);
  baton::defineHashing(module);
  baton::definePassRegistry(module);
  baton::defineResources(module);
  baton::defineProcessors(module);
}
