#include "lanewise.h"

#include "kernels/cpu/device.h"
#include "kernels/cpu/select.h"
#include "ops/entry.h"
#include "ops/fast_path.h"
#include "ops/op_call.h"
#include "ops/program_call.h"

namespace lanewise {

namespace detail {

template <bool kTriesFastPath>
LANEWISE_ALWAYS_INLINE static Status apply_op(Op op, const Operands& operands,
                                              const MutableView& out, const Options& options,
                                              const Context& context) {
  Status status;
  if (const KernelTable* table = chosen_table(status)) {
    if (kTriesFastPath && try_fast_path(op, operands, out, options, *table)) return status;
    if (check_op(op, operands, status)) {
      const CpuDevice device(*table, context);
      OpCall call(op, operands, device, status);
      if (call.check_inputs(options) && call.run(out)) return status;
    }
  }
  name_error(op, status);
  return status;
}

Status apply_to(Op op, const Operands& operands, const MutableView& out, const Options& options,
                const Context& context) {
  return apply_op<true>(op, operands, out, options, context);
}

Status apply_in_general(Op op, const Operands& operands, const MutableView& out,
                        const Options& options, const Context& context) {
  return apply_op<false>(op, operands, out, options, context);
}

}  // namespace detail

Status detail::result_type_of(Op op, const Operands& operands, const Options& options,
                              DType& result) {
  return named(op, operands,
               [&](Status& status) { return check_dtypes(op, operands, options, result, status); });
}

Status apply_unary(Op op, const Operand& self, const MutableView& out, const Options& options,
                   const Context& context) {
  return detail::apply_to(op, {&self}, out, options, context);
}

Status apply(Op op, const Operand& self, const Operand& other, const MutableView& out,
             const Options& options, const Context& context) {
  return detail::apply_to(op, {&self, &other}, out, options, context);
}

Status apply_ternary(Op op, const Operand& first, const Operand& second, const Operand& third,
                     const MutableView& out, const Options& options, const Context& context) {
  return detail::apply_to(op, {&first, &second, &third}, out, options, context);
}

Result<DType> result_type_unary(Op op, const Operand& self, const Options& options) {
  DType result{};
  LANEWISE_RETURN_IF_ERROR(detail::result_type_of(op, {&self}, options, result));
  return result;
}

Result<DType> result_type(Op op, const Operand& self, const Operand& other,
                          const Options& options) {
  DType result{};
  LANEWISE_RETURN_IF_ERROR(detail::result_type_of(op, {&self, &other}, options, result));
  return result;
}

Result<DType> result_type_ternary(Op op, const Operand& first, const Operand& second,
                                  const Operand& third, const Options& options) {
  DType result{};
  LANEWISE_RETURN_IF_ERROR(detail::result_type_of(op, {&first, &second, &third}, options, result));
  return result;
}

namespace detail {

template <int kSteps>
[[gnu::noinline]] static bool run_program(const char* program, size_t length, const View* inputs,
                                          int count, const MutableView* outputs, int output_count,
                                          const Context& context, Status& status) {
  ProgramCallOf<kSteps> call(inputs, count, status);
  const KernelTable* table = chosen_table(status);
  if (table == nullptr || !call.read(program, length) || !selected::kHasFused) return false;
  const CpuDevice device(*table, context);
  return call.check_output_count(output_count) && call.check_data(device) &&
         call.run(device, outputs);
}

}  // namespace detail

Status fused_multi(const char* program, const View* inputs, int count, const MutableView* outputs,
                   int output_count, const Context& context) {
  using namespace detail;
  const size_t length = length_of_program(program);
  int steps = 0;
  for (size_t i = 0; i < length; ++i) steps += program[i] == ';' ? 1 : 0;
  const auto run = steps <= kFewSteps ? run_program<kFewSteps> : run_program<kMaxSteps>;
  Status status;
  if (!(outputs != nullptr || fail(status, Code::invalid_argument, "outputs is null")) ||
      !run(program, length, inputs, count, outputs, output_count, context, status))
    Message::prefix(status, "fused");
  return status;
}

Status fused(const char* program, const View* inputs, int count, const MutableView& out,
             const Context& context) {
  return fused_multi(program, inputs, count, &out, 1, context);
}

Result<DType> fused_result_type(const char* program, const View* inputs, int count) {
  Status status;
  detail::ProgramCall call(inputs, count, status);
  if (call.read(program, detail::length_of_program(program))) return call.result_dtype();
  detail::Message::prefix(status, "fused");
  return status;
}

Result<Shape> broadcast_shapes(Shape self, Shape other, int64_t* sizes, int capacity) {
  const detail::Broadcast both{{self, other}};
  Status status;
  if (!detail::check_shape("self", self, status) || !detail::check_shape("other", other, status) ||
      !both.check(detail::operands::pair.names, status))
    return status;
  const int rank = both.rank();
  if (rank > (sizes == nullptr ? 0 : capacity)) {
    return Status(Code::limit_exceeded, "sizes has no room for ", rank, " dimensions");
  }
  for (int back = 0; back < rank; ++back) {
    sizes[rank - 1 - back] = both.size(back);
  }
  return Shape(sizes, rank);
}

}  // namespace lanewise
