// The commonest calls, which need neither the general checks nor a schedule: a small elementwise op
// on dense tensors of one dtype. An operand has the output's shape, or is a row, a column or a
// number, and shares all of its memory with the output or none. A small dense cast is one too.
//
// It is a template, so that a microcontroller can run it on the C API's own structs. `Inputs` has
// what Given has here, and an input has an Operand's is_scalar, dtype and view.
#pragma once

#include "kernels/cpu/device.h"
#include "kernels/cpu/threads.h"
#include "ops/promotion.h"

#ifdef LANEWISE_COMPACT
#define LANEWISE_UNROLLED_UNLESS_COMPACT
#else
#define LANEWISE_UNROLLED_UNLESS_COMPACT _Pragma("GCC unroll 3")
#endif

namespace lanewise::detail {

// Takes any arguments. It runs the call, or returns false and leaves that to the general path.
// It also takes a square, a tiny tensor that is promoted to the float32 or float64 beside it, and a
// tiny call with other strides: see tiny_call.h.
bool try_fast_path(Op op, const Operands& operands, const MutableView& out, const Options& options,
                   const KernelTable& table);

namespace fast_path {

struct Given {
  const Operand& operator[](int i) const { return *operands[i]; }
  int count() const { return count_of(operands); }
  DType default_float() const { return options.default_float; }
  bool is_alpha_one() const {
    return options.alpha.dtype() == DType::int64 && load<int64_t>(options.alpha.data()) == 1;
  }

  // For any other options. The compact core leaves those to the general path.
  bool run_with_options(SelectedOp op, DType dtype, Access access, Rows& rows,
                        const KernelTable& table) const;

  const Operands& operands;
  const Options& options;
};

// Many short rows are better staged into one long row.
inline bool are_few_or_long(Index rows, Index bytes) {
  return kIsCompact || rows <= 32 || bytes >= (rows <= 64 ? 32 : 512);
}

LANEWISE_ALWAYS_INLINE bool is_real(DType dtype) {
  return static_cast<int>(dtype) < kRealDTypeCount && holds(selected::kDTypes, dtype);
}

// The second is valid.
LANEWISE_ALWAYS_INLINE bool is_same(const Shape& shape, const Shape& other) {
  if (shape.rank != other.rank || (shape.sizes == nullptr && shape.rank != 0)) return false;
  for (int d = shape.rank; d-- > 0;) {
    if (shape.sizes[d] != other.sizes[d]) return false;
  }
  return true;
}

// Its elements if it is dense and small, and otherwise 0.
LANEWISE_INLINE_UNLESS_COMPACT Index count_if_dense(const int64_t* sizes, int rank,
                                                    const int64_t* strides) {
  if (static_cast<unsigned>(rank) > kMaxRank || (rank > 0 && sizes == nullptr)) return 0;
  Index count = 1;
  while (rank-- > 0) {
    const auto size = static_cast<uint64_t>(sizes[rank]);
    if (size > kGrain || (strides != nullptr && size != 1 && strides[rank] != count)) return 0;
    count *= static_cast<Index>(size);
    if (count > kGrain) return 0;
  }
  return count;
}

// The same for an input, which also has to broadcast to `out`, and not be stretched between two
// dimensions along which it varies. It sets how often each element then repeats in a row.
LANEWISE_INLINE_UNLESS_COMPACT Index count_if_it_fits(const View& view, const Shape& out,
                                                      Index& repeats) {
  int d = view.shape.rank;
  if (static_cast<unsigned>(d) > static_cast<unsigned>(out.rank) ||
      (d > 0 && view.shape.sizes == nullptr))
    return 0;
  Index count = 1;
  Index passed = 1;
  for (int along = out.rank; d > 0;) {
    const int64_t size = view.shape.sizes[--d];
    const int64_t whole = out.sizes[--along];
    if (size != 1) {
      if (count == 1) repeats = passed;
      if (size != whole || count * repeats != passed ||
          (view.strides != nullptr && view.strides[d] != count))
        return 0;
      count *= static_cast<Index>(size);
    }
    passed *= static_cast<Index>(whole);
  }
  return count;
}

// A dense tensor, as it lies against the output.
struct Dense {
  LANEWISE_ALWAYS_INLINE bool read(const MutableView& out, Index size) {
    count = count_if_dense(out.shape.sizes, out.shape.rank, out.strides);
    return read_data(out.data, size);
  }

  // An input. It may be the output exactly, but may not overlap it in part.
  LANEWISE_ALWAYS_INLINE bool read(const View& view, Index size, const Shape& shape,
                                   const Dense& out) {
    const bool is_whole = kIsCompact && view.strides == nullptr && is_same(view.shape, shape);
    count = is_whole ? out.count : count_if_it_fits(view, shape, repeats);
    const auto from = reinterpret_cast<uintptr_t>(view.data);
    const auto to = reinterpret_cast<uintptr_t>(out.data);
    return read_data(view.data, size) &&
           (from + count * size <= to || to + out.count * out.element_size <= from ||
            (from == to && count == out.count && size == out.element_size));
  }

  char* data = nullptr;
  Index element_size = 0, count = 0, repeats = 1;

 private:
  // The compact core's dense loops need aligned elements.
  LANEWISE_ALWAYS_INLINE bool read_data(const void* given, Index size) {
    data = static_cast<char*>(const_cast<void*>(given));
    element_size = size;
    return count != 0 && data != nullptr &&
           !(kIsCompact && (reinterpret_cast<uintptr_t>(data) & (size - 1)) != 0);
  }
};

// Writes a number as the loop takes it, unless its value or the op could call for another loop.
LANEWISE_ALWAYS_INLINE bool read_number(SelectedOp op, const View& x, DType dtype, uint64_t& bits) {
  const bool is_integer = x.dtype == DType::int64;
  if (!(is_integer || x.dtype == DType::float64) || op.is(Op::pow) ||
      !(op.arity() == 2 || op.is(Op::clamp)))
    return false;
  bits = load<uint64_t>(x.data);
  const auto integer = static_cast<int64_t>(bits);
  if (selected::is_integral(dtype))
    return is_integer && dtype != DType::boolean && fits(integer, dtype);
  if (holds(selected::kDTypes, DType::float64) && dtype == DType::float64) {
    if (is_integer) bits = bits_of(static_cast<double>(integer));
    return true;
  }
  bits = bits_of(is_integer ? narrow<float>(integer) : narrow<float>(bit_cast<double>(bits)));
  return !selected::kHas16BitFloat || dtype == DType::float32 || !gives_bool(op->family);
}

// What the inputs of a call have shown so far. `out` has their broadcast shape once all are found.
enum Found : uint8_t { kRow = 1, kColumn = 2, kWhole = kRow | kColumn, kRank = 4 };

// An input with fewer elements than `out` is a constant, or a row or a column. The first of those
// says where the rows end.
LANEWISE_ALWAYS_INLINE bool stretch(const Dense& in, Index count, Place& place, Index& cols,
                                    unsigned& found) {
  const bool is_row = in.repeats == 1 && in.count > 1;
  if (!is_row) place.stride = 0;
  if (is_row || in.count == 1) place.step = 0;
  if (in.count == 1) return true;
  const Index own = is_row ? in.count : in.repeats;
  if ((!is_row && own * in.count != count) || (cols != count && cols != own)) return false;
  cols = own;
  found |= is_row ? kRow : kColumn;
  return true;
}

template <int kArity, class Inputs>
[[gnu::noinline, gnu::flatten]] bool try_loop(SelectedOp op, const Inputs& inputs,
                                              const MutableView& out, const KernelTable& table) {
  const int swap = kArity == 2 && op.slot_of(0) != kLeft ? 1 : 0;
  const bool has_mask = kArity == 3 && op.selects();
  const DType dtype = inputs[has_mask || (kArity == 2 && inputs[0].is_scalar()) ? 1 : 0].dtype();
  Dense to;
  if (!is_real(dtype) || !op->has_loop(static_cast<int>(dtype))) return false;
  const Index size = selected::kDTypes == set_of(DType::float32) ? 4 : size_of(dtype);
  const bool compares = gives_bool(op->family);
  if (out.dtype != (compares ? DType::boolean : dtype) || !to.read(out, compares ? 1 : size))
    return false;

  // By member, since GCC clears a whole struct with an instruction that is slow to start. The step
  // of a whole tensor is that of one column until there are rows.
  Rows rows;
  rows.out = {to.data, to.element_size, to.element_size};
  if (kArity < 2) rows.right = {};
  if (kArity < 3) rows.third = {};
  rows.cols = to.count;
  rows.rows = 1;
  rows.streams = false;
  unsigned found = 0;
  uint64_t numbers[kArity];
  LANEWISE_UNROLLED_UNLESS_COMPACT
  for (int i = 0; i < kArity; ++i) {
    const auto& x = inputs[i ^ swap];
    Place& place = rows[kLeft + i];
    if (x.is_scalar()) {
      if (!read_number(op, x.view(), dtype, numbers[i])) return false;
      place = {reinterpret_cast<char*>(&numbers[i]), 0, 0};
      continue;
    }
    const View view = x.view();
    Dense in;
    const bool is_mask = has_mask && i == 0;
    if (view.dtype != (is_mask ? DType::boolean : dtype) ||
        !in.read(view, is_mask ? 1 : size, out.shape, to))
      return false;
    place = {in.data, in.element_size, in.element_size};
    if (view.shape.rank == out.shape.rank) found |= kRank;
    if (in.count == to.count) {
      found |= kWhole;
    } else if (!stretch(in, to.count, place, rows.cols, found) ||
               // A constant beside 16-bit floats would have to be converted.
               (place.stride == 0 && !has_mask && selected::is_16_bit_float(dtype))) {
      return false;
    }
  }
  if (found != (kWhole | kRank) || (kArity != 2 && rows.left.stride == 0)) return false;
  if (rows.cols != to.count) {
    rows.rows = static_cast<uint32_t>(to.count) / static_cast<uint32_t>(rows.cols);
    if (!are_few_or_long(rows.rows, rows.cols * size)) return false;
    for (int slot = 0; slot <= kArity; ++slot)
      rows[slot].step *= rows[slot].stride != 0 ? rows.cols : 1;
  }

  const Access access =
      access_for(kArity, rows.left.stride == 0, rows.right.stride == 0, rows.third.stride == 0);
  if (op->options.count == 0 || (op.takes(Option::alpha) && inputs.is_alpha_one()))
    return run_loop(table, static_cast<int>(op->op), nullptr, dtype, access, rows);
  if constexpr (kIsCompact) {
    return false;
  } else {
    return inputs.run_with_options(op, dtype, access, rows, table);
  }
}

template <class Inputs>
[[gnu::noinline]] bool try_cast(const Inputs& inputs, const MutableView& out,
                                const KernelTable& table) {
  if (inputs[0].is_scalar() || inputs[1].is_scalar()) return false;
  const View self = inputs[0].view();
  const View source = inputs[1].view();
  Dense to;
  Dense from;
  if (self.dtype != out.dtype || !is_real(out.dtype) || !is_real(source.dtype) ||
      !to.read(out, size_of(out.dtype)) ||
      !from.read(source, size_of(source.dtype), out.shape, to) || from.count != to.count ||
      !is_same(self.shape, out.shape))
    return false;
  run_cast(table, out, source, to.count);
  return true;
}

// Whether the fast path may look at the operands.
template <class Inputs>
LANEWISE_ALWAYS_INLINE bool is_plain_call(Op op, const Inputs& inputs) {
  return selected::Ops::has(op) && SelectedOp(op).is(Kind::map) &&
         SelectedOp(op).operand_count() == inputs.count() &&
         inputs.default_float() >= DType::float16 && inputs.default_float() <= DType::float64;
}

template <class Inputs>
LANEWISE_ALWAYS_INLINE bool try_plain_call(SelectedOp op, const Inputs& inputs,
                                           const MutableView& out, const KernelTable& table) {
  if (op.is(Family::assignment)) return op.is(Op::copy) && try_cast(inputs, out, table);
  if (op.is(Family::quantization)) return false;
  if (op.arity() == 2) return try_loop<2>(op, inputs, out, table);
  return op.arity() == 1 ? try_loop<1>(op, inputs, out, table)
                         : try_loop<3>(op, inputs, out, table);
}

}  // namespace fast_path
}  // namespace lanewise::detail
