# Kernels of Lanewise that stand in for ExecuTorch's quantize and dequantize, for its code
# generator. Merge this over its quantized YAML, and link lanewise::executorch.

- func: "quantized_decomposed::dequantize_per_channel.out(Tensor input, Tensor scales, Tensor? zero_points, int axis, int quant_min, int quant_max, ScalarType dtype, *, ScalarType? out_dtype=None, Tensor(a!) out) -> Tensor(a!)"
  kernels: [{arg_meta: null, kernel_name: "lanewise::dequantize_per_channel_out"}]

- func: "quantized_decomposed::dequantize_per_tensor.Tensor_out(Tensor input, Tensor scale, Tensor zero_point, int quant_min, int quant_max, ScalarType dtype, *, ScalarType? out_dtype=None, Tensor(a!) out) -> Tensor(a!)"
  kernels: [{arg_meta: null, kernel_name: "lanewise::dequantize_per_tensor_Tensor_out"}]

- func: "quantized_decomposed::dequantize_per_tensor.out(Tensor input, float scale, int zero_point, int quant_min, int quant_max, ScalarType dtype, *, ScalarType? out_dtype=None, Tensor(a!) out) -> Tensor(a!)"
  kernels: [{arg_meta: null, kernel_name: "lanewise::dequantize_per_tensor_out"}]

- func: "quantized_decomposed::dequantize_per_token.out(Tensor input, Tensor scales, Tensor zero_points, int quant_min, int quant_max, ScalarType dtype, ScalarType output_dtype, *, Tensor(a!) out) -> Tensor(a!)"
  kernels: [{arg_meta: null, kernel_name: "lanewise::dequantize_per_token_out"}]

- func: "quantized_decomposed::quantize_per_channel.out(Tensor input, Tensor scales, Tensor zero_points, int axis, int quant_min, int quant_max, ScalarType dtype, *, Tensor(a!) out) -> Tensor(a!)"
  kernels: [{arg_meta: null, kernel_name: "lanewise::quantize_per_channel_out"}]

- func: "quantized_decomposed::quantize_per_tensor.Tensor_out(Tensor input, Tensor scale, Tensor zero_point, int quant_min, int quant_max, ScalarType dtype, *, Tensor(a!) out) -> Tensor(a!)"
  kernels: [{arg_meta: null, kernel_name: "lanewise::quantize_per_tensor_Tensor_out"}]

- func: "quantized_decomposed::quantize_per_tensor.out(Tensor input, float scale, int zero_point, int quant_min, int quant_max, ScalarType dtype, *, Tensor(a!) out) -> Tensor(a!)"
  kernels: [{arg_meta: null, kernel_name: "lanewise::quantize_per_tensor_out"}]

- func: "quantized_decomposed::quantize_per_token.out(Tensor input, Tensor scales, Tensor zero_points, int quant_min, int quant_max, ScalarType dtype, *, Tensor(a!) out) -> Tensor(a!)"
  kernels: [{arg_meta: null, kernel_name: "lanewise::quantize_per_token_out"}]
