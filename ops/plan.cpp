// prepare and run. A plan is a call without its pointers, and the CPU's schedule for it.
#include "ops/plan.h"

#include "kernels/cpu/device.h"
#include "kernels/cpu/select.h"
#include "kernels/cpu/threads.h"
#include "ops/entry.h"
#include "ops/op_call.h"
#include "ops/program_call.h"

#ifdef LANEWISE_COMPACT
#include "kernels/compact/schedule.h"
#else
#include "kernels/cpu/schedule.h"
#endif

namespace lanewise {
namespace detail {
namespace {

// The copies of the tensors' sizes and strides follow it.
template <int kTensors>
struct PlanOf : Plan {
  static constexpr int8_t kConstant = -1;

  PlanOf(const Call<kTensors>& checked, const KernelTable& kernels, int count)
      : Plan{run_it, count, checked.output_count()}, call(checked), table(kernels) {
    for (auto& own : program) call.copy_program_to(own);
  }

  static constexpr size_t bytes_for(size_t words) {
    return alignof(PlanOf) - 1 + sizeof(PlanOf) + words * sizeof(int64_t);
  }

  bool run_checked(const void* const* inputs, int count, void* const* outputs,
                   const CpuDevice& device, Status& status) const {
    if (count != given_count) {
      return fail(status, Code::invalid_argument, "the plan has % inputs, but was given %",
                  given_count, count);
    }
    ViewsOf<kTensors> now;
    const ParsedProgram steps = call.program();
    for (int slot = 1; slot <= steps.input_count; ++slot) {
      now[slot] = views[slot];
      if (places[slot] != kConstant) now[slot].data = inputs[places[slot]];
    }
    for (int output = 0; output < call.output_count(); ++output) {
      const int slot = steps.slot_of_output(output);
      now[slot] = views[slot];
      now[slot].data = outputs[output];
    }
    if (!call.check_input_pointers(now, status) || !call.check_values(now, device, status) ||
        !call.check_output_pointers(now, status))
      return false;
    if (space.count == 0) return call.give_empty_result(now[kOut], device, status);
    int8_t overlapping = 0;
    return call.check_overlap(now, space, true, overlapping, status) &&
           passes(status, [&] { return device.execute(schedule, now, call.sink(now, false)); });
  }

  static Status run_it(const Plan& plan, const void* const* inputs, int count, void* const* outputs,
                       const Context& context, const Memory& scratch) {
    const auto& self = static_cast<const PlanOf&>(plan);
    Status status;
    if (!self.run_checked(inputs, count, outputs, CpuDevice(self.table, context, &scratch), status))
      Message::prefix(status, kTensors == kSlotCount
                                  ? SelectedOp(self.call.program().last().op)->name
                                  : "fused");
    return status;
  }

  Call<kTensors> call;
  std::array<ProgramStorage<kMaxSteps>, kTensors == kSlotCount ? 0 : 1> program;
  const KernelTable& table;
  int8_t places[kTensors] = {};  // Of each slot's pointer, among those that run is given.
  ViewsOf<kTensors> views;
  std::array<uint64_t[2], kTensors == kSlotCount ? kTensors : 0> constants;
  IterationSpaceOf<kTensors> space;
  union {
    ScheduleOf<kTensors> schedule;  // Unless the space is empty.
  };
};

size_t words_of(const View& view) {
  return static_cast<size_t>(view.shape.rank) * (view.strides != nullptr ? 2 : 1);
}

void keep_layout(View& view, int64_t*& words) {
  for (const int64_t** array : {&view.shape.sizes, &view.strides}) {
    if (*array == nullptr) continue;
    for (int d = 0; d < view.shape.rank; ++d) words[d] = (*array)[d];
    *array = std::exchange(words, words + view.shape.rank);
  }
}

// Of the views, only numbers have data. The storage stays untouched after an error.
template <int kTensors>
PlanOf<kTensors>* make_plan(const Call<kTensors>& call, ViewsOf<kTensors>& views, int count,
                            const MutableView* outputs, int output_count, const Memory& storage,
                            const CpuDevice& device, const KernelTable& table, Status& status) {
  using Made = PlanOf<kTensors>;
  IterationSpaceOf<kTensors> space;
  const bool is_usable =
      (output_count == call.output_count() ||
       fail(status, Code::invalid_argument, "has % output%, but was given %", call.output_count(),
            call.output_count() == 1 ? "" : "s", output_count)) &&
      (outputs != nullptr || fail(status, Code::invalid_argument, "outputs is null")) &&
      call.check_input_strides(views, status) && call.check_values(views, device, status) &&
      call.check_outputs(outputs, status) && call.make_space(outputs, views, space, status);
  if (!is_usable) return nullptr;
  for (int output = 0; output < output_count; ++output)
    views[call.program().slot_of_output(output)].data = nullptr;
  size_t words = 0;
  for (const View& view : views) words += words_of(view);
  if (storage.data == nullptr || storage.bytes < Made::bytes_for(words)) {
    (void)fail(status, Code::limit_exceeded, "the plan takes % bytes, but storage has %",
               Made::bytes_for(words), storage.data == nullptr ? 0 : storage.bytes);
    return nullptr;
  }

  char* start =
      static_cast<char*>(storage.data) + -reinterpret_cast<uintptr_t>(storage.data) % alignof(Made);
  auto* plan = new (start) Made(call, table, count);
  auto* next = reinterpret_cast<int64_t*>(plan + 1);
  for (int slot = 0; slot < kTensors; ++slot) {
    keep_layout(plan->views[slot] = views[slot], next);
    plan->places[slot] = static_cast<int8_t>(slot - 1);
  }
  plan->space = space;
  if (space.count > 0) {
    new (&plan->schedule) ScheduleOf<kTensors>(table, plan->call.program(), plan->views,
                                               call.sink(views, true), plan->space);
  }
  return plan;
}

template <int kTensors>
constexpr size_t kMostBytes = PlanOf<kTensors>::bytes_for(size_t{2} * kTensors * kMaxRank);

View without_data(View view) {
  view.data = nullptr;
  return view;
}

#ifdef LANEWISE_COMPACT
// Fills in the plan's OneLoop if a dense loop does all of its work, and so has no values to check.
void find_one_loop(PlanOf<kSlotCount>& plan) {
  OneLoop& one = plan.one_loop[0];
  const ScheduleOf<kSlotCount>& schedule = plan.schedule;
  if (plan.space.count == 0 || plan.space.count > kGrain || plan.space.rank > 2 ||
      schedule.dense == nullptr || schedule.stages_rows ||
      (plan.call.program().last().op == Op::masked_fill && plan.places[kRight] != plan.kConstant))
    return;
  const Dim* dims = plan.space.dims;
  one.rows = {{}, {}, {}, {}, dims[0].size, dims[1].size, false};
  OneLoop::Input* in = one.inputs;
  for (int slot = 0; schedule.dense->sizes[slot] != 0; ++slot) {
    const Index size = schedule.dense->sizes[slot];
    Place& x = one.rows[slot] = {nullptr, dims[0].stride[slot], dims[1].stride[slot]};
    const compact::Feed& feed = schedule.feeds[slot];
    if (slot != kOut && plan.places[slot] == plan.kConstant) {
      const compact::StridedRow number{reinterpret_cast<char*>(&one.numbers[slot]), 0};
      one.numbers[slot] = plan.constants[slot][0];
      feed.convert(number, number, {reinterpret_cast<char*>(plan.constants[slot]), 0}, 1);
      x.data = number.data;
      continue;
    }
    if (feed.pitch != 0 || x.step < 0) return;
    const size_t last_byte =
        (one.rows.rows - 1) * x.step + (one.rows.cols - 1) * x.stride + size - 1;
    const Place& out = one.rows.out;
    if (slot == kOut) {
      one.last_byte = last_byte;
      continue;
    }
    *in++ = {static_cast<uint8_t>(plan.places[slot]), static_cast<uint8_t>(slot * sizeof(Place)),
             static_cast<uint8_t>(size - 1),
             size == schedule.dense->sizes[kOut] && x.stride == out.stride && x.step == out.step,
             last_byte + one.last_byte};
  }
  one.end = in;
  const Index left_stride = one.rows.left.stride;
  one.loop = compact::choose_loop(*schedule.dense, one.rows);
  while (left_stride != one.rows.left.stride && in-- != one.inputs)  // They were swapped.
    in->offset ^= offsetof(Rows, left) ^ offsetof(Rows, right);
  if (one.loop != nullptr && one.end != one.inputs && !compact::may_join(one.rows))
    one.low_bits = schedule.dense->sizes[kOut] - 1;
}
#else
void find_one_loop(PlanOf<kSlotCount>& /*plan*/) {}
#endif

}  // namespace

Status prepare_op(Op op, const Operands& given, const MutableView* outputs, int output_count,
                  const Memory& storage, const Options& options, const Plan*& result) {
  return named(op, given, [&](Status& status) {
    if (SelectedOp(op).is(Kind::scatter))
      return fail(status, Code::invalid_argument, "only an elementwise op can be prepared");
    const KernelTable* table = chosen_table(status);
    if (table == nullptr) return false;
    const int count = count_of(given);
    Operand in[] = {false, false, false};
    Operands operands{};
    for (int i = 0; i < count; ++i)
      operands[i] = &(in[i] = given[i]->is_scalar() ? *given[i] : without_data(given[i]->view()));
    const Context context;
    const CpuDevice device(*table, context);
    OpCall call(op, operands, device, status);
    if (!call.read(options)) return false;
    Views views = {{}, call.views()[kLeft], call.views()[kRight], call.views()[kThird]};
    auto* plan =
        make_plan(call, views, count, outputs, output_count, storage, device, *table, status);
    if (plan == nullptr) return false;
    for (int slot = kLeft; slot <= SelectedOp(op).arity(); ++slot) {
      const int operand = call.operand_in(slot);
      plan->places[slot] = in[operand].is_scalar() ? plan->kConstant : static_cast<int8_t>(operand);
      if (!in[operand].is_scalar()) continue;
      plan->views[slot].data =
          __builtin_memcpy(plan->constants[slot], views[slot].data, sizeof(plan->constants[slot]));
    }
    find_one_loop(*plan);
    result = plan;
    return true;
  });
}

}  // namespace detail

size_t plan_bytes(Op /*op*/) { return detail::kMostBytes<detail::kSlotCount>; }

size_t plan_bytes(const char* /*program*/) { return detail::kMostBytes<detail::kFusedSlots>; }

Result<const Plan*> prepare(Op op, const Operand* inputs, int count, const MutableView* outputs,
                            int output_count, Memory storage, const Options& options) {
  if (count < 1 || count > detail::kMaxOperands || inputs == nullptr) {
    Status status(Code::invalid_argument, "inputs is null, or count is ", count,
                  " and not 1, 2 or 3");
    detail::name_error(op, status);
    return status;
  }
  detail::Operands operands{};
  for (int i = 0; i < count; ++i) operands[i] = &inputs[i];
  const Plan* plan = nullptr;
  LANEWISE_RETURN_IF_ERROR(
      detail::prepare_op(op, operands, outputs, output_count, storage, options, plan));
  return plan;
}

Result<const Plan*> prepare(const char* program, const View* inputs, int count,
                            const MutableView* outputs, int output_count, Memory storage) {
  using namespace detail;
  Status status;
  ProgramCall call(inputs, count, status);
  const KernelTable* table = chosen_table(status);
  if (table != nullptr && call.read(program, length_of_program(program)) && selected::kHasFused) {
    FusedViews views;
    for (int i = 0; i < count; ++i) views[1 + i] = without_data(inputs[i]);
    const Context context;
    if (const Plan* plan = make_plan(call, views, count, outputs, output_count, storage,
                                     {*table, context}, *table, status))
      return plan;
  }
  Message::prefix(status, "fused");
  return status;
}

Status run(const Plan* plan, const void* const* inputs, int count, void* const* outputs,
           int output_count, const Context& context, Memory scratch) {
  if (detail::ran_one_loop(plan, inputs, count, outputs, output_count)) return {};
  return detail::run_in_general(plan, inputs, count, outputs, output_count, context, scratch);
}

Status detail::run_in_general(const Plan* plan, const void* const* inputs, int count,
                              void* const* outputs, int output_count, const Context& context,
                              const Memory& scratch) {
  if (plan == nullptr || inputs == nullptr || outputs == nullptr)
    return Status(Code::invalid_argument, "run: plan, inputs or outputs is null");
  if (output_count != plan->output_count) {
    return Status(Code::invalid_argument, "run: the plan has ", plan->output_count,
                  plan->output_count == 1 ? " output" : " outputs", ", but was given ",
                  output_count);
  }
  return plan->run(*plan, inputs, count, outputs, context, scratch);
}

}  // namespace lanewise
