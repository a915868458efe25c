"""Schemas of the ops that ONNX Runtime adds to ONNX, which its optimiser writes into models."""

from onnx import helper
from onnx.defs import OpSchema

_MICROSOFT = "com.microsoft"
_INT, _INTS, _FLOAT = OpSchema.AttrType.INT, OpSchema.AttrType.INTS, OpSchema.AttrType.FLOAT
_REQUIRED = ("num_heads", "kv_num_heads", "K", "N", "block_size")
_ROW_NORM = {"axis": -1, "epsilon": 1e-5, "stash_type": 1}
_HEADS = {"num_heads": _INT, "scale": 0.0, "mask_filter_value": -10000.0, "unidirectional": 0}


def _parameter(name: str) -> OpSchema.FormalParameter:
    options = OpSchema.FormalParameterOption
    option = options.Optional if name.endswith("?") else options.Single
    return OpSchema.FormalParameter(name.rstrip("?"), "tensor(float)", param_option=option)


def _attribute(name: str, default: object) -> OpSchema.Attribute:
    if isinstance(default, OpSchema.AttrType):
        return OpSchema.Attribute(name, default, required=name in _REQUIRED)
    return OpSchema.Attribute(name, helper.make_attribute(name, default))


def _schema(op: str, inputs: str, outputs: str = "Y", /, **defaults: object) -> OpSchema:
    """An optional input or output ends in `?`. An attribute with no default has its type."""
    domain, _, name = op.rpartition(".")
    return OpSchema(
        name,
        domain,
        since_version=1,
        inputs=list(map(_parameter, inputs.split())),
        outputs=list(map(_parameter, outputs.split())),
        attributes=[_attribute(*each) for each in defaults.items()],
    )


_SCHEMAS = (
    # It had these two in the default domain before ONNX had norms of its own.
    _schema("LayerNormalization", "X Scale B?", "Y Mean? InvStdDev?", **_ROW_NORM),
    _schema("SimplifiedLayerNormalization", "X scale", "Y inv_std_var?", **_ROW_NORM),
    _schema(f"{_MICROSOFT}.Gelu", "X"),
    _schema(f"{_MICROSOFT}.BiasGelu", "A B"),
    _schema(f"{_MICROSOFT}.FastGelu", "X bias?"),
    _schema(f"{_MICROSOFT}.QuickGelu", "X", alpha=1.702),
    _schema(
        f"{_MICROSOFT}.FusedMatMul",
        "A B",
        alpha=1.0,
        transA=0,
        transB=0,
        transBatchA=0,
        transBatchB=0,
    ),
    _schema(
        f"{_MICROSOFT}.SkipLayerNormalization",
        "input skip gamma beta? bias?",
        "output mean? inv_std_var? sum?",
        epsilon=1e-12,
    ),
    _schema(
        f"{_MICROSOFT}.SkipSimplifiedLayerNormalization",
        "input skip gamma bias?",
        "output mean? inv_std_var? sum?",
        epsilon=1e-12,
    ),
    _schema(
        f"{_MICROSOFT}.EmbedLayerNormalization",
        "input_ids segment_ids? words positions segments? gamma beta mask? position_ids?",
        "output mask_index? embedding_sum?",
        epsilon=1e-12,
        mask_index_type=_INT,
    ),
    _schema(
        f"{_MICROSOFT}.Attention",
        "input weights bias? mask_index? past? attention_bias? past_sequence_length?",
        "output present?",
        qkv_hidden_sizes=_INTS,
        do_rotary=0,
        rotary_embedding_dim=_INT,
        past_present_share_buffer=0,
        **_HEADS,
    ),
    _schema(
        f"{_MICROSOFT}.MultiHeadAttention",
        "query key? value? bias? key_padding_mask? attention_bias? past_key? past_value?"
        " past_sequence_length? cache_indirection?",
        "output present_key? present_value? qk?",
        **_HEADS,
    ),
    _schema(
        f"{_MICROSOFT}.GroupQueryAttention",
        "query key? value? past_key? past_value? seqlens_k total_sequence_length cos_cache?"
        " sin_cache? position_ids? attention_bias? head_sink? k_scale? v_scale? q_norm_weight?"
        " k_norm_weight? query_seqlens?",
        "output present_key? present_value? output_qk?",
        num_heads=_INT,
        kv_num_heads=_INT,
        scale=0.0,
        softcap=0.0,
        smooth_softmax=-1,
        causal=1,
        local_window_size=-1,
        sliding_window_cache=0,
        do_rotary=0,
        rotary_interleaved=0,
        qk_norm_epsilon=1e-6,
        q_norm_epsilon=_FLOAT,
        k_norm_epsilon=_FLOAT,
        qk_output=0,
        k_quant_type="NONE",
        v_quant_type="NONE",
        kv_cache_bit_width=_INT,
    ),
    _schema(
        f"{_MICROSOFT}.RotaryEmbedding",
        "input position_ids cos_cache sin_cache",
        num_heads=0,
        rotary_embedding_dim=0,
        interleaved=0,
        is_packed_batching=0,
        scale=1.0,
    ),
    _schema(
        f"{_MICROSOFT}.MatMulNBits",
        "A B scales zero_points? g_idx? bias?",
        K=_INT,
        N=_INT,
        block_size=_INT,
        bits=4,
        accuracy_level=0,
        weight_prepacked=0,
    ),
    _schema(
        f"{_MICROSOFT}.GatherBlockQuantized",
        "data indices scales zero_points?",
        bits=4,
        block_size=128,
        gather_axis=0,
        quantize_axis=1,
    ),
)

EXTENSIONS = {(schema.domain, schema.name): schema for schema in _SCHEMAS}
