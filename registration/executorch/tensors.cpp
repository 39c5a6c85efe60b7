#include "registration/executorch/tensors.h"

#include <executorch/runtime/core/exec_aten/util/tensor_util.h>

namespace lanewise::et {
namespace {

using executorch::aten::ScalarType;

// In the order of DType.
constexpr ScalarType kScalarTypes[] = {
    ScalarType::Bool,          ScalarType::Byte,         ScalarType::Char,
    ScalarType::UInt16,        ScalarType::Short,        ScalarType::UInt32,
    ScalarType::Int,           ScalarType::UInt64,       ScalarType::Long,
    ScalarType::Half,          ScalarType::BFloat16,     ScalarType::Float,
    ScalarType::Double,        ScalarType::ComplexFloat, ScalarType::ComplexDouble,
    ScalarType::Float8_e4m3fn, ScalarType::Float8_e5m2};
static_assert(std::size(kScalarTypes) == detail::kDTypeCount);

}  // namespace

Status TensorView::read(const char* argument, const Tensor& tensor) {
  if (tensor.unsafeGetTensorImpl() == nullptr) {
    return Status(Code::invalid_argument, argument, " is an undefined tensor");
  }
  if (tensor.device_type() != executorch::aten::DeviceType::CPU) {
    return Status(Code::invalid_argument, argument, " is not on the CPU");
  }
  int dtype = 0;
  while (dtype < detail::kDTypeCount && kScalarTypes[dtype] != tensor.scalar_type()) ++dtype;
  if (dtype == detail::kDTypeCount) {
    return Status(Code::unsupported_dtype, argument, " has dtype ",
                  executorch::runtime::toString(tensor.scalar_type()), ", which is not supported");
  }
  if (tensor.dim() > kMaxRank) {
    return Status(Code::limit_exceeded, argument, " has ", tensor.dim(),
                  " dimensions, and the most is ", kMaxRank);
  }
  const auto rank = static_cast<int>(tensor.dim());
  for (int d = 0; d < rank; ++d) sizes_[d] = tensor.sizes()[d];
  view_ = {tensor.mutable_data_ptr(), static_cast<DType>(dtype), {sizes_, rank}};
  return read_dim_order(argument, tensor);
}

// ExecuTorch's tensors are dense, and their dim order says how. Their own strides are optional, and
// go stale in a resize unless there is a dim order too.
Status TensorView::read_dim_order(const char* argument, const Tensor& tensor) {
  const int rank = view_.shape.rank;
  const auto* order = tensor.dim_order().data();
  if (order == nullptr) {
    if (rank < 2 || tensor.strides().data() == nullptr) return {};
    return Status(Code::invalid_argument, argument, " has strides but no dim order");
  }
  uint32_t seen = 0;
  uint64_t stride = 1;  // If this wraps, the core refuses the shape.
  for (int i = rank - 1; i >= 0; --i) {
    const int d = order[i];
    if (d >= rank || (seen >> d & 1) != 0) {
      return Status(Code::invalid_argument, "the dim order of ", argument,
                    " is no permutation: it has ", d, " at index ", i, " of ", rank);
    }
    seen |= 1U << d;
    strides_[d] = static_cast<int64_t>(stride);
    stride *= static_cast<uint64_t>(sizes_[d]);
    if (d != i) view_.strides = strides_;
  }
  return {};
}

bool resize(Tensor& tensor, Shape shape) {
  executorch::aten::SizesType sizes[kMaxRank];
  for (int d = 0; d < shape.rank; ++d) {
    sizes[d] = static_cast<executorch::aten::SizesType>(shape.sizes[d]);
  }
  const executorch::aten::ArrayRef<executorch::aten::SizesType> all(sizes, shape.rank);
  return executorch::runtime::resize_tensor(tensor, all) == executorch::runtime::Error::Ok;
}

}  // namespace lanewise::et
