#include "ops/fast_path.h"

#include "kernels/cpu/device.h"
#include "kernels/cpu/threads.h"

namespace lanewise::detail {
namespace {

// More of such rows than this are better staged into one long row.
constexpr Index kShortRowBytes = 512;
constexpr Index kMostShortRows = 8;

// A call as rows and columns. A set of slots says which tensors move along each.
template <int kArity>
class Matrix {
 public:
  // Null stands for a number.
  const View* inputs[kArity] = {};

  // Fails unless the output is the broadcast of dense inputs, in at most two runs of dimensions.
  LANEWISE_ALWAYS_INLINE bool fit(const MutableView& out) {
    const int rank = out.shape.rank;
    int most = 0;
    for (int i = 0; i < kArity; ++i) {
      elements_[i] = 1;
      if (inputs[i] == nullptr) continue;
      const Shape& shape = inputs[i]->shape;
      if (!is_usable(inputs[i]->data, shape)) return false;
      most = larger(most, shape.rank);
      along_[0] |= 1U << i;  // Where there is one element.
    }
    if (!is_usable(out.data, out.shape) || most != rank) return false;
    int run = 0;
    for (int d = rank - 1; d >= 0; --d) {
      const int64_t size = out.shape.sizes[d];
      unsigned moving = 0;
      for (int i = 0; i < kArity; ++i) {
        const int own = inputs[i] == nullptr ? -1 : d - (rank - inputs[i]->shape.rank);
        if (own < 0 || inputs[i]->shape.sizes[own] == 1) continue;
        if (inputs[i]->shape.sizes[own] != size || !is_dense(inputs[i]->strides, own, elements_[i]))
          return false;
        if (size < 1 || size > kGrain) return false;
        elements_[i] *= static_cast<Index>(size);
        moving |= 1U << i;
      }
      if (size == 1) continue;
      if (moving == 0 || !is_dense(out.strides, d, count())) return false;
      if (moving != along_[run] && count() > 1 && ++run == 2) return false;
      along_[run] = moving;
      sizes_[run] *= static_cast<Index>(size);
      if (count() > kGrain) return false;
    }
    return true;
  }

  Index cols() const { return sizes_[0]; }
  Index rows() const { return sizes_[1]; }
  Index count() const { return cols() * rows(); }
  bool is_constant(int i) const { return !holds(along_[0], i); }

  LANEWISE_ALWAYS_INLINE Place place_of(int i) const {
    const Index size = size_of(inputs[i]->dtype);
    const Index stride = is_constant(i) ? 0 : size;
    return {static_cast<char*>(const_cast<void*>(inputs[i]->data)), stride,
            !holds(along_[1], i) ? 0
            : is_constant(i)     ? size
                                 : cols() * size};
  }

  LANEWISE_ALWAYS_INLINE bool is_apart_or_same(int i, const MutableView& out) const {
    const auto from = reinterpret_cast<uintptr_t>(inputs[i]->data);
    const auto to = reinterpret_cast<uintptr_t>(out.data);
    const Index from_bytes = elements_[i] * size_of(inputs[i]->dtype);
    const Index to_bytes = count() * size_of(out.dtype);
    return from + from_bytes <= to || to + to_bytes <= from ||
           (from == to && from_bytes == to_bytes && elements_[i] == count());
  }

 private:
  static bool is_usable(const void* data, const Shape& shape) {
    return data != nullptr && (shape.rank == 0 || (shape.rank > 0 && shape.sizes != nullptr));
  }

  static bool is_dense(const int64_t* strides, int d, Index inner) {
    return strides == nullptr || strides[d] == inner;
  }

  Index sizes_[2] = {1, 1};
  unsigned along_[2] = {};
  Index elements_[kArity];
};

bool is_real(DType dtype) {
  return static_cast<int>(dtype) < kRealDTypeCount && holds(selected::kDTypes, dtype);
}

bool is_one(const Scalar& number) {
  return number.dtype() == DType::int64 && load<int64_t>(number.data()) == 1;
}

// Writes a number as the loop takes it, unless its value or the op could call for another loop.
LANEWISE_ALWAYS_INLINE bool read_number(SelectedOp op, const Operand& x, DType dtype,
                                        uint64_t& bits) {
  const bool is_integer = x.dtype() == DType::int64;
  if (!(is_integer || x.dtype() == DType::float64) || op.is(Op::pow) ||
      !(op.arity() == 2 || op.is(Op::clamp)))
    return false;
  bits = load<uint64_t>(x.view().data);
  const auto integer = static_cast<int64_t>(bits);
  if (selected::is_integral(dtype))
    return is_integer && dtype != DType::boolean && fits(integer, dtype);
  if (holds(selected::kDTypes, DType::float64) && dtype == DType::float64) {
    if (is_integer) bits = bits_of(static_cast<double>(integer));
    return true;
  }
  bits = bits_of(is_integer ? narrow<float>(integer) : narrow<float>(bit_cast<double>(bits)));
  return dtype == DType::float32 || !gives_bool(op->family);
}

template <int kArity>
[[gnu::noinline]] bool try_loop(SelectedOp op, const Operands& operands, const MutableView& out,
                                const KernelTable& table) {
  const int first = op.mask() == 0 ? 1 : 0;
  const DType dtype = operands[kArity == 2 && operands[0]->is_scalar() ? 1 : first]->dtype();
  if (!is_real(dtype) || !op->has_loop(static_cast<int>(dtype)) ||
      out.dtype != (gives_bool(op->family) ? DType::boolean : dtype) ||
      (op.has(kDivides) && selected::is_integral(dtype)))
    return false;

  Matrix<kArity> matrix;
  View views[kArity];
  uint64_t numbers[kArity];
  bool has_tensor = false;
  for (int operand = 0; operand < kArity; ++operand) {
    const Operand& x = *operands[operand];
    const int i = op.slot_of(operand) - kLeft;
    if (x.is_scalar()) {
      if (!read_number(op, x, dtype, numbers[i])) return false;
      continue;
    }
    if (x.dtype() != (operand == op.mask() ? DType::boolean : dtype)) return false;
    matrix.inputs[i] = &(views[i] = x.view());
    has_tensor = true;
  }
  if (!has_tensor || !matrix.fit(out) || (kArity != 2 && matrix.is_constant(0))) return false;
  const Index size = size_of(out.dtype);
  if (!kIsCompact && matrix.rows() > kMostShortRows && matrix.cols() * size < kShortRowBytes)
    return false;

  Place places[kMaxOperands] = {};
  for (int i = 0; i < kArity; ++i) {
    if (matrix.inputs[i] == nullptr) {
      places[i].data = reinterpret_cast<char*>(&numbers[i]);
      continue;
    }
    if (!matrix.is_apart_or_same(i, out) ||
        (matrix.is_constant(i) && selected::is_16_bit_float(dtype) && !op.selects()))
      return false;
    places[i] = matrix.place_of(i);
  }
  const Access access =
      access_for(kArity, matrix.is_constant(0), matrix.is_constant(1), matrix.is_constant(2));
  return run_loop(table, op->op, dtype, access,
                  {{static_cast<char*>(out.data), size, matrix.cols() * size},
                   places[0],
                   places[1],
                   places[2],
                   matrix.cols(),
                   matrix.rows(),
                   false});
}

[[gnu::noinline]] bool try_cast(const Operand& self, const Operand& source, const MutableView& out,
                                const KernelTable& table) {
  const View from = source.view();
  Matrix<1> matrix;
  matrix.inputs[0] = &from;
  const Shape shape = self.shape();
  if (self.is_scalar() || source.is_scalar() || self.dtype() != out.dtype || !is_real(out.dtype) ||
      !is_real(from.dtype) || !matrix.fit(out) || !matrix.is_apart_or_same(0, out) ||
      (shape.sizes == nullptr && shape.rank != 0) || shape != out.shape)
    return false;
  run_cast(table, out, from, matrix.count());
  return true;
}

}  // namespace

bool try_fast_path(Op called, const Operands& operands, const MutableView& out,
                   const Options& options, const KernelTable& table) {
  if (!selected::Ops::has(called)) return false;
  const SelectedOp op(called);
  if (!op.is(Kind::map) || op.operand_count() != count_of(operands) ||
      options.default_float < DType::float16 || options.default_float > DType::float64)
    return false;
  if (op.is(Op::copy)) return try_cast(*operands[0], *operands[1], out, table);
  if (op.is(Family::assignment) || op.is(Family::closeness) ||
      (op.takes(Option::alpha) && !is_one(options.alpha)) ||
      (op.takes(Option::value) && !is_one(options.value)))
    return false;
  if (op.arity() == 2) return try_loop<2>(op, operands, out, table);
  return op.arity() == 1 ? try_loop<1>(op, operands, out, table)
                         : try_loop<3>(op, operands, out, table);
}

}  // namespace lanewise::detail
