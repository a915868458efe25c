// Puts passes and pipelines that are written in Python into MLIR's registry.

#include "Native.h"
#include "PassFlags.h"
#include "Statistics.h"

#include "mlir/IR/BuiltinDialect.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Pass/PassRegistry.h"

#include <deque>

namespace py = pybind11;
using namespace mlir;

namespace {

/// Option values by name, as text. Python gives them their types.
using OptionValues = std::map<std::string, std::string>;
using ErrorHandler = function_ref<LogicalResult(const Twine &)>;

/// What Python said of one pass or pipeline. Never freed, like the registry.
struct Definition {
  std::string name, summary;
  OptionValues defaults, optionHelp;
  baton::Statistics::Descriptions statistics;
  std::vector<std::string> dialects;
  py::object implementation;
};

/// Real MLIR options, so that MLIR parses, prints and copies them.
template <typename Option>
class Options {
public:
  template <typename Owner>
  Options(Owner &owner, const Definition &definition) {
    for (const auto &[name, value] : definition.defaults)
      options.emplace_back(owner, name, llvm::cl::init(value),
                           llvm::cl::desc(definition.optionHelp.at(name)),
                           llvm::cl::ValueOptional); // A bare flag is true.
  }

  OptionValues values() const {
    OptionValues result;
    for (const Option &option : options)
      result[option.ArgStr.str()] = option.getValue();
    return result;
  }

private:
  std::deque<Option> options;
};

/// Calls `body` with the GIL, and reports a Python exception to `onError`.
LogicalResult callPython(function_ref<LogicalResult()> body,
                         ErrorHandler onError) {
  py::gil_scoped_acquire gil;
  try {
    return body();
  } catch (const py::error_already_set &error) {
    return onError(py::str(error.value()).cast<std::string>() + "\n");
  }
}

class PythonPass : public OperationPass<> {
public:
  PythonPass(const Definition &definition, TypeID id)
      : OperationPass(id), definition(definition), options(*this, definition),
        statistics(definition.name, definition.statistics) {}

  StringRef getName() const final { return definition.name; }
  StringRef getArgument() const final { return definition.name; }
  StringRef getDescription() const final { return definition.summary; }

  std::unique_ptr<Pass> clonePass() const final {
    return std::make_unique<PythonPass>(definition, getTypeID());
  }

  LogicalResult initializeOptions(StringRef text, ErrorHandler onError) final {
    if (failed(Pass::initializeOptions(text, onError)))
      return failure();
    auto check = [&] {
      definition.implementation.attr("parse_options")(options.values());
      return success();
    };
    return callPython(check, onError);
  }

  void getDependentDialects(DialectRegistry &registry) const final {
    // An extension runs just before the pipeline does, which is the last moment
    // at which threads can be turned off. They would deadlock on the GIL.
    struct Prepare : DialectExtension<Prepare, BuiltinDialect> {
      Prepare(ArrayRef<std::string> dialects) : dialects(dialects) {}
      void apply(MLIRContext *context, BuiltinDialect *) const final {
        context->disableMultithreading();
        for (const std::string &name : dialects)
          context->getOrLoadDialect(name);
      }
      ArrayRef<std::string> dialects;
    };
    registry.addExtension(std::make_unique<Prepare>(definition.dialects));
  }

  void runOnOperation() final {
    auto run = [&] {
      py::object counts = definition.implementation.attr("run")(
          wrap(getOperation()), options.values());
      if (counts.is_none())
        return failure();
      statistics.add(counts.cast<baton::Statistics::Counts>());
      return success();
    };
    auto report = [&](const Twine &message) -> LogicalResult {
      return emitError(getOperation()->getLoc(), message);
    };
    OperationFingerPrint before(getOperation());
    if (failed(callPython(run, report)))
      return signalPassFailure();
    // This spares the verifier, and most passes find nothing to do in a model.
    if (OperationFingerPrint(getOperation()) == before)
      markAllAnalysesPreserved();
  }

private:
  const Definition &definition;
  Options<Option<std::string>> options;
  baton::Statistics statistics;
};

const Definition &define(py::object implementation) {
  auto name = implementation.attr("name").cast<std::string>();
  if (PassInfo::lookup(name) || PassPipelineInfo::lookup(name))
    throw py::value_error("a pass named " + name + " is already registered");
  return *new Definition{
      name,
      implementation.attr("summary").cast<std::string>(),
      implementation.attr("default_options").cast<OptionValues>(),
      implementation.attr("option_help").cast<OptionValues>(),
      implementation.attr("statistics").cast<baton::Statistics::Descriptions>(),
      implementation.attr("dialects").cast<std::vector<std::string>>(),
      implementation};
}

void registerPythonPass(py::object implementation) {
  static TypeIDAllocator ids;
  const Definition &definition = define(implementation);
  registerPass([&definition, id = ids.allocate()] {
    return std::make_unique<PythonPass>(definition, id);
  });
  baton::addPassFlags(*PassInfo::lookup(definition.name));
}

void registerPythonPipeline(py::object implementation) {
  using detail::PassOptions;
  const Definition &definition = define(implementation);
  auto build = [&definition](OpPassManager &manager, StringRef text,
                             ErrorHandler onError) {
    PassOptions parser;
    Options<PassOptions::Option<std::string>> options(parser, definition);
    std::string message;
    llvm::raw_string_ostream errors(message);
    if (failed(parser.parseFromString(text, errors)))
      return onError(message);
    auto expand = [&] {
      py::object passes =
          definition.implementation.attr("expand")(options.values());
      if (failed(
              parsePassPipeline(passes.cast<std::string>(), manager, errors)))
        return onError(message);
      return success();
    };
    return callPython(expand, onError);
  };
  auto showOptions =
      [&definition](function_ref<void(const PassOptions &)> show) {
        PassOptions parser;
        Options<PassOptions::Option<std::string>> options(parser, definition);
        show(parser);
      };
  registerPassPipeline(definition.name, definition.summary, build, showOptions);
  baton::addPassFlags(*PassPipelineInfo::lookup(definition.name));
}

/// The text of each pass in `pipeline`, which may name the module as its
/// anchor.
std::vector<std::string> splitPipeline(const std::string &pipeline) {
  StringRef text = StringRef(pipeline).trim();
  if (text.ends_with(")") && text.consume_front("builtin.module("))
    text = text.drop_back();
  OpPassManager manager("builtin.module");
  std::string message;
  llvm::raw_string_ostream errors(message);
  if (failed(parsePassPipeline(text, manager, errors)))
    throw py::value_error(message);
  std::vector<std::string> passes;
  for (Pass &pass : manager.getPasses()) {
    llvm::raw_string_ostream stream(passes.emplace_back());
    pass.printAsTextualPipeline(stream);
  }
  return passes;
}

} // namespace

void baton::definePassRegistry(py::module_ &module) {
  module.def("split_pipeline", splitPipeline);
  module.def("register_pass", registerPythonPass);
  module.def("register_pipeline", registerPythonPipeline);
}
