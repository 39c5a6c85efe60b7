#include "ops/compare.h"

#include "kernels/core/overlap.h"
#include "kernels/cpu/device.h"
#include "kernels/cpu/select.h"
#include "ops/rules.h"
#include "ops/views.h"

namespace lanewise {
namespace detail {
namespace {

bool check_limits(const Tolerance& tolerance, const Tolerance::Limits& limits, Status& status) {
  if (!check_tolerance("rtol", limits.rtol, status) ||
      !check_tolerance("atol", limits.atol, status))
    return false;
  if (tolerance.rule() == Rule::symmetric && limits.rtol > 1) {
    return fail(status, Code::invalid_argument, "a symmetric rtol must be at most 1, but is %",
                limits.rtol);
  }
  if (tolerance.rule() == Rule::ulps && limits.rtol + limits.atol != 0) {
    return fail(status, Code::invalid_argument,
                "a tolerance in ULPs has no rtol or atol, but they are % and %", limits.rtol,
                limits.atol);
  }
  return tolerance.max_ulps() >= 0 ||
         fail(status, Code::invalid_argument,
              "ulps must be greater than or equal to zero, but is %", tolerance.max_ulps());
}

// The loops read the inputs as isclose does.
[[gnu::noinline]] void choose_compare_casts(const View& actual, const View& expected,
                                            KernelConfig& config) {
  const Operand in[] = {actual, expected};
  config.row = static_cast<int>(Op::isclose);
  for (bool& on_host : config.on_host) on_host = false;
  choose_casts(Op::isclose, {&in[0], &in[1]}, DType::boolean, config);
}

void set_shape(const Broadcast& whole, Subject& subject) {
  subject.rank = smaller(whole.rank(), kMaxRank);
  for (int64_t& size : subject.sizes) size = 1;
  for (int back = 0; back < whole.rank(); ++back) {
    int64_t& size = subject.sizes[larger(subject.rank - 1 - back, 0)];
    // Only beside an empty dimension.
    if (__builtin_mul_overflow(size, whole.size(back), &size)) size = 0;
  }
}

}  // namespace

bool check_comparable(DType actual, DType expected, const Tolerance& tolerance, Status& status) {
  if (!selected::kHasCompare)
    return fail(status, Code::left_out, "LANEWISE_OPS leaves this op out");
  return check_dtype(kCompareNames[0], actual, status) &&
         check_dtype(kCompareNames[1], expected, status) &&
         check_limits(tolerance, tolerance.limits_for(actual, expected), status);
}

bool plan_compare(const View& actual, const View& expected, const Tolerance& tolerance,
                  const void* report, ComparePlan& plan, Status& status) {
  const Broadcast whole{{actual.shape, expected.shape}};
  plan.views[kLeft] = actual;
  plan.views[kRight] = expected;
  plan.views[kThird].dtype = DType::uint8;  // Whose strides are positions.
  if (!check_comparable(actual.dtype, expected.dtype, tolerance, status) ||
      !check_memory(kCompareNames[0], actual, status) ||
      !check_memory(kCompareNames[1], expected, status) || !whole.check(kCompareNames, status) ||
      !make_space(plan.views, whole, kIsCompact ? Visit::row_major : Visit::numbered, plan.space,
                  status))
    return false;

  Subject& subject = plan.subject;
  const auto begin = reinterpret_cast<uintptr_t>(report);
  for (const Slot slot : {kLeft, kRight}) {
    const View& view = plan.views[slot];
    if (plan.space.count > 0 &&
        address_range_of(plan.space, view, slot).meets({begin, begin + sizeof(Report)})) {
      return fail(status, Code::overlap, "the report lies within % %", kCompareNames[slot - kLeft],
                  view.shape);
    }
    subject.data[slot - kLeft] = static_cast<const char*>(view.data);
    subject.dtypes[slot - kLeft] = view.dtype;
  }
  subject.criterion = {tolerance, tolerance.limits_for(actual.dtype, expected.dtype),
                       coarser_format(actual.dtype, expected.dtype)};
  subject.count = plan.space.count;
  set_shape(whole, subject);
  choose_compare_casts(actual, expected, plan.config);
  return true;
}

bool read_rule(const char* name, size_t length, Rule& rule, Status& status) {
  const Excerpt given(name, length);
  for (const Rule known : {Rule::asymmetric, Rule::symmetric, Rule::ulps}) {
    rule = known;
    const char* wanted = kRuleNames[static_cast<int>(known)];
    for (int i = 0; wanted[i] == given.text[i]; ++i) {
      if (wanted[i] == '\0') return true;
    }
  }
  return fail(status, Code::invalid_argument,
              "expected rule to be one of 'asymmetric', 'symmetric' or 'ulps', but found '%'",
              given.text);
}

Status compare_into(const View& actual, const View& expected, const Tolerance& tolerance,
                    const Context& context, lanewise_report& report) {
  Status status;
  const KernelTable* table = chosen_table(status);
  ComparePlan plan;
  if (table == nullptr || !plan_compare(actual, expected, tolerance, &report, plan, status)) {
    Message::prefix(status, "compare");
  } else if (selected::kHasCompare) {
    CpuDevice(*table, context).compare(plan, report);
  }
  return status;
}

}  // namespace detail

// The result is filled in where it lies, since a second one would not fit on a small stack.
Result<Report> compare(const View& actual, const View& expected, const Tolerance& tolerance,
                       const Context& context) {
  Result<Report> result;
  auto& report = const_cast<Report&>(result.value());
  (void)detail::passes(const_cast<Status&>(result.status()), [&] {
    return detail::compare_into(actual, expected, tolerance, context, report);
  });
  return result;
}

}  // namespace lanewise
