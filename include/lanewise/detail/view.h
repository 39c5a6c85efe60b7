// Tensors as the core sees them. Nothing here owns memory.
#pragma once

#include <cstddef>
#include <cstdint>

#include "dtype.h"
#include "scalar.h"

namespace lanewise {

// A call may have any rank that is at most this once contiguous dimensions are merged.
inline constexpr int kMaxRank = 16;

// The size of each dimension, outermost first. The default is the shape of a 0-dim tensor.
struct Shape {
  constexpr Shape() = default;
  constexpr Shape(const int64_t* first, int count) : sizes(first), rank(count) {}
  template <size_t kRank>
  constexpr Shape(const int64_t (&array)[kRank]) : sizes(array), rank(kRank) {}

  const int64_t* sizes = nullptr;
  int rank = 0;
};

inline bool operator==(Shape a, Shape b) {
  bool same = a.rank == b.rank;
  for (int d = 0; same && d < a.rank; ++d) same = a.sizes[d] == b.sizes[d];
  return same;
}

inline bool operator!=(Shape a, Shape b) { return !(a == b); }

// A tensor to read. `data` is the element at index 0, at any alignment. Strides count elements and
// may be zero or negative; null means row-major.
struct View {
  // One element, by a checked index. <lanewise_formula.h> defines it.
  template <class... Indices>
  auto at(Indices... indices) const;

  const void* data = nullptr;
  DType dtype = DType::float32;
  Shape shape{};
  const int64_t* strides = nullptr;
};

// A tensor to write.
struct MutableView {
  operator View() const { return {data, dtype, shape, strides}; }

  template <class... Indices>
  auto at(Indices... indices) const;

  void* data = nullptr;
  DType dtype = DType::float32;
  Shape shape{};
  const int64_t* strides = nullptr;
};

// An input of an op: a tensor or a number.
class Operand {
 public:
  Operand(const View& view) : view_(view) {}
  Operand(const MutableView& view) : view_(view) {}
  Operand(const Scalar& scalar) : scalar_(scalar), is_scalar_(true) {
    view_.dtype = scalar.dtype();
  }
  template <class T, std::enable_if_t<std::is_arithmetic_v<T>, int> = 0>
  Operand(T value) : Operand(Scalar(value)) {}

  bool is_scalar() const { return is_scalar_; }
  DType dtype() const { return view_.dtype; }
  Shape shape() const { return view_.shape; }

  // A number appears as a 0-dim tensor that lives as long as this operand.
  View view() const { return is_scalar_ ? View{scalar_.data(), view_.dtype} : view_; }

 private:
  View view_;
  Scalar scalar_{false};
  bool is_scalar_ = false;
};

}  // namespace lanewise
