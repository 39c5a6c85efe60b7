"""Fast broadcast ops. Importing this package also registers them as `torch.ops.lanewise.*`."""

from importlib import import_module as _import_module
from importlib.metadata import version as _version

try:
    from lanewise import _imports
    from lanewise import export as export
    from lanewise import testing as testing
    from lanewise._cache import cache_info, configure_cache, empty_cache
    from lanewise._functions import *  # noqa: F403
    from lanewise._fusion.backend import register as _register_backend
    from lanewise._fusion.decorator import explain, fuse
    from lanewise._fusion.exported import optimize
    from lanewise._library import cmake_prefix_path
    from lanewise._policy import BroadcastWarning, broadcasting
    from lanewise._report import Report, compare, compare_as_tensor
    from lanewise._takeover import disable, enable, enabled, stats
    from lanewise._tolerance import Tolerance

    __version__ = _version("lanewise")
except Exception as _error:
    from lanewise._diff.startup import exit_if_diffing as _exit_if_diffing

    _exit_if_diffing(_error)
    raise

# fmt: off
__all__ = [
    "BroadcastWarning", "Report", "Tolerance", "broadcasting", "cache_info", "cmake_prefix_path",
    "compare", "compare_as_tensor", "configure_cache", "disable", "empty_cache", "enable",
    "enabled", "explain", "fuse", "optimize", "stats",
    # BEGIN GENERATED
    "abs", "abs_", "absdiff", "absdiff_", "add", "add_", "addcdiv", "addcdiv_", "addcmul",
    "addcmul_", "affine", "affine_", "allclose", "atan2", "atan2_", "bitwise_and", "bitwise_and_",
    "bitwise_left_shift", "bitwise_left_shift_", "bitwise_not", "bitwise_not_", "bitwise_or",
    "bitwise_or_", "bitwise_right_shift", "bitwise_right_shift_", "bitwise_xor", "bitwise_xor_",
    "ceil", "ceil_", "clamp", "clamp_", "clamp_max", "clamp_max_", "clamp_min", "clamp_min_",
    "copy", "copy_", "copysign", "copysign_", "cos", "cos_", "dequantize", "dist", "div", "div_",
    "eq", "eq_", "equal", "erf", "erf_", "exp", "exp_", "expm1", "expm1_", "floor", "floor_",
    "floor_divide", "floor_divide_", "fmax", "fmin", "fmod", "fmod_", "ge", "ge_", "gelu", "gelu_",
    "gt", "gt_", "hypot", "hypot_", "isclose", "isfinite", "isinf", "isnan", "le", "le_", "lerp",
    "lerp_", "log", "log1p", "log1p_", "log_", "logical_and", "logical_and_", "logical_not",
    "logical_not_", "logical_or", "logical_or_", "logical_xor", "logical_xor_", "lt", "lt_",
    "masked_fill", "masked_fill_", "masked_scatter", "masked_scatter_", "maximum", "minimum", "mul",
    "mul_", "ne", "ne_", "neg", "neg_", "pow", "pow_", "quantize", "reciprocal", "reciprocal_",
    "relu", "relu_", "remainder", "remainder_", "round", "round_", "rsqrt", "rsqrt_", "rsub",
    "sigmoid", "sigmoid_", "sign", "sign_", "silu", "silu_", "sin", "sin_", "sqrt", "sqrt_",
    "square", "square_", "sub", "sub_", "tanh", "tanh_", "trunc", "trunc_", "where",
    # END GENERATED
]
# fmt: on

_imports.when_imported("torch.distributed.tensor", lambda: _import_module("lanewise._sharding"))
_imports.when_imported("torch._dynamo", _register_backend)
