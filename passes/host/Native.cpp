// The entry points of `baton._native`: one for Python, and one for the plugin,
// which starts a Python inside mlir-opt.

#include "Native.h"
#include "../../dialects/baton/Baton.h"
#include "ShapeRules.h"
#include "Types.h"

#include "pybind11/embed.h"

namespace py = pybind11;
using namespace mlir;

static bool startedPython = false;

static void startPython(const char *executable) {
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
  PyConfig_SetBytesString(&config, &config.executable, executable);
  py::initialize_interpreter(&config, /*argc=*/0, /*argv=*/nullptr,
                             /*add_program_dir_to_path=*/false);
  // By default, loading the passes would search them for cycles many times.
  py::module_::import("gc").attr("set_threshold")(20000);
  startedPython = true;
  PyEval_SaveThread();
}

static void registerDialects(DialectRegistry *registry) {
  registry->insert<baton::relay::RelayDialect, baton::relay::RelayTyDialect,
                   baton::BatonDialect>();
}

/// Adds the dialects and the passes to mlir-opt. Plugin.cpp calls it, and
/// reports what it throws.
extern "C" void batonRegisterWithDriver(DialectRegistry *registry,
                                        const char *python) {
  registerDialects(registry);
  if (!Py_IsInitialized())
    startPython(python);
  py::gil_scoped_acquire gil;
  py::module_::import("baton.passes");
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
