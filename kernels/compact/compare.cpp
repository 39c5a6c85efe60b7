// compare in the compact build: one element after the other, in row-major order.
#include "kernels/compact/arm_double.h"
#include "kernels/compact/loops.h"
#include "kernels/compare_plan.h"
#include "kernels/cpu/cursor.h"
#include "kernels/cpu/device.h"

namespace lanewise::detail {
namespace {

using Measure = Difference (*)(const Criterion& criterion, const char* a, const char* b);

template <class A, class B>
Difference measure(const Criterion& criterion, const char* a, const char* b) {
  // Most pairs are equal, and the arithmetic may be in software.
  if (Equal{}(load<A>(a), load<B>(b))) return {};
  return criterion.between(load<A>(a), load<B>(b));
}

template <int kSignature>
constexpr Measure measure_entry() {
  if constexpr (selected::compares(kSignature)) {
    return measure<Stored<signature_at(kSignature).left>, Stored<signature_at(kSignature).right>>;
  } else {
    return nullptr;
  }
}

template <int... kAll>
Measure measure_for(Signature signature, std::integer_sequence<int, kAll...>) {
  static constexpr Measure kMeasures[] = {measure_entry<kAll>()...};
  return kMeasures[index_of(signature)];
}

// Returns the element in the loop's dtype.
const char* converted(char* element, DType dtype, CastPath cast_path, char* buffer) {
  for (const DType next : {cast_path.via, cast_path.loop}) {
    if (next == dtype) continue;
    compact::converter_for(dtype, next)({buffer, 0}, {element, 0}, 1);
    element = buffer;
    dtype = next;
  }
  return element;
}

[[gnu::noinline]] void add(const Subject& subject, const Difference& d, Index position,
                           Tally& tally) {
  tally.amounts.add(subject.criterion, d, position);
  if (d.flaw == 0) return;
  tally.places.note_position(position);
  subject.for_each_axis([&](int axis, int dimension) {
    const auto size = static_cast<Index>(subject.sizes[dimension]);
    tally.places.note_index(axis, position % size);
    position /= size;
  });
}

[[gnu::noinline]] void walk(const ComparePlan& plan, Tally& tally) {
  const Subject& subject = plan.subject;
  const CastPath* cast_paths = plan.config.cast_paths;
  const Measure measure_pair = measure_for({cast_paths[kLeft].loop, cast_paths[kRight].loop},
                                           std::make_integer_sequence<int, kSignatureCount>());
  Cursor cursor(plan.space, plan.views, 0);
  for (Index position = 0; position < subject.count; ++position, cursor.advance(1)) {
    alignas(double) char buffers[2][sizeof(Complex<double>)];
    const char* a = converted(cursor.at[kLeft], subject.dtypes[0], cast_paths[kLeft], buffers[0]);
    const char* b = converted(cursor.at[kRight], subject.dtypes[1], cast_paths[kRight], buffers[1]);
    add(subject, measure_pair(subject.criterion, a, b), position, tally);
  }
}

}  // namespace

void CpuDevice::compare(ComparePlan& plan, lanewise_report& report) const {
  static_cast<void>(context_);
  Tally tally;
  tally.clear();
  walk(plan, tally);
  IterationSpace& space = plan.space;
  for (Index d = 0, period = 1; d < space.rank; period *= space.dims[d++].size) {
    space.dims[d].stride[kThird] = period;
  }
  write_report(plan.subject, space.dims, space.rank, tally.amounts, tally.places, report);
}

}  // namespace lanewise::detail
