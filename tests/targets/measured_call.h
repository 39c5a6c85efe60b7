// Makes a call through the C API where that can say it, and on bare metal measures its stack.
#pragma once

#include <cstring>

#include "kernels/core/bits.h"
#include "lanewise.h"
#include "lanewise_c.h"

namespace lanewise::test {

#ifdef __linux__
constexpr int kPaintedWords = 0;
#else
constexpr int kPaintedWords = 768;
#endif

inline int deepest_stack = 0;  // In bytes.

// Paints the memory below the caller's frame, and afterwards looks how far the paint is gone.
class StackGauge {
 public:
  LANEWISE_INLINE StackGauge() {
#ifndef __linux__
    asm volatile("mov %0, sp" : "=r"(top_));
#endif
    for (int i = 1; i <= kPaintedWords; ++i) top_[-i] = kPaint;
  }

  LANEWISE_INLINE ~StackGauge() {
    int used = kPaintedWords;
    while (used > 0 && top_[-used] == kPaint) --used;
    deepest_stack = detail::larger(deepest_stack, 4 * used);
  }

 private:
  static constexpr uint32_t kPaint = 0xc5a3c5a3;

  volatile uint32_t* top_ = nullptr;
};

inline lanewise_number to_c(const void* data, DType dtype) {
  if (dtype == DType::boolean) return lanewise_boolean(detail::load<bool>(data));
  if (dtype == DType::int64) return lanewise_integer(detail::load<int64_t>(data));
  return dtype == DType::float64 ? lanewise_real(detail::load<double>(data)) : lanewise_number{};
}

[[gnu::noinline]] inline Status measured_call(Op op, const Operand* in, int count,
                                              const MutableView& out, const Options& options = {}) {
  lanewise_input inputs[3] = {};
  for (int i = 0; i < count; ++i) {
    const auto [data, dtype, shape, strides] = in[i].view();
    inputs[i] = {data, static_cast<lanewise_dtype>(dtype), shape.rank, shape.sizes, strides, {}};
    if (!in[i].is_scalar()) continue;
    inputs[i].number = to_c(data, dtype);
    if (inputs[i].number.kind != 0) continue;
    const StackGauge gauge;
    return count == 2 ? apply(op, in[0], in[1], out, options)
                      : apply_ternary(op, in[0], in[1], in[2], out, options);
  }
  const lanewise_output output{out.data, static_cast<lanewise_dtype>(out.dtype), out.shape.rank,
                               out.shape.sizes, out.strides};
  const lanewise_options all{to_c(options.alpha.data(), options.alpha.dtype()),
                             to_c(options.value.data(), options.value.dtype()),
                             options.rtol,
                             options.atol,
                             options.p,
                             options.equal_nan,
                             static_cast<lanewise_dtype>(options.default_float)};
  const lanewise_status status = [&]() __attribute__((always_inline)) {
    const StackGauge gauge;
    return lanewise_apply(static_cast<lanewise_op>(op), inputs, count, &output, &all, nullptr);
  }();
  return status.code == lanewise_ok ? Status()
                                    : Status(static_cast<Code>(status.code), status.message);
}

[[gnu::noinline]] inline Status measured_compare(const View& a, const View& b,
                                                 const lanewise_tolerance& tolerance,
                                                 lanewise_report& report) {
  const lanewise_input in[] = {
      {a.data, static_cast<lanewise_dtype>(a.dtype), a.shape.rank, a.shape.sizes, a.strides, {}},
      {b.data, static_cast<lanewise_dtype>(b.dtype), b.shape.rank, b.shape.sizes, b.strides, {}}};
  const lanewise_status status = [&]() __attribute__((always_inline)) {
    const StackGauge gauge;
    return lanewise_compare(&in[0], &in[1], &tolerance, &report, nullptr);
  }();
  return Status(static_cast<Code>(status.code), status.message);
}

}  // namespace lanewise::test
