# Kernels of Lanewise that stand in for ExecuTorch's own, for its code generator. Merge this over
# the portable or optimized YAML, and link lanewise::executorch.
# Generated from the op table by scripts/generate.py. Do not edit.

- {op: abs.out, kernels: [{arg_meta: null, kernel_name: "lanewise::abs_out"}]}
- {op: exp.out, kernels: [{arg_meta: null, kernel_name: "lanewise::exp_out"}]}
- {op: neg.out, kernels: [{arg_meta: null, kernel_name: "lanewise::neg_out"}]}
- {op: sqrt.out, kernels: [{arg_meta: null, kernel_name: "lanewise::sqrt_out"}]}
