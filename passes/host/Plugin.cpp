// The plugin for mlir-opt. It loads Python's library and then `baton._native`,
// which has the dialects and the passes.
//
// The two are apart because a Python module must not link libpython: many
// interpreters hold Python statically, and some have no such library.

#include "mlir/Tools/Plugins/DialectPlugin.h"
#include "mlir/Tools/Plugins/PassPlugin.h"
#include "llvm/Support/CommandLine.h"

#include <dlfcn.h>
#include <filesystem>
#include <fstream>

namespace fs = std::filesystem;
using namespace mlir;

[[noreturn]] static void fail(const Twine &reason) {
  llvm::errs() << "error: cannot load Baton's passes: " << reason << "\n";
  std::_Exit(1);
}

static fs::path pluginPath() {
  Dl_info library;
  dladdr(reinterpret_cast<void *>(&pluginPath), &library);
  return fs::canonical(library.dli_fname);
}

/// The interpreter of the environment that holds this library.
static fs::path findPython() {
  for (fs::path folder = pluginPath(); folder.has_relative_path();) {
    folder = folder.parent_path();
    std::error_code unreadable;
    if (fs::exists(folder / "bin" / BATON_PYTHON, unreadable))
      return folder / "bin" / BATON_PYTHON;
  }
  fail("the plugin is not inside an environment of " BATON_PYTHON);
}

/// The prefix of the installation that `python` or its venv was made from.
static fs::path findBasePrefix(fs::path python) {
  std::ifstream venv(python.parent_path().parent_path() / "pyvenv.cfg");
  for (std::string line; std::getline(venv, line);) {
    auto [key, value] = StringRef(line).split('=');
    if (key.trim() == "home")
      python = value.trim().str() / python.filename();
  }
  return fs::weakly_canonical(python).parent_path().parent_path();
}

/// Later libraries, such as Python's extension modules, bind to this one.
static void *loadGlobally(const fs::path &library) {
  return dlopen(library.c_str(), RTLD_LAZY | RTLD_GLOBAL);
}

static void loadLibpython(const fs::path &python) {
  if (dlsym(RTLD_DEFAULT, "Py_IsInitialized"))
    return;
  const char *name = "lib" BATON_PYTHON ".so.1.0";
  fs::path base = findBasePrefix(python);
  // A distribution's Python has the library on the loader's own path.
  if (!loadGlobally(base / "lib" / name) && !loadGlobally(name))
    fail(Twine("mlir-opt needs the shared library of the Python in ") +
         base.string() + " (" + dlerror() +
         "); install the package lib" BATON_PYTHON
         ", or use a Python that was built with --enable-shared");
}

static void registerWithDriver(DialectRegistry *registry) {
  try {
    fs::path python = findPython();
    loadLibpython(python);
    void *native = loadGlobally(pluginPath().replace_filename("_native.so"));
    void *entry = native ? dlsym(native, "batonRegisterWithDriver") : nullptr;
    if (!entry)
      fail(dlerror());
    using Entry = void(DialectRegistry *, const char *);
    reinterpret_cast<Entry *>(entry)(registry, python.c_str());
  } catch (const std::exception &error) {
    fail(error.what());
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
    option->addOccurrence(/*pos=*/0, flag, pluginPath().string());
}

extern "C" PassPluginLibraryInfo mlirGetPassPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "baton", LLVM_VERSION_STRING,
          loadAsDialectPlugin};
}
