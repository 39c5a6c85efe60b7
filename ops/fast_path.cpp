#include "ops/fast_path.h"

#include "ops/rules.h"
#include "ops/tiny_call.h"

namespace lanewise::detail {
namespace fast_path {

bool Given::run_with_options(SelectedOp op, DType dtype, Access access, Rows& rows,
                             const KernelTable& table) const {
  KernelConfig config;
  Status unused;
  return check_options(op, operands, options, dtype, config, unused) &&
         run_loop(table, config.row, &config.params, dtype, access, rows);
}

// Beside a float32 or float64 tensor, a tiny one of an earlier dtype is cast to that first.
[[gnu::noinline]] static bool try_promoting(SelectedOp op, Operands operands,
                                            const MutableView& out, const Options& options,
                                            const KernelTable& table) {
  const int narrow = operands[0]->dtype() < operands[1]->dtype() ? 0 : 1;
  const DType dtype = operands[1 - narrow]->dtype();
  const View view = operands[narrow]->view();
  Dense to;
  Dense from;
  if (gives_bool(op->family) || op.is(Family::assignment) ||
      (op.has(kSubtracts) && view.dtype == DType::boolean) ||
      (dtype != DType::float32 && dtype != DType::float64) || !is_real(dtype) ||
      !is_real(view.dtype) || out.dtype != dtype || !to.read(out, size_of(dtype)) ||
      !from.read(view, size_of(view.dtype), out.shape, to) || from.count > kTinyCount)
    return false;
  double elements[kTinyCount];
  const MutableView cast{elements, dtype, view.shape};
  run_cast(table, cast, view, from.count);
  const Operand promoted(cast);
  operands[narrow] = &promoted;
  return try_loop<2>(op, Given{operands, options}, out, table);
}

}  // namespace fast_path

bool try_fast_path(Op called, const Operands& operands, const MutableView& out,
                   const Options& options, const KernelTable& table) {
  const fast_path::Given inputs{operands, options};
  if (!is_plain_call(called, inputs)) return false;
  const SelectedOp op(called);
  if (!kIsCompact && is_square(op, operands, out.dtype) && !is_complex(inputs[1].dtype()))
    return try_fast_path(Op::mul, {operands[0], operands[0]}, out, options, table);
  const bool promotes = !kIsCompact && op.arity() == 2 && inputs[0].dtype() != inputs[1].dtype() &&
                        inputs[0].shape().rank > 0 && inputs[1].shape().rank > 0;
  if (promotes) return fast_path::try_promoting(op, operands, out, options, table);
  return try_plain_call(op, inputs, out, table) ||
         (!kIsCompact && fast_path::try_tiny_call(op, operands, out, options, table));
}

}  // namespace lanewise::detail
