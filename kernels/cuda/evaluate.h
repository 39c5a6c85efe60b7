// One element of an op on the GPU.
#pragma once

#include "kernels/cuda/float_paths.h"
#include "kernels/op_info.h"

namespace lanewise::detail::gpu {

// The functor of any row. The host makes it, so that no thread spends time on its constructor.
class AnyFunctor {
 public:
  AnyFunctor() = default;
  AnyFunctor(int row, const Params& params);

  template <class F>
  void hold(const F& functor) {
    store(bytes_, functor);
  }

  template <class F>
  LANEWISE_THREAD const F& as() const {
    static_assert(sizeof(F) <= sizeof(bytes_) && alignof(F) <= alignof(AnyFunctor));
    return *reinterpret_cast<const F*>(bytes_);
  }

 private:
  alignas(double) char bytes_[40];
};

// Rows with the same functor share their code.
template <int kRow, int kEarlier = 0>
constexpr int first_row_like() {
  if constexpr (std::is_same_v<FunctorOf<kRow>, FunctorOf<kEarlier>>) {
    return kEarlier;
  } else {
    return first_row_like<kRow, kEarlier + 1>();
  }
}

template <class T>
LANEWISE_THREAD T positive_power(T x, T y) {
  if constexpr (std::is_same_v<T, float>) {
    if (const auto fast = fast_power(x, y); fast.fallback == 0) return fast.value;
  }
  return power_from(log_of(x), y);
}

// Power's own result. A thread can branch, and so skips the steps that its operands do not need.
template <class T>
LANEWISE_THREAD T float_power(T x, T y) {
  const bool is_special = Power::needs_finish(x, y) != 0;
  T result{};
  if (is_special && Power::simplify(y, [&](auto simple) { result = simple(x, y); })) return result;
  result = positive_power(x == 0 ? 1 : absolute(x), y);  // finish() has the powers of 0.
  return is_special ? Power::finish(x, y, result) : result;
}

// Kept out of line, since it is long and would be repeated for every lane.
template <class F, class A, class... B>
#ifdef __CUDACC__
__host__ __device__ __noinline__
#endif
    auto
    evaluate_exactly(F f, A a, B... b) {
  if constexpr (std::is_same_v<F, Power> && kIsFloat<A>) {
    return float_power(a, b...);
  } else if constexpr (std::is_same_v<F, Hypotenuse> && std::is_same_v<A, float>) {
    const auto fast = fast_hypot(a, b...);
    return fast.fallback == 0 ? fast.value : f(a, b...);
  } else {
    return f(a, b...);
  }
}

template <class F, class A, class B>
LANEWISE_THREAD auto evaluate_defined(const F& f, A a, B b) {
  if constexpr (F::template kHasFastPath<A, B>) {
    const auto fast = f.fast_path(a, b);
    if (fast.fallback != 0) return evaluate_exactly(f, a, b);
    return static_cast<decltype(f(a, b))>(fast.value);
  } else if constexpr (std::is_same_v<F, Power>) {
    return b == 2 ? SimplePower<4>{}(a, b) : evaluate_exactly(f, a, b);
  } else if constexpr (F::kIsCostly) {
    return evaluate_exactly(f, a, b);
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

// On as many of the values as the functor takes.
template <class F, class A, class B>
LANEWISE_THREAD auto evaluate_first(const F& f, A a, [[maybe_unused]] B b, [[maybe_unused]] B c) {
  if constexpr (F::kInputs == 1 && F::kIsCostly) {
    return evaluate_exactly(f, a);
  } else if constexpr (F::kInputs == 1) {
    return f(a);
  } else if constexpr (F::kInputs == 3) {
    return f(a, b, c);
  } else {
    return evaluate(f, a, b);
  }
}

}  // namespace lanewise::detail::gpu
