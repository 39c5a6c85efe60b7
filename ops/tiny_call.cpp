#include "ops/tiny_call.h"

#include <algorithm>

#include "kernels/core/overlap.h"
#include "ops/fast_path.h"

namespace lanewise::detail::fast_path {
namespace {

class TinyCall {
 public:
  explicit TinyCall(const KernelTable& table) : table_(table) {}

  bool run(SelectedOp op, Operands operands, const MutableView& out, const Options& options) {
    if (!read_shape(out.shape, op.is(Op::copy) ? kGrain : kTinyCount) || !read(out, out_) ||
        !out_.is_ascending)
      return false;
    if (op.is(Op::copy) && copy_bits(*operands[0], *operands[1], out.dtype)) return true;
    if (count_ > kTinyCount) return false;
    const bool as_bools = op.is(Family::logical) && operands[0]->dtype() == operands[1]->dtype();
    varies_ = 0;
    Operand staged[kMaxOperands] = {false, false, false};
    for (int i = op.is(Op::copy) ? 1 : 0; i < op.operand_count(); ++i) {
      if (operands[i]->is_scalar()) continue;
      View view = operands[i]->view();
      if (!stage(view, as_bools, buffers_[i])) return false;
      operands[i] = &(staged[i] = view);
    }
    if (!op.is(Op::copy) && varies_ != (kHasRank | ((1U << rank_) - 1))) return false;
    const MutableView to{out_.is_dense ? out.data : spare_, out.dtype, shape_};
    if (!try_plain_call(op, Given{operands, options}, to, table_)) return false;
    if (!out_.is_dense) copy(out_, dense(spare_, out_.size));
    return true;
  }

 private:
  static constexpr int kRank = 3;
  static constexpr unsigned kHasRank = 1 << kRank;
  static constexpr Index kMostPlanes = 8;
  static constexpr Index kFarthest = 1 << 26;  // In elements, so that no offset overflows.

  struct Tensor {
    AddressRange range() const {
      const auto begin = reinterpret_cast<uintptr_t>(data);
      return {begin, begin + reach};
    }

    char* data;
    Index size;            // Of an element.
    Index strides[kRank];  // In bytes, along `sizes_`.
    Index reach;           // The bytes from its start to its end.
    bool is_dense, is_ascending;
  };

  bool read_shape(const Shape& shape, Index most) {
    shape_ = shape;
    count_ = count_if_dense(shape.sizes, shape.rank, nullptr);
    if (count_ == 0 || count_ > most) return false;
    for (int d = shape.rank; d-- > 0;) {
      if (shape.sizes[d] == 1) continue;
      if (rank_ == kRank) return false;
      sizes_[rank_++] = static_cast<Index>(shape.sizes[d]);
    }
    return sizes_[2] <= kMostPlanes;
  }

  bool read(const View& view, Tensor& x) {
    const int missing = shape_.rank - view.shape.rank;
    if (view.shape.rank < 0 || missing < 0 || view.data == nullptr || !is_real(view.dtype) ||
        (view.shape.rank > 0 && view.shape.sizes == nullptr))
      return false;
    const Index size = size_of(view.dtype);
    x = {static_cast<char*>(const_cast<void*>(view.data)), size, {}, size, true, true};
    if (missing == 0) varies_ |= kHasRank;
    for (int d = shape_.rank, at = 0; d-- > 0;) {
      const int64_t own = d < missing ? 1 : view.shape.sizes[d - missing];
      if (own != 1 && own != shape_.sizes[d]) return false;
      if (shape_.sizes[d] == 1) continue;
      if (own != 1) {
        const int64_t stride = view.strides != nullptr ? view.strides[d - missing] : x.reach / size;
        if (stride < 0 || stride > kFarthest || stride * count_ > kFarthest) return false;
        x.strides[at] = static_cast<Index>(stride) * size;
        varies_ |= 1U << at;
      }
      x.is_dense &= x.strides[at] == x.reach;
      x.is_ascending &= x.strides[at] >= x.reach;
      x.reach += x.strides[at] * (sizes_[at] - 1);
      ++at;
    }
    return true;
  }

  // A copy that changes no bit needs no buffer, and so may be larger. A transpose needs tiles.
  bool copy_bits(const Operand& self, const Operand& source, DType dtype) {
    Tensor x;
    if (self.is_scalar() || source.is_scalar() || self.dtype() != dtype ||
        source.dtype() != dtype || dtype == DType::boolean || !is_same(self.shape(), shape_) ||
        !read(source.view(), x) || x.range().meets(out_.range()) ||
        (x.strides[1] != 0 && x.strides[1] < x.strides[0]))
      return false;
    copy(out_, x);
    return true;
  }

  // An input may be the output exactly, but may not overlap it in part.
  bool stage(View& view, bool as_bools, char* buffer) {
    Tensor x;
    if (!read(view, x)) return false;
    if (x.range().meets(out_.range()) && !(x.data == out_.data && x.size == out_.size &&
                                           std::equal(x.strides, x.strides + kRank, out_.strides)))
      return false;
    const bool casts = as_bools && view.dtype != DType::boolean;
    char* gathered = x.is_dense ? x.data : casts ? spare_ : buffer;
    if (!x.is_dense) copy(dense(gathered, x.size), x);
    view = {gathered, view.dtype, shape_};
    if (!casts) return true;
    const MutableView bools{buffer, DType::boolean, shape_};
    run_cast(table_, bools, view, count_);
    view = bools;
    return true;
  }

  Tensor dense(char* data, Index size) const {
    return {data, size, {size, size * sizes_[0], size * sizes_[0] * sizes_[1]}, 0, true, true};
  }

  void copy(const Tensor& to, const Tensor& from) const {
    for (Index plane = 0; plane < sizes_[2]; ++plane) {
      table_.copy_kernels->copy[__builtin_ctz(to.size)](
          {to.data + plane * to.strides[2], from.data + plane * from.strides[2], to.strides[0],
           to.strides[1], from.strides[0], from.strides[1], sizes_[0], sizes_[1]});
    }
  }

  const KernelTable& table_;
  Shape shape_;
  Index count_ = 0;
  int rank_ = 0;
  Index sizes_[kRank] = {1, 1, 1};  // Those above 1, innermost first.
  unsigned varies_ = 0;             // A bit for each of those that an input has, and kHasRank.
  Tensor out_;
  alignas(64) char buffers_[kMaxOperands][kTinyCount * sizeof(double)];
  alignas(64) char spare_[kTinyCount * sizeof(double)];
};

}  // namespace

bool try_tiny_call(SelectedOp op, const Operands& operands, const MutableView& out,
                   const Options& options, const KernelTable& table) {
  if (op.is(Family::quantization) || (op.is(Family::assignment) && !op.is(Op::copy))) return false;
  // Its loop would have the output's dtype, so nothing is copied in vain.
  if (!op.is(Op::copy) && !gives_bool(op->family) &&
      !(is_real(out.dtype) && op->has_loop(static_cast<int>(out.dtype))))
    return false;
  return TinyCall(table).run(op, operands, out, options);
}

}  // namespace lanewise::detail::fast_path
