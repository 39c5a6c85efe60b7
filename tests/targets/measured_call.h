// Makes a call through the C API where that can say it, and on bare metal measures its stack.
#pragma once

#include <cstring>

#include "kernels/core/bits.h"
#include "lanewise.h"
#include "lanewise_c.h"

namespace lanewise::test {

#ifdef LANEWISE_BARE_METAL
constexpr bool kMeasuresStack = true;
#else
constexpr bool kMeasuresStack = false;
#endif

struct StackUse {
  int painted_words;  // More than size_report.py allows.
  int deepest = 0;    // In bytes.
};

inline StackUse stack_of_ops{768};
inline StackUse stack_of_fused{2048};
inline StackUse stack_of_long_fused{2048};

// Paints the memory below the caller's frame, and afterwards looks how far the paint is gone.
class StackGauge {
 public:
  LANEWISE_INLINE explicit StackGauge(StackUse& use = stack_of_ops) : use_(use) {
#ifdef LANEWISE_BARE_METAL
    asm volatile("mov %0, sp" : "=r"(top_));
#endif
    for (int i = 1; kMeasuresStack && i <= use_.painted_words; ++i) top_[-i] = kPaint;
  }

  LANEWISE_INLINE ~StackGauge() {
    int used = kMeasuresStack ? use_.painted_words : 0;
    while (used > 0 && top_[-used] == kPaint) --used;
    use_.deepest = detail::larger(use_.deepest, 4 * used);
  }

 private:
  static constexpr uint32_t kPaint = 0xc5a3c5a3;

  StackUse& use_;
  volatile uint32_t* top_ = nullptr;
};

inline lanewise_input to_c(const View& x) {
  return {x.data, static_cast<lanewise_dtype>(x.dtype), x.shape.rank, x.shape.sizes, x.strides, {}};
}

inline lanewise_output to_c(const MutableView& x) {
  return {x.data, static_cast<lanewise_dtype>(x.dtype), x.shape.rank, x.shape.sizes, x.strides};
}

inline lanewise_number to_c(const void* data, DType dtype) {
  if (dtype == DType::boolean) return lanewise_boolean(detail::load<bool>(data));
  if (dtype == DType::int64) return lanewise_integer(detail::load<int64_t>(data));
  return dtype == DType::float64 ? lanewise_real(detail::load<double>(data)) : lanewise_number{};
}

[[gnu::noinline]] inline Status measured_call(Op op, const Operand* in, int count,
                                              const MutableView& out, const Options& options = {}) {
  lanewise_input inputs[3] = {};
  for (int i = 0; i < count; ++i) {
    inputs[i] = to_c(in[i].view());
    if (!in[i].is_scalar()) continue;
    inputs[i].number = to_c(inputs[i].data, in[i].dtype());
    if (inputs[i].number.kind != 0) continue;
    const StackGauge gauge;
    if (count == 1) return apply_unary(op, in[0], out, options);
    return count == 2 ? apply(op, in[0], in[1], out, options)
                      : apply_ternary(op, in[0], in[1], in[2], out, options);
  }
  const lanewise_output output = to_c(out);
  const lanewise_options all{to_c(options.alpha.data(), options.alpha.dtype()),
                             to_c(options.value.data(), options.value.dtype()),
                             options.rtol,
                             options.atol,
                             options.p,
                             options.equal_nan,
                             static_cast<lanewise_dtype>(options.default_float),
                             options.quant_min,
                             options.quant_max,
                             static_cast<lanewise_dtype>(options.dtype),
                             options.per_token,
                             static_cast<lanewise_dtype>(options.out_dtype)};
  const lanewise_status status = [&]() __attribute__((always_inline)) {
    const StackGauge gauge;
    return lanewise_apply(static_cast<lanewise_op>(op), inputs, count, &output, &all, nullptr);
  }();
  return status.code == lanewise_ok ? Status()
                                    : Status(static_cast<Code>(status.code), status.message);
}

[[gnu::noinline]] inline Status measured_run(Op op, const Operand* in, int count,
                                             const MutableView& out) {
  static char storage[16384];
  const Result<const Plan*> plan = prepare(op, in, count, &out, 1, {storage, sizeof(storage)});
  if (!plan.ok()) return plan.status();
  const void* data[3] = {};
  for (int i = 0; i < count; ++i) data[i] = in[i].view().data;
  const lanewise_status status = [&]() __attribute__((always_inline)) {
    const StackGauge gauge;
    return lanewise_run(reinterpret_cast<const lanewise_plan*>(plan.value()), data, count,
                        &out.data, 1, nullptr, nullptr);
  }();
  return Status(static_cast<Code>(status.code), status.message);
}

[[gnu::noinline]] inline Status measured_compare(const View& a, const View& b,
                                                 const lanewise_tolerance& tolerance,
                                                 lanewise_report& report) {
  const lanewise_input in[] = {to_c(a), to_c(b)};
  const lanewise_status status = [&]() __attribute__((always_inline)) {
    const StackGauge gauge;
    return lanewise_compare(&in[0], &in[1], &tolerance, &report, nullptr);
  }();
  return Status(static_cast<Code>(status.code), status.message);
}

[[gnu::noinline]] inline Status measured_fused(const char* program, const View* in, int count,
                                               const MutableView& out,
                                               StackUse& use = stack_of_fused) {
  lanewise_input inputs[3] = {};
  for (int i = 0; i < count; ++i) inputs[i] = to_c(in[i]);
  const lanewise_output output = to_c(out);
  const lanewise_status status = [&]() __attribute__((always_inline)) {
    const StackGauge gauge(use);
    return lanewise_fused(program, inputs, count, &output, nullptr);
  }();
  return Status(static_cast<Code>(status.code), status.message);
}

[[gnu::noinline]] inline Status measured_fused_multi(const char* program, const View* in, int count,
                                                     const MutableView (&outs)[2],
                                                     int output_count) {
  lanewise_input inputs[3] = {};
  for (int i = 0; i < count; ++i) inputs[i] = to_c(in[i]);
  const lanewise_output outputs[] = {to_c(outs[0]), to_c(outs[1])};
  const lanewise_status status = [&]() __attribute__((always_inline)) {
    const StackGauge gauge(stack_of_fused);
    return lanewise_fused_multi(program, inputs, count, outputs, output_count, nullptr);
  }();
  return Status(static_cast<Code>(status.code), status.message);
}

}  // namespace lanewise::test
