#include "kernels/compact/loops.h"

#include "kernels/compact/arm_double.h"
#include "kernels/compact/table.h"

namespace lanewise::detail::compact {
namespace {

template <class T>
LANEWISE_ALWAYS_INLINE Wide<T> take(StridedRow& line) {
  const char* from = std::exchange(line.data, line.data + line.stride);
  if constexpr (kIsComplex<T>) {
    using Part = typename T::Part;  // As a whole it would be copied to the stack several times.
    return {load<Part>(from), load<Part>(from + sizeof(Part))};
  } else {
    return widen(load<T>(from));
  }
}

template <class T, class Value>
LANEWISE_ALWAYS_INLINE void put(StridedRow& line, Value value) {
  store(line.data, narrow<T>(value));
  line.data += line.stride;
}

// The short ways spare a processor that has only single precision most of the work in double.
template <class F, class A, class B>
LANEWISE_ALWAYS_INLINE auto evaluate(const F& f, A a, B b) {
  if constexpr (std::is_same_v<F, IsClose> && std::is_same_v<A, float>) {
    if (const auto fast = f.fast_path(a, b); fast.fallback == 0) return fast.value != 0;
  } else if constexpr (std::is_same_v<F, Power> && kIsFloat<A>) {
    if (A result{}; Power::simplify(b, [&](auto simple) { result = simple(a, b); })) return result;
  }
  return f(a, b);
}

template <class F>
LANEWISE_ALWAYS_INLINE decltype(auto) functor_from(const Arguments& arguments) {
  if constexpr (std::is_same_v<F, IsClose>) {
    return *arguments.is_close;  // NOLINT(bugprone-unchecked-optional-access): it is for this.
  } else {
    return make_functor<F>(arguments.params);
  }
}

template <class F, class A, class B>
void loop(const Rows& rows, const Arguments& arguments) {
  Index count = rows.cols;
  const F& f = functor_from<F>(arguments);
  StridedRow out = line_of(rows.out);
  StridedRow left = line_of(rows.left);
  [[maybe_unused]] StridedRow right = line_of(rows.right);
  [[maybe_unused]] StridedRow third = line_of(rows.third);
  do {
    if constexpr (F::kInputs == 1) {
      put<OutOf<F, A, B>>(out, f(take<A>(left)));
    } else if constexpr (F::kInputs == 3) {
      put<OutOf<F, A, B>>(out, f(take<A>(left), take<B>(right), take<B>(third)));
    } else {
      put<OutOf<F, A, B>>(out, evaluate(f, take<A>(left), take<B>(right)));
    }
  } while (--count != 0);
}

template <class From, class To>
void convert(const StridedRow& target, const StridedRow& source, Index count) {
  StridedRow to = target;
  StridedRow from = source;
  do put<To>(to, take<From>(from));
  while (--count != 0);
}

template <int kRow, int kSignature>
constexpr Loop loop_entry() {
  if constexpr (kNeedsLoop<kRow, kSignature>) {
    constexpr bool kWidens =
        is_16_bit_float(signature_at(kSignature).left) && !kOpInfos[kRow].selects();
    constexpr int kComputed = kWidens ? static_cast<int>(DType::float32) : kSignature;
    using Chosen = decltype(instance_of<kRow, kComputed>());
    return loop<typename Chosen::F, typename Chosen::A, typename Chosen::B>;
  } else {
    return nullptr;
  }
}

template <int kFromIndex, int kToIndex>
constexpr Convert converter_entry() {
  constexpr auto kFrom = static_cast<DType>(kFromIndex);
  constexpr auto kTo = static_cast<DType>(kToIndex);
  using From = Stored<kFrom>;
  using To = Stored<kTo>;
  if constexpr (!needs_converter(kFrom, kTo)) {
    return nullptr;
  } else if constexpr (conversion_keeps_bits(kFrom, kTo) && sizeof(To) <= 8) {
    return convert<Bits<To>, Bits<To>>;
  } else {
    return convert<From, std::conditional_t<conversion_wraps(kFrom, kTo), Bits<To>, To>>;
  }
}

constexpr auto kLoops =
    tabulate<LoopTable>([](auto row, auto signature) { return loop_entry<row(), signature()>(); });

using ConvertTable = Table<SubsetOf<selected::kSources>, SubsetOf<selected::kTargets>>;
constexpr auto kConverters =
    tabulate<ConvertTable>([](auto from, auto to) { return converter_entry<from(), to()>(); });

}  // namespace

Loop loop_for(int row, Signature signature) { return kLoops[place_of_loop(row, signature)]; }

Convert converter_for(DType from, DType to) {
  return kConverters[ConvertTable::place_of(from, to)];
}

}  // namespace lanewise::detail::compact
