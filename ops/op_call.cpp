#include "ops/op_call.h"

#include <utility>

namespace lanewise::detail {

OpCall::OpCall(Op op, const Operands& operands, const Device& device, Status& status,
               OnHost on_host)
    : on_host_(on_host), device_(device), status_(status), operands_(operands) {
  steps_[0].op = op;
  count_ = 1;
  input_count_ = SelectedOp(op).arity();
}

bool OpCall::read(const Options& options) {
  Step& step = steps_[0];
  const SelectedOp op(step.op);
  DType result{};
  if (!check_dtypes(op, operands_, options, result, status_) || !check_shapes()) return false;
  for (bool& on_host : step.config.on_host) on_host = false;
  for (int i = 0; i < op.operand_count(); ++i) {
    const Slot slot = op.slot_of(i);
    if (slot == kOut) continue;
    const Operand& x = *operands_[i];
    step.sources[slot - kLeft] = {Source::input, static_cast<uint8_t>(slot - kLeft), x.dtype()};
    step.config.on_host[slot] =
        x.is_scalar() || ((is_on_host() || on_host_[i]) && x.view().data != nullptr);
  }
  if (!configure(step, operands_, options, result, status_)) return false;
  follow_operands();
  return !op.is(Kind::norm) || !is_empty_ || !(options.p < 0 || options.p == kInfinity) ||
         fail(status_, Code::invalid_argument,
              "p is %, which has no value for the empty self % and other %", options.p,
              whole_.shapes[0], whole_.shapes[1]);
}

bool OpCall::check_inputs_for_new(const Options& options) {
  if (!read(options)) return false;
  Step& step = steps_[0];
  if (SelectedOp(step.op).has(kDivides) && is_integral(step.dtype()) && is_on_host()) {
    const View& divisor = views_[kRight];
    step.checks_divisor = divisor.shape.rank > 0 && divisor.shape.rank == whole_.rank();
    for (int d = 0; d < divisor.shape.rank; ++d) {
      step.checks_divisor &= divisor.shape.sizes[d] == whole_.size(divisor.shape.rank - 1 - d) &&
                             (divisor.strides == nullptr || divisor.strides[d] != 0);
    }
  }
  return check_data(views_, device_, status_);
}

bool OpCall::run_into_new(const MutableView& out) {
  if (run(out, true)) return true;
  // The search before a run has the error that names the argument.
  if (std::exchange(steps_[0].checks_divisor, false)) (void)check_values(views_, device_, status_);
  return false;
}

bool OpCall::check_shapes() {
  const SelectedOp op(last().op);
  for (int i = 0; i < op.operand_count(); ++i) {
    whole_.shapes[i] = operands_[i]->shape();
    if (!check_shape(op.name_of(i), whole_.shapes[i], status_)) return false;
  }
  if (op.is(Kind::scatter)) {
    if (!check_source()) return false;
    whole_.shapes[2] = {};
  }
  shapes_differ_ = op.has(kSameShape) && whole_.shapes[0] != whole_.shapes[1];
  is_empty_ = shapes_differ_ || whole_.is_empty();
  if (shapes_differ_) return true;
  if (!whole_.check(op->operands.names, status_)) return false;
  if (!op.is(Op::copy)) return true;
  const Shape& self = whole_.shapes[0];
  bool fits = self.rank == whole_.rank();
  for (int back = 0; fits && back < self.rank; ++back)
    fits = size_from_back(self, back) == whole_.size(back);
  return fits || fail(status_, Code::shape_mismatch,
                      "src % does not broadcast to the shape of self, %", whole_.shapes[1], self);
}

int OpCall::operand_in(int slot) const {
  const SelectedOp op(last().op);
  // The source of masked_scatter has no slot, and a square reads one operand twice.
  if (slot > op.arity()) return op.operand_count() - 1;
  int operand = 0;
  while (op.slot_of(operand) != kLeft + last().sources[slot - kLeft].index) ++operand;
  return operand;
}

void OpCall::follow_operands() {
  const SelectedOp op(last().op);
  for (int i = 0; i < op.operand_count(); ++i)
    new (&views_[op.slot_of(i)]) View(operands_[i]->view());
}

[[gnu::noinline]] bool OpCall::map_or_reduce(const MutableView& out, bool is_new) {
  return launch(&out, is_new, views_, device_, status_);
}

}  // namespace lanewise::detail
