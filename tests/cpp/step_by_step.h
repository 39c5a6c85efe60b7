// The oracle for fused programs: one step at a time, each into a whole temporary.
#pragma once

#include <optional>
#include <string>

#include "tests/cpp/support.h"

namespace lanewise::test {

inline Sizes sizes_of(Shape shape) { return {shape.sizes, shape.sizes + shape.rank}; }

inline void copy_into(Tensor& to, const Operand& from) {
  const Status status = apply(Op::copy, to.view(), from, to.view());
  EXPECT_TRUE(status.ok()) << status.message();
}

// In row-major order.
inline Tensor cast_to(DType dtype, const View& x) {
  Tensor result(dtype, sizes_of(x.shape));
  copy_into(result, x);
  return result;
}

// Nothing if the op refuses the call.
inline std::optional<Tensor> op_step(Op op, const std::vector<Operand>& in,
                                     const Options& options) {
  const Result<DType> dtype = result_of(op, in, options);
  if (!dtype.ok()) return std::nullopt;
  Sizes shape;
  for (size_t i = 0; i < in.size() && !detail::info_of(op).reduces(); ++i) {
    int64_t sizes[kMaxRank];
    const Shape so_far(shape.data(), static_cast<int>(shape.size()));
    shape = sizes_of(broadcast_shapes(so_far, in[i].shape(), sizes, kMaxRank).value());
  }
  Tensor result(dtype.value(), shape);
  if (!apply_all(op, in, result.view(), options).ok()) return std::nullopt;
  return result;
}

// The definition of a step that keeps its dtype, in the type that it computes in.
template <class T>
T unary_value(const std::string& name, T x) {
  if constexpr (std::is_floating_point_v<T>) {
    if (name == "neg") return -x;
    if (name == "abs") return std::fabs(x);
    if (name == "sqrt") return std::sqrt(x);
    return name == "square" ? x * x : 1 / x;
  } else {
    const auto bits = static_cast<uint64_t>(x);
    if (name == "abs") return static_cast<T>(x > 0 ? bits : -bits);
    return static_cast<T>(name == "neg" ? -bits : name == "square" ? bits * bits : ~bits);
  }
}

// Any step of one tensor but cast. Nothing if it does not take the dtype.
inline std::optional<Tensor> unary_step(const std::string& name, const View& x,
                                        DType default_float) {
  const bool is_bool = x.dtype == DType::boolean;
  if (is_bool && (name == "neg" || name == "abs")) return std::nullopt;
  if (name == "bitwise_not" && !detail::is_integral(x.dtype)) return std::nullopt;
  if (name == "logical_not" || (name == "bitwise_not" && is_bool)) {
    Tensor result(DType::boolean, sizes_of(x.shape));
    Tensor in = cast_to(x.dtype, x);
    for (int64_t i = 0; i < in.count(); ++i)
      *result.at(i) = static_cast<char>(value_of(x.dtype, in.at(i)) == 0);
    return result;
  }
  DType dtype = is_bool ? DType::int64 : x.dtype;
  if (detail::is_integral(dtype) && (name == "sqrt" || name == "reciprocal")) dtype = default_float;
  // div does not narrow a 0-dim tensor first.
  const bool stays_wide =
      name == "reciprocal" && x.shape.rank == 0 && detail::is_16_bit_float(dtype);
  Tensor result = cast_to(stays_wide ? DType::float32 : dtype, x);
  with_stored_type(result.dtype(), [&](auto type) {
    using T = decltype(type);
    auto* element = static_cast<char*>(result.view().data);
    for (int64_t i = 0; i < result.count(); ++i, element += sizeof(T)) {
      const auto value = unary_value(name, detail::widen(detail::load<T>(element)));
      detail::store(element, detail::narrow<T>(value));
    }
  });
  return stays_wide ? cast_to(dtype, result.view()) : result;
}

}  // namespace lanewise::test
