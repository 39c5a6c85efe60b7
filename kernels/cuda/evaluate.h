// One element of an op on the GPU.
#pragma once

#include "kernels/cuda/thread.h"
#include "kernels/math/table.h"

namespace lanewise::detail::gpu {

// The functor of any row. The host makes it, so that no thread spends time on its constructor.
class AnyFunctor {
 public:
  AnyFunctor() = default;
  AnyFunctor(int row, const Params& params);

  template <class F>
  LANEWISE_THREAD const F& as() const {
    static_assert(sizeof(F) <= sizeof(bytes_) && alignof(F) <= alignof(AnyFunctor));
    return *reinterpret_cast<const F*>(bytes_);
  }

 private:
  alignas(double) char bytes_[40];
};

// Kept out of line, since it is long, seldom runs, and would be repeated for every lane.
template <class F, class A, class B>
#ifdef __CUDACC__
__host__ __device__ __noinline__
#endif
    auto
    evaluate_exactly(F f, A a, B b) {
  return f(a, b);
}

template <class F, class A, class B>
LANEWISE_THREAD auto evaluate_defined(const F& f, A a, B b) {
  if constexpr (F::template kHasShortcut<A, B>) {
    const auto guess = f.shortcut(a, b);
    if (guess.doubt != 0) return evaluate_exactly(f, a, b);
    return static_cast<decltype(f(a, b))>(guess.value);
  } else {
    return f(a, b);
  }
}

// Integer division by zero gives 0: an error would have to wait for the GPU.
template <class F, class A, class B>
LANEWISE_THREAD auto evaluate(const F& f, A a, B b) {
  if constexpr (kDividesIntegers<F> && std::is_integral_v<A>) {
    const A result = evaluate_defined(f, a, b == 0 ? B{1} : b);
    return b == 0 ? A{0} : result;
  } else {
    return evaluate_defined(f, a, b);
  }
}

}  // namespace lanewise::detail::gpu
