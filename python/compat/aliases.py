"""TVM's and ONNX Runtime's names that appear in Baton's own packages.

`HOMES` lists them by the package that shows them, and then by the module that defines them.
`baton.support.discovery.lazy_names` imports each on its first use.
"""

HOMES = {
    "baton": {
        "baton.expr.module": "IRModule",
        "baton.global_functions": "get_global_func register_func",
        "baton.nd": "context cpu cuda device gpu",
        "baton.te.building": "build",
    },
    "baton.ir": {
        "baton.expr.equality": "assert_structural_equal structural_equal structural_hash",
        "baton.expr.module": "IRModule",
        "baton.expr.nodes": "GlobalVar Op",
        "baton.expr.operators": "register_op_attr",
        "baton.expr.types": "FuncType IncompleteType TensorType TupleType Type TypeKind TypeVar",
        "baton.expr.values": "Array Attrs DictAttrs SourceName Span make_node",
    },
    "baton.runtime": {
        "baton": "__version__",
        "baton.nd": "Device NDArray cpu cuda device",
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
    },
    "baton.tools.check": {"baton.tools.check.instrument": "MismatchError PassCheckInstrument"},
}
