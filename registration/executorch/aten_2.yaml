# Kernels of Lanewise that stand in for ExecuTorch's own, for its code generator. Merge this over
# the portable or optimized YAML, and link lanewise::executorch.
# Generated from the op table by scripts/generate.py. Do not edit.

- {op: abs.out, kernels: [{arg_meta: null, kernel_name: "lanewise::abs_out"}]}
- {op: bitwise_not.out, kernels: [{arg_meta: null, kernel_name: "lanewise::bitwise_not_out"}]}
- {op: ceil.out, kernels: [{arg_meta: null, kernel_name: "lanewise::ceil_out"}]}
- {op: clamp_max.Tensor_out, kernels: [{arg_meta: null, kernel_name: "lanewise::clamp_max_Tensor_out"}]}
- {op: clamp_max.out, kernels: [{arg_meta: null, kernel_name: "lanewise::clamp_max_out"}]}
- {op: clamp_min.Tensor_out, kernels: [{arg_meta: null, kernel_name: "lanewise::clamp_min_Tensor_out"}]}
- {op: clamp_min.out, kernels: [{arg_meta: null, kernel_name: "lanewise::clamp_min_out"}]}
- {op: cos.out, kernels: [{arg_meta: null, kernel_name: "lanewise::cos_out"}]}
- {op: erf.out, kernels: [{arg_meta: null, kernel_name: "lanewise::erf_out"}]}
- {op: exp.out, kernels: [{arg_meta: null, kernel_name: "lanewise::exp_out"}]}
- {op: expm1.out, kernels: [{arg_meta: null, kernel_name: "lanewise::expm1_out"}]}
- {op: floor.out, kernels: [{arg_meta: null, kernel_name: "lanewise::floor_out"}]}
- {op: gelu.out, kernels: [{arg_meta: null, kernel_name: "lanewise::gelu_out"}]}
- {op: isinf.out, kernels: [{arg_meta: null, kernel_name: "lanewise::isinf_out"}]}
- {op: isnan.out, kernels: [{arg_meta: null, kernel_name: "lanewise::isnan_out"}]}
- {op: log.out, kernels: [{arg_meta: null, kernel_name: "lanewise::log_out"}]}
- {op: log1p.out, kernels: [{arg_meta: null, kernel_name: "lanewise::log1p_out"}]}
- {op: logical_not.out, kernels: [{arg_meta: null, kernel_name: "lanewise::logical_not_out"}]}
- {op: neg.out, kernels: [{arg_meta: null, kernel_name: "lanewise::neg_out"}]}
- {op: reciprocal.out, kernels: [{arg_meta: null, kernel_name: "lanewise::reciprocal_out"}]}
- {op: relu.out, kernels: [{arg_meta: null, kernel_name: "lanewise::relu_out"}]}
- {op: round.out, kernels: [{arg_meta: null, kernel_name: "lanewise::round_out"}]}
- {op: rsqrt.out, kernels: [{arg_meta: null, kernel_name: "lanewise::rsqrt_out"}]}
- {op: sigmoid.out, kernels: [{arg_meta: null, kernel_name: "lanewise::sigmoid_out"}]}
- {op: sign.out, kernels: [{arg_meta: null, kernel_name: "lanewise::sign_out"}]}
- {op: silu.out, kernels: [{arg_meta: null, kernel_name: "lanewise::silu_out"}]}
- {op: sin.out, kernels: [{arg_meta: null, kernel_name: "lanewise::sin_out"}]}
- {op: sqrt.out, kernels: [{arg_meta: null, kernel_name: "lanewise::sqrt_out"}]}
- {op: square.out, kernels: [{arg_meta: null, kernel_name: "lanewise::square_out"}]}
- {op: tanh.out, kernels: [{arg_meta: null, kernel_name: "lanewise::tanh_out"}]}
- {op: trunc.out, kernels: [{arg_meta: null, kernel_name: "lanewise::trunc_out"}]}
