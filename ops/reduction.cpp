#include "ops/reduction.h"

#include "ops/rules.h"

namespace lanewise::detail {

bool check_reduced_dtype(DType operand, Ending& ending, Status& status) {
  const Reduction reduction = ending.reduction;
  DType& result = ending.reduced_dtype = operand;
  if (reduction >= Reduction::any && operand != DType::uint8) result = DType::boolean;
  if (is_sum(reduction) && is_integral(operand)) {
    result = DType::int64;
    if (reduction == Reduction::mean) {
      return fail(status, Code::unsupported_dtype, "not defined for %, and % is %",
                  operand == DType::boolean ? "bool" : "integers", "self", operand);
    }
  }
  return check_dtype("the result", result, status);
}

bool check_reduced_dims(const Ending& ending, const Shape& whole, unsigned& reduced,
                        Status& status) {
  const int rank = larger(whole.rank, 1);  // As in ATen, a 0-dim tensor has dimension 0.
  reduced = ending.dims == 0 ? (1U << rank) - 1 : 0;
  for (int dim = -kMaxRank; dim < kMaxRank; ++dim) {
    if ((ending.dims >> (kMaxRank + dim) & 1) == 0) continue;
    const int d = dim < 0 ? dim + rank : dim;
    if (d < 0 || d >= rank || (reduced >> d & 1) != 0) {
      return fail(status, Code::invalid_argument, "dim % is % for shape %", dim,
                  d < 0 || d >= rank ? "out of range" : "named twice", whole);
    }
    reduced |= 1U << d;
  }
  const bool needs_values =
      ending.reduction == Reduction::amax || ending.reduction == Reduction::amin;
  for (int d = 0; needs_values && d < whole.rank; ++d) {
    if (whole.sizes[d] == 0 && (reduced >> d & 1) != 0)
      return fail(status, Code::invalid_argument, "dim % is % for shape %", d, "empty", whole);
  }
  return true;
}

Shape reduced_shape(const Shape& whole, unsigned reduced, bool keeps_dims,
                    int64_t (&sizes)[kMaxRank]) {
  int rank = 0;
  for (int d = 0; d < whole.rank; ++d, reduced >>= 1) {
    if (reduced % 2 == 0 || keeps_dims) sizes[rank++] = reduced % 2 == 0 ? whole.sizes[d] : 1;
  }
  return {sizes, rank};
}

[[gnu::noinline]] bool make_reducing_space(FusedViews& views, const Broadcast& whole,
                                           unsigned reduced, bool keeps_dims, FusedSpace& space,
                                           Status& status) {
  int64_t sizes[kMaxRank];
  int64_t strides[kMaxRank];
  const View given = views[kOut];
  views[kOut].shape = reduced_shape(whole.shapes[0], reduced, true, sizes);
  if (given.strides != nullptr && !keeps_dims) {
    for (int d = 0, own = 0; d < whole.shapes[0].rank; ++d, reduced >>= 1)
      strides[d] = reduced % 2 == 0 ? given.strides[own++] : 0;
    views[kOut].strides = strides;
  }
  const bool passed = make_space(views, whole, Visit::reducing, space, status);
  views[kOut] = given;
  return passed;
}

bool reduce_nothing(Reduction reduction, const View& out, const Device& device, Status& status) {
  const double value = reduction == Reduction::mean  ? __builtin_nan("")
                       : reduction == Reduction::all ? 1
                                                     : 0;
  const Views views = {out, {&value, DType::float64}};
  const CastPath same{out.dtype, out.dtype};
  Step fill{{static_cast<int>(Op::copy), {same, same}, {false, true}}, Op::copy};
  fill.sources[0] = {Source::input, 0, DType::float64};
  IterationSpace space;
  return make_space(views, {{out.shape}}, Visit::every, space, status) &&
         (space.count == 0 || passes(status, [&] {
            return device.run({&fill, nullptr, 1, 1}, views, Sink::cached_memory, space);
          }));
}

}  // namespace lanewise::detail
