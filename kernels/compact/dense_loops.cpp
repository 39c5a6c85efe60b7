#include "kernels/compact/dense_loops.h"

#include "kernels/core/flush.h"

#if defined(__ARM_FEATURE_MVE)
#include "kernels/compact/helium_rows.h"
#define LANEWISE_DENSE_ROW helium_row
#elif defined(__ARM_FEATURE_SIMD32) && defined(__ARM_FEATURE_UNALIGNED) && defined(__thumb2__)
#include "kernels/compact/packed_rows.h"
#define LANEWISE_DENSE_ROW packed_row
#else
#include "kernels/compact/scalar_rows.h"
#define LANEWISE_DENSE_ROW scalar_row
#endif

namespace lanewise::detail::compact {
namespace {

template <class T, class F, class Out, class... In>
LANEWISE_ALWAYS_INLINE void run_rows(const F& f, const Rows& t, Along<Out> out, In... in) {
  const Index cols = t.cols;
  Index rows = t.rows;
  if (__builtin_expect(rows != 1, 0)) {
    int slot = kOut;
    out.expect_rows(t[slot], cols);
    (in.expect_rows(t[++slot], cols), ...);
  }
  for (;;) {
    (in.start_row(), ...);
    LANEWISE_DENSE_ROW<T>(f, cols, out, in...);
    if (--rows == 0) return;
    out.end_row();
    (in.end_row(), ...);
  }
}

template <class F, class A, class B, int kConstants, int... kOperands>
[[gnu::flatten]] void loop(const Rows& t) {
  [[maybe_unused]] const std::conditional_t<kIsFloat<B>, FlushWatch, bool> watch{};
  run_rows<B>(F{}, t, Along<OutOf<F, A, B>>{t.out.data},
              std::conditional_t<holds(kConstants, kOperands),
                                 Fixed<std::conditional_t<kOperands == 0, A, B>>,
                                 Along<std::conditional_t<kOperands == 0, A, B>>>{
                  t[kLeft + kOperands].data}...);
}

template <class F, class A, class B>
constexpr DenseLoops loops_of() {
  constexpr uint8_t kOutSize = sizeof(OutOf<F, A, B>);
  if constexpr (F::kInputs == 1) {
    return {{loop<F, A, B, 0, 0>}, {kOutSize, sizeof(A)}};
  } else if constexpr (std::is_same_v<F, Clamp>) {
    // One bound that is constant beside one that is not is too rare to be worth the flash.
    return {
        {loop<F, A, B, 0, 0, 1, 2>, nullptr, nullptr, nullptr, nullptr, loop<F, A, B, 6, 0, 1, 2>},
        {kOutSize, sizeof(A), sizeof(B), sizeof(B)}};
  } else if constexpr (F::kInputs == 3) {
    return {{loop<F, A, B, 0, 0, 1, 2>, nullptr, loop<F, A, B, 2, 0, 1, 2>, nullptr,
             loop<F, A, B, 4, 0, 1, 2>, loop<F, A, B, 6, 0, 1, 2>},
            {kOutSize, sizeof(A), sizeof(B), sizeof(B)}};
  } else if constexpr (F::kCommutes) {
    return {{loop<F, A, B, 0, 0, 1>, nullptr, loop<F, A, B, 2, 0, 1>},
            {kOutSize, sizeof(A), sizeof(B)},
            true};
  } else {
    return {{loop<F, A, B, 0, 0, 1>, loop<F, A, B, 1, 0, 1>, loop<F, A, B, 2, 0, 1>},
            {kOutSize, sizeof(A), sizeof(B)}};
  }
}

template <class F, class A, class B>
constexpr DenseLoops kLoopsOf = loops_of<F, A, B>();

template <int kRow, int kSignature>
constexpr const DenseLoops* table_entry() {
  if constexpr (has_dense_loops<kRow, kSignature>()) {
    using Chosen = decltype(instance_of<kRow, kSignature>());
    return &kLoopsOf<typename Chosen::F, typename Chosen::A, typename Chosen::B>;
  }
  return nullptr;
}

}  // namespace

constexpr std::array<const DenseLoops*, LoopTable::kSize> kDenseLoops =
    tabulate<LoopTable>([](auto row, auto signature) { return table_entry<row(), signature()>(); });

}  // namespace lanewise::detail::compact
