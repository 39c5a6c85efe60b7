#include "registration/torch/tensors.h"

#include <ATen/EmptyTensor.h>
#include <torch/csrc/autograd/functions/utils.h>

#include <array>

#include "ops/promotion.h"

namespace lanewise::torch_adapter {
namespace {

// By DType.
constexpr std::array<at::ScalarType, detail::kDTypeCount> kScalarTypes = {
    at::kBool,          at::kByte,       at::kChar,   at::kUInt16,       at::kShort,
    at::kUInt32,        at::kInt,        at::kUInt64, at::kLong,         at::kHalf,
    at::kBFloat16,      at::kFloat,      at::kDouble, at::kComplexFloat, at::kComplexDouble,
    at::kFloat8_e4m3fn, at::kFloat8_e5m2};

// By ScalarType; -1 where the core has none.
constexpr auto kDTypeIndices = [] {
  std::array<int8_t, static_cast<size_t>(at::ScalarType::NumOptions)> indices{};
  indices.fill(-1);
  for (size_t i = 0; i < kScalarTypes.size(); ++i) {
    indices[static_cast<size_t>(kScalarTypes[i])] = static_cast<int8_t>(i);
  }
  return indices;
}();

std::string kind_of(const at::Tensor& tensor) {
  if (tensor.is_quantized()) return "a quantized tensor";
  if (tensor.is_nested()) return "a nested tensor";
  if (tensor.is_mkldnn()) return "an mkldnn tensor";
  if (tensor.layout() != at::kStrided) return c10::str("a sparse tensor (", tensor.layout(), ")");
  return c10::str("on device ", tensor.device());
}

}  // namespace

void raise(const char* op, const Status& status) {
  TORCH_CHECK_NOT_IMPLEMENTED(status.code() != Code::unsupported_dtype, "lanewise::", op, ": ",
                              status.message());
  TORCH_CHECK(false, "lanewise::", op, ": ", status.message());
}

bool has_dtype(at::ScalarType type) { return kDTypeIndices[static_cast<size_t>(type)] >= 0; }

DType to_dtype(Argument argument, at::ScalarType type) {
  const int8_t index = kDTypeIndices[static_cast<size_t>(type)];
  TORCH_CHECK_NOT_IMPLEMENTED(index >= 0, "lanewise::", argument.op, ": ", argument.name,
                              " has dtype ", c10::getDtypeNames(type).first,
                              ", which is not supported");
  return static_cast<DType>(index);
}

at::ScalarType to_scalar_type(DType dtype) { return kScalarTypes[static_cast<size_t>(dtype)]; }

Scalar to_scalar(const c10::IValue& number) {
  if (number.isDouble()) return number.toDouble();
  if (number.isInt()) return number.toInt();
  const at::Scalar scalar = number.toScalar();
  const bool is_known = !scalar.isSymbolic();
  switch (scalar.type()) {
    case at::kBool:
      return !is_known || scalar.toBool();
    case at::kLong:
      return is_known ? scalar.toLong() : 1;
    case at::kUInt64:
      return scalar.toUInt64();
    case at::kComplexDouble:
      return Scalar::complex(scalar.toComplexDouble().real(), scalar.toComplexDouble().imag());
    default:
      return is_known ? scalar.toDouble() : 1.0;
  }
}

bool is_dense(const at::Tensor& tensor) {
  return tensor.defined() && (tensor.is_cpu() || tensor.is_cuda()) &&
         tensor.layout() == at::kStrided && !tensor.is_quantized() && !tensor.is_nested();
}

bool is_plain(const at::Tensor& x) {
#if __has_include(<ATen/NamedTensor.h>)
  if (x.has_names()) return false;
#endif
  return is_dense(x) && has_dtype(x.scalar_type()) && !x.is_conj() && !x.is_neg() &&
         !x._is_zerotensor() && !x.key_set().has(c10::DispatchKey::Python);
}

bool is_tracked(const at::Tensor& x) {
  return x.defined() && x.unsafeGetTensorImpl()->autograd_meta() != nullptr &&
         ((x.requires_grad() && c10::GradMode::is_enabled()) ||
          torch::autograd::isFwGradDefined(x));
}

void check_tensor(Argument argument, const at::Tensor& tensor) {
  TORCH_CHECK(tensor.defined(), "lanewise::", argument.op, ": ", argument.name, " is undefined");
  TORCH_CHECK_NOT_IMPLEMENTED(is_dense(tensor), "lanewise::", argument.op, ": ", argument.name,
                              " is ", kind_of(tensor),
                              ", but only dense CPU and CUDA tensors are supported");
  if (tensor.numel() == 0) return;
  const size_t needed =
      tensor.is_contiguous()
          ? (tensor.storage_offset() + tensor.numel()) * tensor.itemsize()
          : at::detail::computeStorageNbytes(tensor.sizes(), tensor.strides(), tensor.itemsize(),
                                             tensor.storage_offset());
  TORCH_CHECK(needed <= tensor.storage().nbytes(), "lanewise::", argument.op, ": ", argument.name,
              " needs ", needed, " bytes, but its storage has ", tensor.storage().nbytes());
}

void check_beside_meta(Argument argument, const at::Tensor& tensor) {
  TORCH_CHECK(tensor.is_meta() || (tensor.is_cpu() && tensor.dim() == 0), "lanewise::", argument.op,
              ": Expected all tensors to be on the same device, but one is on meta and ",
              argument.name, " is on ", tensor.device());
}

View to_view(Argument argument, const at::Tensor& tensor) {
  check_tensor(argument, tensor);
  return {tensor.const_data_ptr(), to_dtype(argument, tensor.scalar_type()),
          to_shape(tensor.sizes()), tensor.strides().data()};
}

Operand to_operand(Argument argument, const at::Tensor& tensor) {
  const View view = to_view(argument, tensor);
  if (tensor.unsafeGetTensorImpl()->is_wrapped_number() && tensor.is_cpu())
    return detail::value_of(view);
  return view;
}

Operand stand_in(Argument argument, const c10::IValue& value) {
  if (!value.isTensor()) return to_scalar(value);
  const at::Tensor& x = value.toTensor();
  if (x.unsafeGetTensorImpl()->is_wrapped_number() && x.is_cpu()) return to_operand(argument, x);
  return View{nullptr, to_dtype(argument, x.scalar_type()), {nullptr, static_cast<int>(x.dim())}};
}

at::DimVector sizes_of(const detail::Broadcast& broadcast) {
  at::DimVector sizes;
  for (int back = broadcast.rank() - 1; back >= 0; --back) sizes.push_back(broadcast.size(back));
  return sizes;
}

MutableView to_mutable_view(const at::Tensor& tensor, DType dtype) {
  return {tensor.mutable_data_ptr(), dtype, to_shape(tensor.sizes()), tensor.strides().data()};
}

}  // namespace lanewise::torch_adapter
