"""TVM's and ONNX Runtime's names that appear in Baton's own packages.

`HOMES` lists them by the package that shows them, and then by the module that defines them.
`baton.support.discovery.lazy_names` imports each on its first use.
"""

import sys

from baton.missing.hooks import Finder

HOMES = {
    "baton": {
        "baton.expr.json_format": "load_json save_json",
        "baton.expr.module": "IRModule",
        "baton.global_functions": "get_global_func register_func",
        "baton.nd": "context cpu cuda device gpu",
        "baton.runtime.object_generic": "const convert",
        "baton.te.building": "build",
    },
    "baton.expr.foreign": {"baton.relax.from_dialect": "from_relax_marks"},
    "baton.ir": {
        "baton.expr.equality": "assert_structural_equal structural_equal structural_hash",
        "baton.expr.json_format": "load_json save_json",
        "baton.expr.module": "IRModule",
        "baton.expr.nodes": "Constructor GlobalVar Op",
        "baton.expr.operators": "register_op_attr",
        "baton.expr.types": (
            "FuncType GlobalTypeVar IncompleteType RefType RelayRefType TensorType TupleType Type "
            "TypeCall TypeConstraint TypeKind TypeRelation TypeVar"
        ),
        "baton.expr.values": "Array Attrs DictAttrs SourceName Span make_node",
        "baton.global_functions": "EnvFunc",
        "baton.relay.adt": "TypeData",
        "baton.relay.expr": "RelayExpr",
    },
    "baton.ir.module": {"baton.expr.module": "IRModule"},
    "baton.runtime": {
        "baton": "__version__",
        "baton.nd": "Device NDArray ShapeTuple cpu cuda device",
        "baton.runtime.inference": "InferenceSession NodeArg set_seed",
        "baton.runtime.inference_binding": "IOBinding",
        "baton.runtime.inference_options": (
            "ExecutionMode ExecutionOrder GraphOptimizationLevel RunOptions SessionOptions "
            "disable_telemetry_events get_all_providers get_available_providers get_device "
            "set_default_logger_severity set_default_logger_verbosity"
        ),
        "baton.runtime.inference_replacing": "replace_onnxruntime",
        "baton.runtime.inference_values": "OrtValue",
        "baton.runtime.metadata": "ModelMetadata",
        "baton.runtime.module": "Module load_module load_param_dict save_param_dict",
        "baton.runtime.object_generic": "String const convert",
    },
    "baton.runtime.container": {"baton.nd": "ShapeTuple", "baton.runtime.object_generic": "String"},
    "baton.runtime.ndarray": {"baton.nd": "array context cpu cuda device empty gpu"},
    "baton.tools.check": {"baton.tools.check.instrument": "MismatchError PassCheckInstrument"},
}

OTHER_PATHS = {
    "baton": "_ffi _ffi.base _ffi.registry",
    "baton.contrib.c_source": "runtime._ffi_api",
    "baton.contrib.utils": "contrib.util",
    "baton.ir": (
        "ir.adt ir.attrs ir.base ir.container ir.expr ir.op ir.tensor_type ir.type "
        "ir.type_relation relay.base"
    ),
    "baton.nd": "ndarray",
    "baton.relay.analysis": (
        "relay.analysis.analysis relay.analysis.call_graph relay.analysis.feature relay.feature"
    ),
    "baton.relay.frontend": "relay.frontend.onnx",
    "baton.relay.testing": "relay.testing.config",
    "baton.relay.transform": "relay.transform.transform",
    "baton.runtime": "relay.param_dict runtime.params",
    "baton.target": "target.target",
    "baton.testing": "testing.utils",
    "baton.tir": "tir.expr",
    "baton.topi.utils": "topi.util",
}
"""By module, the paths under `baton` at which TVM also has its names."""

# The modules that stand for TVM's, in which a missing name is explained.
_SHARED_WITH_THE_CORE = {"baton", *HOMES} - {"baton.expr.foreign", "baton.tools.check"}
_WITH_THEIR_SUBMODULES = tuple(
    f"baton.{name}."
    for name in (
        *("autotvm", "contrib", "error", "instrument", "nd", "parser", "relax", "relay", "script"),
        *("target", "te", "testing", "tir", "topi", "transform", "ir.instrument", "ir.transform"),
        *("runtime.container", "runtime.module", "runtime.object_generic", "runtime.vm"),
    )
)


def install() -> None:
    """Serve `OTHER_PATHS`, and explain the names that are missing. `import baton` calls this."""
    paths = {f"baton.{path}": home for home, each in OTHER_PATHS.items() for path in each.split()}

    def is_covered(module: str) -> bool:
        is_listed = module in _SHARED_WITH_THE_CORE or module in paths
        return is_listed or f"{module}.".startswith(_WITH_THEIR_SUBMODULES)

    finder = Finder(is_covered, paths)
    sys.meta_path.insert(0, finder)
    finder.cover(sys.modules["baton"])
