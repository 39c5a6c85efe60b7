// One call of an op, in the stages between which an adapter allocates or resizes the output.
#pragma once

#include "ops/call.h"

namespace lanewise::detail {

// Checks the op, runs its stages, and puts its name in front of their error.
template <class Stages>
Status named(Op op, const Operands& operands, const Stages& stages) {
  Status status;
  if (!check_op(op, operands, status) || !stages(status)) name_error(op, status);
  return status;
}

// Which operands are 0-dim tensors in the host's memory, although the call runs elsewhere.
using OnHost = std::array<bool, kMaxOperands>;

class OpCall : public Call<kSlotCount> {
 public:
  // Keeps references to the operands, the device and the status. Between the stages an operand's
  // data may move, but its dtype, shape and values must stay.
  OpCall(Op op, const Operands& operands, const Device& device, Status& status,
         OnHost on_host = {});

  // Finds every fault in the dtypes, shapes and options. Of the data it reads only 0-dim tensors,
  // if they have any.
  [[nodiscard]] bool read(const Options& options);

  // First stage: that, and every other fault that does not concern the output.
  [[nodiscard]] bool check_inputs(const Options& options) {
    return read(options) && check_data(views_, device_, status_);
  }

  // The same, for an output that nobody sees after an error. A divisor that is as large is then
  // searched for a 0 tile by tile while the op runs, and so is read from memory only once.
  [[nodiscard]] bool check_inputs_for_new(const Options& options);

  // The operands that are broadcast. The result has their shape, unless the op reduces.
  const Broadcast& broadcast() const { return whole_; }

  // Last stage.
  [[nodiscard]] bool run(const MutableView& out, bool is_new = false) {
    follow_operands();
    return SelectedOp(last().op).is(Kind::scatter) ? scatter(out) : map_or_reduce(out, is_new);
  }

  // The last stage after check_inputs_for_new.
  [[nodiscard]] bool run_into_new(const MutableView& out);

  // The operand for which the last run() failed, because it partly overlaps the output; or −1.
  int overlapping_operand() const { return overlapping_ == 0 ? -1 : operand_in(overlapping_); }

  // The operand that the loop reads in this slot.
  int operand_in(int slot) const;
  const Views& views() const { return views_; }

 private:
  bool is_on_host() const { return kIsCompact || device_.is_host(); }
  bool check_shapes();
  void follow_operands();
  bool map_or_reduce(const MutableView& out, bool is_new);

  // In masked_scatter.cpp.
  bool check_source() const;
  bool check_scatter_overlap(const MutableView& out);
  bool run_scatter(const MutableView& out);
  bool scatter(const MutableView& out);

  OnHost on_host_;
  const Device& device_;
  Status& status_;
  Operands operands_;
  Views views_;
};

}  // namespace lanewise::detail
