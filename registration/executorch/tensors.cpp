#include "registration/executorch/tensors.h"

#include <executorch/runtime/core/exec_aten/util/tensor_util.h>

#include <array>

#include "kernels/core/fail.h"

namespace lanewise::et {
namespace {

using detail::fail;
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

constexpr auto kDTypeOf = [] {
  std::array<DType, static_cast<size_t>(ScalarType::NumOptions)> dtypes{};
  for (DType& dtype : dtypes) dtype = static_cast<DType>(detail::kDTypeCount);
  for (int i = 0; i < detail::kDTypeCount; ++i) {
    dtypes[static_cast<size_t>(kScalarTypes[i])] = static_cast<DType>(i);
  }
  return dtypes;
}();

}  // namespace

bool read_dtype(const char* argument, int64_t type, DType& dtype, Status& status) {
  const bool is_known = static_cast<uint64_t>(type) < kDTypeOf.size();
  if (is_known) dtype = kDTypeOf[type];
  if (is_known && detail::is_valid(dtype)) return true;
  return fail(status, Code::unsupported_dtype, "% has dtype %, which is not supported", argument,
              executorch::runtime::toString(is_known ? static_cast<ScalarType>(type)
                                                     : ScalarType::Undefined));
}

bool TensorView::read(const char* argument, const Tensor& tensor, Status& status) {
  if (tensor.unsafeGetTensorImpl() == nullptr) {
    return fail(status, Code::invalid_argument, "% is an undefined tensor", argument);
  }
  if (tensor.device_type() != executorch::aten::DeviceType::CPU) {
    return fail(status, Code::invalid_argument, "% is not on the CPU", argument);
  }
  DType dtype{};
  if (!read_dtype(argument, static_cast<int64_t>(tensor.scalar_type()), dtype, status))
    return false;
  if (tensor.dim() > kMostDimensions) {
    return fail(status, Code::limit_exceeded, "% has % dimensions, and the most is %", argument,
                tensor.dim(), kMostDimensions);
  }
  const auto rank = static_cast<int>(tensor.dim());
  for (int d = 0; d < rank; ++d) sizes_[d] = tensor.sizes()[d];
  view_ = {tensor.mutable_data_ptr(), dtype, {sizes_, rank}};
  return read_dim_order(argument, tensor, status);
}

// ExecuTorch's tensors are dense, and their dim order says how. Their own strides are optional, and
// go stale in a resize unless there is a dim order too.
bool TensorView::read_dim_order(const char* argument, const Tensor& tensor, Status& status) {
  const int rank = view_.shape.rank;
  const auto* order = tensor.dim_order().data();
  if (order == nullptr) {
    return rank < 2 || tensor.strides().data() == nullptr ||
           fail(status, Code::invalid_argument, "% has strides but no dim order", argument);
  }
  int in_place = 0;
  while (in_place < rank && order[in_place] == in_place) ++in_place;
  if (in_place == rank) return true;

  uint32_t seen = 0;
  uint64_t stride = 1;  // If this wraps, the core refuses the shape.
  for (int i = rank - 1; i >= 0; --i) {
    const int d = order[i];
    if (d >= rank || (seen >> d & 1) != 0) {
      return fail(status, Code::invalid_argument,
                  "the dim order of % is no permutation: it has % at index % of %", argument, d, i,
                  rank);
    }
    seen |= 1U << d;
    strides_[d] = static_cast<int64_t>(stride);
    stride *= static_cast<uint64_t>(sizes_[d]);
  }
  view_.strides = strides_;
  return true;
}

bool resize(Tensor& tensor, Shape shape) {
  executorch::aten::SizesType sizes[kMostDimensions];
  for (int d = 0; d < shape.rank; ++d) {
    sizes[d] = static_cast<executorch::aten::SizesType>(shape.sizes[d]);
  }
  const executorch::aten::ArrayRef<executorch::aten::SizesType> all(sizes, shape.rank);
  return executorch::runtime::resize_tensor(tensor, all) == executorch::runtime::Error::Ok;
}

}  // namespace lanewise::et
