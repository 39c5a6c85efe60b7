// A checked and planned call of compare, and how any device turns its tally into the report.
#pragma once

#include "detail/report.h"
#include "kernels/functors/tally.h"
#include "kernels/selected.h"

namespace lanewise::detail {

// What the report says that is known beforehand.
struct Subject {
  // Calls `body` with the number of each of Places' axes, and its dimension.
  template <class Body>
  LANEWISE_INLINE void for_each_axis(const Body& body) const {
    for (int d = rank - 1, axis = 0; d >= 0 && axis < Places::kAxes; --d) {
      if (sizes[d] > 1) body(axis++, d);
    }
  }

  Criterion criterion;
  const char* data[2];
  DType dtypes[2];
  Index count;
  int rank;
  int64_t sizes[kMaxRank];
};

struct ComparePlan {
  Subject subject;
  KernelConfig config;  // Of isclose. Beside a GPU, one 0-dim input may be on the host.
  Views views;
  IterationSpace space;  // By Visit::numbered.
};

namespace reporting {

template <class T>
LANEWISE_INLINE void read_value(const char* from, lanewise_value& value) {
  const auto wide = widen(load<T>(from));
  if constexpr (kIsComplex<T>) {
    value.parts[0] = wide.re;
    value.parts[1] = wide.im;
  } else if constexpr (kIsFloat<Wide<T>>) {
    value.parts[0] = wide;
  } else {
    value.integer = static_cast<int64_t>(wide);  // NOLINT(bugprone-signed-char-misuse)
  }
}

template <int... kAll>
LANEWISE_INLINE void read_value(const char* from, DType dtype, lanewise_value& value,
                                std::integer_sequence<int, kAll...>) {
  (void)((holds(selected::kDTypes, kAll) && static_cast<int>(dtype) == kAll &&
          (read_value<Stored<static_cast<DType>(kAll)>>(from, value), true)) ||
         ...);
  if (dtype < DType::float16) return;
  // Targets differ in what a conversion keeps of a NaN.
  for (double& part : value.parts) {
    if (size_bits(part) > size_bits(kInfinity)) part = bit_cast<double>(uint64_t{0x7ff8} << 48);
  }
}

}  // namespace reporting

// `dims` are those of an iteration space by Visit::numbered. `single` is the element of an input
// without data.
LANEWISE_INLINE void write_report(const Subject& subject, const Dim* dims, int rank,
                                  const Amounts& amounts, const Places& places,
                                  lanewise_report& report, const char* single = nullptr) {
  const Criterion& criterion = subject.criterion;
  report.mismatches = amounts.mismatches;
  report.nan_mismatches = amounts.nans;
  report.infinity_mismatches = amounts.infinities;
  report.count = subject.count;
  report.smallest_atol = amounts.atol;
  report.smallest_rtol = amounts.rtol;
  report.max_absolute = bit_cast<double>(amounts.absolute.bits);
  report.max_relative = bit_cast<double>(amounts.relative.bits);
  report.max_ulps = amounts.ulps.bits;
  report.rule = static_cast<int64_t>(criterion.rule);
  report.rtol = criterion.rtol;
  report.atol = criterion.atol;
  report.allowed_ulps = static_cast<int64_t>(criterion.max_ulps);
  report.equal_nan = criterion.equal_nan() ? 1 : 0;
  report.actual_dtype = static_cast<int64_t>(subject.dtypes[0]);
  report.expected_dtype = static_cast<int64_t>(subject.dtypes[1]);

  report.rank = subject.rank;
  for (int d = 0; d < kMaxRank; ++d) {
    const int64_t size = d < subject.rank ? subject.sizes[d] : 0;
    report.axes[d] = {size, 0, amounts.mismatches > 0 ? size : 0};
  }
  subject.for_each_axis([&](int axis, int d) {
    if (amounts.mismatches == 0) return;
    report.axes[d].begin = places.least[axis];
    report.axes[d].end = places.greatest[axis] + 1;
  });

  for (int i = -3; i < Places::kFirst; ++i) {
    const bool are_integers = criterion.format.fraction_bits == 0;  // Whose ULPs may have stopped.
    const Peak peak = i == -2                   ? amounts.relative
                      : i == -3 || are_integers ? amounts.absolute
                                                : amounts.ulps;
    lanewise_element& element = i == -3   ? report.max_absolute_at
                                : i == -2 ? report.max_relative_at
                                : i == -1 ? report.max_ulps_at
                                          : report.first_mismatches[i];
    const Index position = i < 0 ? peak.position() : places.first[i];
    const bool exists = i < 0 ? peak.bits != 0 : position != Places::kNone;
    element.position = exists ? position : -1;
    element.is_close = exists && i < 0 && peak.place % 2 == 0 ? 1 : 0;
    for (int side = 0; side < 2; ++side) {
      lanewise_value& value = side == 0 ? element.actual : element.expected;
      value.parts[0] = value.parts[1] = 0;
      if (!exists) continue;
      const char* at = subject.data[side] != nullptr ? subject.data[side] : single;
      for (const Dim* dim = dims; dim < dims + rank; ++dim) {
        at += position / dim->stride[kThird] % dim->size * dim->stride[kLeft + side];
      }
      reporting::read_value(at, subject.dtypes[side], value,
                            std::make_integer_sequence<int, kDTypeCount>());
    }
  }
}

}  // namespace lanewise::detail
