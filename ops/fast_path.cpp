#include "ops/fast_path.h"

#include "kernels/cpu/device.h"
#include "kernels/cpu/threads.h"
#include "ops/rules.h"

#ifdef LANEWISE_COMPACT
#define LANEWISE_UNROLLED_UNLESS_COMPACT
#else
#define LANEWISE_UNROLLED_UNLESS_COMPACT _Pragma("GCC unroll 3")
#endif

namespace lanewise::detail {
namespace {

// Many short rows are better staged into one long row.
bool are_few_or_long(Index rows, Index bytes) {
  return kIsCompact || rows <= 32 || bytes >= (rows <= 64 ? 32 : 512);
}

// A dense tensor, as it lies against the output.
struct Dense {
  // Fails unless it is dense, and each of its sizes is 1 or that of the output, which has been
  // read.
  template <bool kIsOut = false>
  LANEWISE_ALWAYS_INLINE bool read(const View& view, const Shape& out) {
    const int rank = view.shape.rank;
    data = static_cast<char*>(const_cast<void*>(view.data));
    if (data == nullptr ||
        static_cast<unsigned>(rank) > static_cast<unsigned>(kIsOut ? kMaxRank : out.rank) ||
        (rank > 0 && view.shape.sizes == nullptr))
      return false;
    for (int back = 0; back < rank; ++back) {
      const int64_t size = view.shape.sizes[rank - 1 - back];
      if (size == 1) continue;
      if ((kIsOut ? static_cast<uint64_t>(size - 1) >= kGrain
                  : size != out.sizes[out.rank - 1 - back]) ||
          (view.strides != nullptr && view.strides[rank - 1 - back] != count))
        return false;
      count *= static_cast<Index>(size);
      if (kIsOut && count > kGrain) return false;
      varies |= 1U << back;
    }
    element_size = size_of(view.dtype);
    return true;
  }

  LANEWISE_ALWAYS_INLINE bool is_apart_from_or_same_as(const Dense& out) const {
    const auto from = reinterpret_cast<uintptr_t>(data);
    const auto to = reinterpret_cast<uintptr_t>(out.data);
    return from + count * element_size <= to || to + out.count * out.element_size <= from ||
           (from == to && count == out.count && element_size == out.element_size);
  }

  LANEWISE_ALWAYS_INLINE bool read(const MutableView& out) { return read<true>(out, out.shape); }

  char* data;
  Index element_size = 0;  // It stays 0 for a number.
  Index count = 1;
  unsigned varies = 0;  // A bit for each dimension of more than one element, from the last.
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

// The columns are the last dimensions, up to where some input begins or ceases to vary. It fails if
// one does so again among the rest.
template <int kArity>
LANEWISE_ALWAYS_INLINE bool split_into_rows(const Dense (&in)[kArity], const Dense& to,
                                            const Shape& shape, bool takes_constants, Rows& rows) {
  const unsigned last = to.varies & -to.varies;
  unsigned changes = 0;
  for (const Dense& x : in) changes |= (x.varies & last) != 0 ? to.varies & ~x.varies : x.varies;
  const unsigned across = to.varies & ((changes & -changes) - 1);
  const unsigned down = to.varies & ~across;
  rows.cols = 1;
  for (int back = 0; back < shape.rank; ++back)
    (holds(across, back) ? rows.cols : rows.rows) *=
        static_cast<Index>(shape.sizes[shape.rank - 1 - back]);
  rows.out.step = rows.cols * to.element_size;

  Place* const places[] = {&rows.left, &rows.right, &rows.third};
  LANEWISE_UNROLLED_UNLESS_COMPACT
  for (int i = 0; i < kArity; ++i) {
    const Dense& x = in[i];
    const bool is_constant = (x.varies & across) == 0;
    const bool moves_down = (x.varies & down) != 0;
    if ((moves_down && (x.varies & down) != down) ||
        (is_constant && x.element_size != 0 && !takes_constants))
      return false;
    if (is_constant) places[i]->stride = 0;
    if (moves_down) places[i]->step = x.element_size * (is_constant ? 1 : rows.cols);
  }
  return true;
}

[[gnu::noinline]] bool run_with_options(SelectedOp op, const Operands& operands,
                                        const Options& options, DType dtype, Access access,
                                        const Rows& rows, const KernelTable& table) {
  KernelConfig config;
  Status unused;
  return check_options(op, operands, options, dtype, config, unused) &&
         run_loop(table, config.row, config.params, dtype, access, rows);
}

template <int kArity>
[[gnu::noinline]] bool try_loop(SelectedOp op, const Operands& operands, const MutableView& out,
                                const Options& options, const KernelTable& table) {
  const bool is_swapped = kArity == 2 && op.slot_of(0) != kLeft;
  const bool has_mask = kArity == 3 && op.selects();
  const DType dtype =
      operands[has_mask || (kArity == 2 && operands[0]->is_scalar()) ? 1 : 0]->dtype();
  Dense to;
  if (!is_real(dtype) || !op->has_loop(static_cast<int>(dtype)) ||
      out.dtype != (gives_bool(op->family) ? DType::boolean : dtype) || !to.read(out))
    return false;

  Dense in[kArity];
  uint64_t numbers[kArity];
  int rank = -1;
  unsigned covered = 0;
  unsigned shared = to.varies;
  LANEWISE_UNROLLED_UNLESS_COMPACT
  for (int i = 0; i < kArity; ++i) {
    const Operand& x = *(is_swapped ? operands[i == 0 ? 1 : 0] : operands[i]);
    if (x.is_scalar()) {
      if (!read_number(op, x, dtype, numbers[i])) return false;
      in[i].data = reinterpret_cast<char*>(&numbers[i]);
      continue;
    }
    if (x.dtype() != (has_mask && i == 0 ? DType::boolean : dtype) ||
        !in[i].read(x.view(), out.shape) || !in[i].is_apart_from_or_same_as(to))
      return false;
    rank = larger(rank, x.shape().rank);
    covered |= in[i].varies;
    shared &= in[i].varies;
  }
  if (rank != out.shape.rank || covered != to.varies) return false;

  // By member, since GCC clears a whole struct with an instruction that is slow to start.
  const auto place_of = [&](int i) {
    return i < kArity ? Place{in[i].data, in[i].element_size, 0} : Place{};
  };
  Rows rows;
  rows.out = {to.data, to.element_size, 0};
  rows.left = place_of(0);
  rows.right = place_of(1);
  rows.third = place_of(2);
  rows.cols = to.count;
  rows.rows = 1;
  rows.streams = false;
  if (shared != to.varies) {
    // A constant beside 16-bit floats would have to be converted.
    const bool takes_constants = has_mask || !selected::is_16_bit_float(dtype);
    if (!split_into_rows(in, to, out.shape, takes_constants, rows) ||
        !are_few_or_long(rows.rows, rows.cols * size_of(dtype)))
      return false;
  }
  if (kArity != 2 && rows.left.stride == 0) return false;

  static constexpr Params kDefaults;
  const Access access =
      access_for(kArity, rows.left.stride == 0, rows.right.stride == 0, rows.third.stride == 0);
  const bool has_defaults =
      op->options.count == 0 || (op.takes(Option::alpha) && is_one(options.alpha));
  if (has_defaults)
    return run_loop(table, static_cast<int>(op->op), kDefaults, dtype, access, rows);
  return !kIsCompact && run_with_options(op, operands, options, dtype, access, rows, table);
}

[[gnu::noinline]] bool try_cast(const Operand& self, const Operand& source, const MutableView& out,
                                const KernelTable& table) {
  const View view = source.view();
  const Shape shape = self.shape();
  Dense to;
  Dense from;
  if (self.is_scalar() || source.is_scalar() || self.dtype() != out.dtype || !is_real(out.dtype) ||
      !is_real(view.dtype) || !to.read(out) || !from.read(view, out.shape) ||
      from.varies != to.varies || !from.is_apart_from_or_same_as(to) ||
      (shape.sizes == nullptr && shape.rank != 0) || shape != out.shape)
    return false;
  run_cast(table, out, view, to.count);
  return true;
}

// Beside a float32 or float64 tensor, a tiny one of an earlier dtype is cast to that first.
[[gnu::noinline]] bool try_promoting(SelectedOp op, Operands operands, const MutableView& out,
                                     const Options& options, const KernelTable& table) {
  constexpr Index kMostElements = 256;
  const int narrow = operands[0]->dtype() < operands[1]->dtype() ? 0 : 1;
  const DType dtype = operands[1 - narrow]->dtype();
  const View view = operands[narrow]->view();
  Dense to;
  Dense from;
  if (gives_bool(op->family) || (op.has(kSubtracts) && view.dtype == DType::boolean) ||
      (dtype != DType::float32 && dtype != DType::float64) || !is_real(dtype) ||
      !is_real(view.dtype) || out.dtype != dtype || !to.read(out) || !from.read(view, out.shape) ||
      from.count > kMostElements || !from.is_apart_from_or_same_as(to))
    return false;
  double elements[kMostElements];
  const MutableView cast{elements, dtype, view.shape};
  run_cast(table, cast, view, from.count);
  const Operand promoted(cast);
  operands[narrow] = &promoted;
  return try_loop<2>(op, operands, out, options, table);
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
  if (op.is(Family::assignment)) return false;
  if (op.arity() == 2) {
    const bool promotes = !kIsCompact && operands[0]->dtype() != operands[1]->dtype() &&
                          operands[0]->shape().rank > 0 && operands[1]->shape().rank > 0;
    return promotes ? try_promoting(op, operands, out, options, table)
                    : try_loop<2>(op, operands, out, options, table);
  }
  return op.arity() == 1 ? try_loop<1>(op, operands, out, options, table)
                         : try_loop<3>(op, operands, out, options, table);
}

}  // namespace lanewise::detail
