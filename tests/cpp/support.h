// Tensors that own their memory, edge-heavy values, and a way to run an op on a chosen CPU path.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <random>
#include <vector>

#include "kernels/cpu/device.h"
#include "kernels/cpu/select.h"
#include "lanewise.h"
#include "ops/op_call.h"
#include "tests/edge_values.h"

namespace lanewise::test {

using detail::KernelTable;
using Sizes = std::vector<int64_t>;

// Its output is fixed by the standard, unlike that of the distributions.
using Random = std::mt19937_64;

inline std::vector<const KernelTable*> kernel_tables() {
  std::vector<const KernelTable*> all;
  while (const KernelTable* next = detail::available_table(static_cast<int>(all.size()))) {
    all.push_back(next);
  }
  return all;
}

// Of a long random test. A build that runs it ten times slower takes the first third.
constexpr int rounds_of(int count) {
#ifdef LANEWISE_RUNS_SLOWLY
  return count / 3;
#else
  return count;
#endif
}

inline DType dtype_at(uint64_t index) {
  return static_cast<DType>(index % detail::kRealDTypeCount);
}
inline DType any_dtype_at(uint64_t index) {
  return static_cast<DType>(index % detail::kDTypeCount);
}
inline Op any_op_at(uint64_t index) { return static_cast<Op>(index % detail::kOpCount); }

// The ops that treat two operands alike, and give the same bits everywhere.
inline const std::vector<Op> kBinaryOps = [] {
  std::vector<Op> ops;
  for (int index = 0; index < detail::kOpCount; ++index) {
    const detail::OpInfo& row = detail::kOpInfos[index];
    if (row.arity == 2 && row.operands.count() == 2 && !row.takes_norm())
      ops.push_back(any_op_at(index));
  }
  return ops;
}();

inline Op op_at(uint64_t index) { return kBinaryOps[index % kBinaryOps.size()]; }

class Tensor {
 public:
  // Row-major by default. The buffer ends with the last element, so ASan sees any access past
  // it.
  Tensor(DType dtype, Sizes sizes, Sizes strides = {}, int misalignment = 0)
      : dtype_(dtype),
        sizes_(std::move(sizes)),
        strides_(std::move(strides)),
        first_(misalignment) {
    const bool row_major = strides_.empty();
    strides_.resize(sizes_.size());
    int64_t bytes = misalignment + size_of(dtype);
    for (size_t d = sizes_.size(); d-- > 0;) {
      if (row_major) strides_[d] = count_;
      count_ *= sizes_[d];
      const int64_t reach = strides_[d] * std::max<int64_t>(sizes_[d] - 1, 0) * size_of(dtype);
      bytes += std::abs(reach);
      first_ -= std::min<int64_t>(reach, 0);
    }
    bytes_.assign(bytes, 0x5a);
  }

  MutableView view() {
    return {
        &bytes_[first_], dtype_, {sizes_.data(), static_cast<int>(sizes_.size())}, strides_.data()};
  }
  DType dtype() const { return dtype_; }
  int64_t count() const { return count_; }
  const std::vector<char>& bytes() const { return bytes_; }

  // The element that lands at a row-major position when the tensor is broadcast to `shape`.
  char* at(int64_t position, const Sizes& shape) {
    int64_t offset = 0;
    for (size_t back = 1; back <= sizes_.size(); ++back) {
      const int64_t size = shape[shape.size() - back];
      if (sizes_[sizes_.size() - back] != 1)
        offset += position % size * strides_[sizes_.size() - back];
      position /= size;
    }
    return &bytes_[first_ + offset * size_of(dtype_)];
  }
  char* at(int64_t position) { return at(position, sizes_); }

  void fill(Random& random, bool without_zeros) {
    with_stored_type(detail::is_float8(dtype_) ? DType::uint8 : detail::part_of(dtype_),
                     [&](auto type) {
                       using T = decltype(type);
                       for (int64_t i = 0; i < count_; ++i) {
                         for (int part = 0; part < size_of(dtype_); part += sizeof(T)) {
                           T value = edge_heavy<T>(random);
                           while (without_zeros && detail::widen(value) == 0)
                             value = edge_heavy<T>(random);
                           detail::store(at(i) + part, value);
                         }
                       }
                     });
  }

 private:
  DType dtype_;
  Sizes sizes_, strides_;
  int64_t first_;
  int64_t count_ = 1;
  std::vector<char> bytes_;
};

// For tensors of one layout: every element agrees, and so does every byte between the elements.
inline testing::AssertionResult has_same_memory(Tensor out, Tensor& expected) {
  if (out.bytes() == expected.bytes()) return testing::AssertionSuccess();
  for (int64_t i = 0; i < out.count(); ++i) {
    const uint64_t bits = canonical_bits(out.dtype(), out.at(i));
    const uint64_t right = canonical_bits(out.dtype(), expected.at(i));
    if (bits != right) {
      return testing::AssertionFailure() << bits << " and not " << right << " at " << i;
    }
    std::memcpy(out.at(i), expected.at(i), size_of(out.dtype()));
  }
  if (out.bytes() == expected.bytes()) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "it wrote between the elements";
}

inline long double value_of(DType dtype, const char* element) {
  long double value = 0;
  with_stored_type(dtype, [&](auto type) {
    value = detail::narrow<long double>(detail::widen(detail::load<decltype(type)>(element)));
  });
  return value;
}

// Infinity counts as the next value after the largest. A special value has to be exact.
template <class T>
long double ulps_from(long double exact, T actual) {
  using Limits = std::numeric_limits<T>;
  if (std::isnan(exact) || std::isnan(actual))
    return std::isnan(exact) && std::isnan(actual) ? 0 : INFINITY;
  if (std::signbit(exact) != std::signbit(actual)) return INFINITY;
  if (exact == 0 || std::isinf(exact)) return exact == actual ? 0 : INFINITY;
  const auto size = [](long double x) {
    return std::min(fabsl(x), ldexpl(1, Limits::max_exponent));
  };
  const int exponent =
      std::clamp(ilogbl(exact), Limits::min_exponent - 1, Limits::max_exponent - 1);
  return fabsl(size(actual) - size(exact)) / ldexpl(1, exponent - Limits::digits + 1);
}

// Every other call is lent scratch memory for two threads, and so takes other tiles.
inline const Memory* scratch_in_turn() {
  static std::vector<char> bytes(2 * kScratchBytesPerThread + 1);
  static const Memory scratch{&bytes[1], bytes.size() - 1};
  static int calls = 0;
  return ++calls % 2 == 0 ? &scratch : nullptr;
}

inline detail::Operands pointers_to(const std::vector<Operand>& in) {
  detail::Operands operands{};
  for (size_t i = 0; i < in.size(); ++i) operands[i] = &in[i];
  return operands;
}

inline Status apply_all_on(const detail::Device& device, Op op, const std::vector<Operand>& in,
                           const MutableView& out, const Options& options = {},
                           detail::OnHost on_host = {}) {
  Status status;
  detail::OpCall call(op, pointers_to(in), device, status, on_host);
  const bool passed = call.check_inputs(options) && call.run(out);
  EXPECT_EQ(passed, status.ok());
  return status;
}

inline Status apply_all_on(const KernelTable& table, Op op, const std::vector<Operand>& in,
                           const MutableView& out, const Options& options = {},
                           const Context& context = {}) {
  return apply_all_on(detail::CpuDevice(table, context, scratch_in_turn()), op, in, out, options);
}

inline Result<DType> result_of(Op op, const std::vector<Operand>& in, const Options& options = {}) {
  if (in.size() == 1) return result_type_unary(op, in[0], options);
  return in.size() > 2 ? result_type_ternary(op, in[0], in[1], in[2], options)
                       : result_type(op, in[0], in[1], options);
}

// Through the public API, and so through the fast path where that takes the call.
inline Status apply_all(Op op, const std::vector<Operand>& in, const MutableView& out,
                        const Options& options = {}) {
  if (in.size() == 1) return apply_unary(op, in[0], out, options);
  return in.size() > 2 ? apply_ternary(op, in[0], in[1], in[2], out, options)
                       : apply(op, in[0], in[1], out, options);
}

inline std::vector<Operand> views_of(std::vector<Tensor>& tensors) {
  std::vector<Operand> views;
  views.reserve(tensors.size());
  for (Tensor& tensor : tensors) views.emplace_back(tensor.view());
  return views;
}

inline std::string described(Op op, const std::vector<Operand>& in) {
  std::string text = detail::info_of(op).name;
  for (const Operand& x : in)
    text += std::string(" ") + name_of(x.dtype()) + "/" + std::to_string(x.shape().rank);
  return text;
}

inline Status apply_on(const detail::Device& device, Op op, const Operand& self,
                       const Operand& other, const MutableView& out, const Options& options = {},
                       detail::OnHost on_host = {}) {
  return apply_all_on(device, op, {self, other}, out, options, on_host);
}

inline Status apply_on(const KernelTable& table, Op op, const Operand& self, const Operand& other,
                       const MutableView& out, const Options& options = {},
                       const Context& context = {}) {
  return apply_all_on(table, op, {self, other}, out, options, context);
}

}  // namespace lanewise::test
