#include "lanewise_c.h"

#include "ops/compare.h"
#include "ops/entry.h"
#include "ops/fast_path.h"
#include "ops/plan.h"
#include "ops/program_call.h"

namespace {

using namespace lanewise;

static_assert(lanewise_float8_e5m2 == static_cast<int>(DType::float8_e5m2) &&
              lanewise_float8_e5m2 + 1 == detail::kDTypeCount);
static_assert(LANEWISE_SCRATCH_BYTES_PER_THREAD == kScratchBytesPerThread);
static_assert(lanewise_left_out == static_cast<int>(Code::left_out));
static_assert(lanewise_rule_ulps == static_cast<int>(Rule::ulps));

enum Kind : uint8_t { kNone, kBoolean, kInteger, kReal };

Scalar to_scalar(const lanewise_number& number) {
  if (number.kind == kReal) return number.value.real;
  if (number.kind == kBoolean) return number.value.integer != 0;
  return number.kind == kNone ? 1 : number.value.integer;
}

LANEWISE_ALWAYS_INLINE View to_view(const lanewise_input& input) {
  return {input.data, static_cast<DType>(input.dtype), {input.sizes, input.rank}, input.strides};
}

LANEWISE_ALWAYS_INLINE MutableView to_view(const lanewise_output& out) {
  return {out.data, static_cast<DType>(out.dtype), {out.sizes, out.rank}, out.strides};
}

LANEWISE_ALWAYS_INLINE Context to_context(const lanewise_context* context) {
  return context != nullptr ? Context{context->parallel_for, context->pool} : Context{};
}

[[gnu::noinline]] Operand to_operand(const lanewise_input& input) {
  if (input.number.kind != kNone) return to_scalar(input.number);
  return to_view(input);
}

// clang-format off
constexpr lanewise_options kDefaults{
    {}, {}, 1e-5, 1e-8, 2, false, lanewise_float32,
    Options::kOfDType, Options::kOfDType, lanewise_int8, false, lanewise_float32};
// clang-format on

Options to_options(const lanewise_options* given) {
  const lanewise_options& o = given != nullptr ? *given : kDefaults;
  // A build that cannot read the last members is spared copying them.
  static constexpr lanewise_options kUnread{};
  const lanewise_options& q = detail::selected::kHasQuantization ? o : kUnread;
  return {to_scalar(o.alpha),
          o.rtol,
          o.atol,
          o.equal_nan,
          static_cast<DType>(o.default_float),
          to_scalar(o.value),
          o.p,
          q.quant_min,
          q.quant_max,
          static_cast<DType>(q.dtype),
          q.per_token,
          static_cast<DType>(q.out_dtype)};
}

// The arguments as the fast path reads them. On a microcontroller, making Operands and Options of
// them would take longer than a small call does.
struct GivenInC {
  struct Input {
    bool is_scalar() const { return x.number.kind != kNone; }
    DType dtype() const { return static_cast<DType>(x.dtype); }  // Of a tensor.
    View view() const {
      if (!is_scalar()) return to_view(x);
      return {&x.number.value, x.number.kind == kReal      ? DType::float64
                               : x.number.kind == kInteger ? DType::int64
                                                           : DType::boolean};
    }

    const lanewise_input& x;
  };

  Input operator[](int i) const { return {inputs[i]}; }
  int count() const { return input_count; }
  DType default_float() const { return static_cast<DType>(options.default_float); }
  bool is_alpha_one() const {
    return options.alpha.kind == kNone ||
           (options.alpha.kind == kInteger && options.alpha.value.integer == 1);
  }

  const lanewise_input* inputs;
  int input_count;
  const lanewise_options& options;
};

// The two types have the same bytes, so the Status is made in place and takes no more stack.
template <class Step>
LANEWISE_ALWAYS_INLINE lanewise_status status_of(const Step& step) {
  static_assert(sizeof(lanewise_status) == sizeof(Status) && std::is_standard_layout_v<Status>);
  lanewise_status status;
  new (&status) Status(step());
  return status;
}

[[gnu::noinline]] Status refuse(const char* format, int count = 0) {
  Status status;
  (void)detail::fail(status, Code::invalid_argument, format, count);
  return status;
}

// Calls `body` with the inputs and options as C++ has them.
template <class Body>
LANEWISE_ALWAYS_INLINE Status with_inputs(const lanewise_input* inputs, int count,
                                          const lanewise_options* options, const void* out,
                                          const Body& body) {
  if (count < 1 || count > 3) return refuse("count is %, not 1, 2 or 3", count);
  if (inputs == nullptr || out == nullptr) return refuse("inputs or out is null");
  const Operand in[] = {to_operand(inputs[0]), to_operand(inputs[count / 2]),
                        to_operand(inputs[count - 1])};
  return body({&in[0], count > 1 ? &in[1] : nullptr, count == 3 ? &in[2] : nullptr},
              to_options(options));
}

// The same for the inputs and outputs of a program, which share one array to save stack. Past a
// limit it is left unfilled, and the call refuses the count.
template <class Body>
LANEWISE_ALWAYS_INLINE lanewise_status with_views(const lanewise_input* inputs, int count,
                                                  const lanewise_output* outputs, int output_count,
                                                  const Body& body) {
  return status_of([&] {
    if (inputs == nullptr || outputs == nullptr) return refuse("fused: inputs or out is null");
    static_assert(sizeof(View) == sizeof(MutableView));
    alignas(View) char room[detail::kFusedSlots * sizeof(View)];
    char* next = room;
    for (int i = 0; i < detail::smaller(count, detail::kMaxInputs); ++i, next += sizeof(View)) {
      if (inputs[i].number.kind != kNone)
        return refuse("fused: inputs[%] must be a tensor; numbers go in the program", i);
      new (next) View(to_view(inputs[i]));
    }
    const auto* views = reinterpret_cast<const MutableView*>(next);
    for (int i = 0; i < output_count && next != std::end(room); ++i, next += sizeof(View))
      new (next) MutableView(to_view(outputs[i]));
    return body(reinterpret_cast<const View*>(room), views);
  });
}

template <class Inputs = GivenInC>
LANEWISE_ALWAYS_INLINE bool ran_directly(Op op, const Inputs& inputs, const lanewise_output* out) {
  if constexpr (detail::kIsCompact) {
    return inputs.inputs != nullptr && out != nullptr &&
           detail::fast_path::is_plain_call(op, inputs) &&
           detail::fast_path::try_plain_call(op, inputs, to_view(*out), detail::kCompactTable);
  }
  return false;
}

}  // namespace

lanewise_number lanewise_boolean(bool value) { return {{value ? 1 : 0}, kBoolean}; }

lanewise_number lanewise_integer(int64_t value) { return {{value}, kInteger}; }

lanewise_number lanewise_real(double value) {
  lanewise_number number{{}, kReal};
  number.value.real = value;
  return number;
}

lanewise_options lanewise_default_options() { return kDefaults; }

lanewise_status lanewise_apply(lanewise_op op, const lanewise_input* inputs, int count,
                               const lanewise_output* out, const lanewise_options* options,
                               const lanewise_context* context) {
  const auto called = static_cast<Op>(op);
  return status_of([&]() __attribute__((always_inline)) {
    if (ran_directly(called, {inputs, count, options != nullptr ? *options : kDefaults}, out))
      return Status();
    return with_inputs(inputs, count, options, out,
                       [&](const detail::Operands& in, const Options& all) {
                         const MutableView view = to_view(*out);
                         const Context pool = to_context(context);
                         return (detail::kIsCompact ? detail::apply_in_general : detail::apply_to)(
                             called, in, view, all, pool);
                       });
  });
}

lanewise_status lanewise_result_type(lanewise_op op, const lanewise_input* inputs, int count,
                                     const lanewise_options* options, lanewise_dtype* out) {
  return status_of([&] {
    return with_inputs(
        inputs, count, options, out, [&](const detail::Operands& in, const Options& all) {
          DType result{};
          const Status status = detail::result_type_of(static_cast<Op>(op), in, all, result);
          if (status.ok()) *out = static_cast<lanewise_dtype>(result);
          return status;
        });
  });
}

lanewise_status lanewise_broadcast_shapes(const lanewise_input* self, const lanewise_input* other,
                                          int64_t* sizes, int capacity, int* rank) {
  return status_of([&] {
    if (self == nullptr || other == nullptr || rank == nullptr)
      return refuse("self, other or rank is null");
    const Result<Shape> result =
        broadcast_shapes(to_operand(*self).shape(), to_operand(*other).shape(), sizes, capacity);
    if (result.ok()) *rank = result.value().rank;
    return result.status();
  });
}

lanewise_status lanewise_compare(const lanewise_input* actual, const lanewise_input* expected,
                                 const lanewise_tolerance* tolerance, lanewise_report* report,
                                 const lanewise_context* context) {
  return status_of([&]() __attribute__((always_inline)) {
    if (actual == nullptr || expected == nullptr || report == nullptr)
      return refuse("compare: actual, expected or report is null");
    if (actual->number.kind != kNone || expected->number.kind != kNone)
      return refuse("compare: actual and expected must be tensors, not numbers");
    if (tolerance != nullptr && tolerance->rule > lanewise_rule_ulps)
      return refuse("compare: there is no rule %", tolerance->rule);
    const lanewise_tolerance* t = tolerance;
    return detail::compare_into(
        to_view(*actual), to_view(*expected),
        t == nullptr ? Tolerance()
                     : detail::tolerance_of(Rule{t->rule}, t->rtol, t->atol, t->equal_nan, t->ulps),
        to_context(context), *report);
  });
}

lanewise_status lanewise_fused_multi(const char* program, const lanewise_input* inputs, int count,
                                     const lanewise_output* outputs, int output_count,
                                     const lanewise_context* context) {
  return with_views(
      inputs, count, outputs, output_count, [&](const View* in, const MutableView* out) {
        return fused_multi(program, in, count, out, output_count, to_context(context));
      });
}

lanewise_status lanewise_fused(const char* program, const lanewise_input* inputs, int count,
                               const lanewise_output* out, const lanewise_context* context) {
  return lanewise_fused_multi(program, inputs, count, out, 1, context);
}

size_t lanewise_plan_bytes(lanewise_op op) { return plan_bytes(static_cast<Op>(op)); }

size_t lanewise_fused_plan_bytes(const char* program) { return plan_bytes(program); }

lanewise_status lanewise_prepare(lanewise_op op, const lanewise_input* inputs, int count,
                                 const lanewise_output* outputs, int output_count,
                                 const lanewise_options* options, lanewise_memory storage,
                                 const lanewise_plan** plan) {
  return status_of([&] {
    return with_inputs(
        inputs, count, options, outputs, [&](const detail::Operands& in, const Options& all) {
          if (plan == nullptr) return refuse("plan is null");
          const MutableView out = output_count > 0 ? to_view(*outputs) : MutableView();
          const Plan* made = nullptr;
          const Status status = detail::prepare_op(static_cast<Op>(op), in, &out, output_count,
                                                   {storage.data, storage.bytes}, all, made);
          if (status.ok()) *plan = reinterpret_cast<const lanewise_plan*>(made);
          return status;
        });
  });
}

lanewise_status lanewise_prepare_fused(const char* program, const lanewise_input* inputs, int count,
                                       const lanewise_output* outputs, int output_count,
                                       lanewise_memory storage, const lanewise_plan** plan) {
  return with_views(
      inputs, count, outputs, output_count, [&](const View* in, const MutableView* out) {
        if (plan == nullptr) return refuse("plan is null");
        const Result<const Plan*> made =
            prepare(program, in, count, out, output_count, {storage.data, storage.bytes});
        if (made.ok()) *plan = reinterpret_cast<const lanewise_plan*>(made.value());
        return made.status();
      });
}

lanewise_status lanewise_run(const lanewise_plan* plan, const void* const* inputs, int count,
                             void* const* outputs, int output_count,
                             const lanewise_context* context, const lanewise_memory* scratch) {
  return status_of([&]() __attribute__((always_inline)) {
    const auto* made = reinterpret_cast<const Plan*>(plan);
    if (detail::ran_one_loop(made, inputs, count, outputs, output_count)) return Status();
    return detail::run_in_general(
        made, inputs, count, outputs, output_count, to_context(context),
        scratch != nullptr ? Memory{scratch->data, scratch->bytes} : Memory());
  });
}
