// masked_scatter is not elementwise: which element of the source it takes depends on those before.
#include "kernels/core/overlap.h"
#include "ops/op_call.h"

namespace lanewise::detail {

// It is not broadcast, but it too needs a count that fits.
bool OpCall::check_source() const {
  const View source = operands_[2]->view();
  return check_memory("source", source, status_) &&
         (Broadcast{{source.shape}}.check(operands::scatter.names, status_) ||
          fail(status_, Code::limit_exceeded, "the element count of source overflows, for shape %",
               source.shape));
}

// It needs the dimensions in the order of their strides, unlike the scatter itself. These two keep
// frames of their own, so that a microcontroller's stack holds one at a time.
[[gnu::noinline]] bool OpCall::check_scatter_overlap(const MutableView& out) {
  IterationSpace space;
  return make_space(&out, views_, space, status_) &&
         check_overlap(views_, space, is_on_host(), overlapping_, status_);
}

[[gnu::noinline]] bool OpCall::run_scatter(const MutableView& out) {
  Scatter job;
  job.views = views_;
  job.source = operands_[2]->view();
  if (!detail::make_space(views_, whole_, Visit::row_major, job.space, status_) ||
      !detail::make_space<kSlotCount>({{}, job.source}, {{job.source.shape}}, Visit::row_major,
                                      job.source_space, status_))
    return false;
  if (job.source_space.count > 0 &&
      address_range_of(job.space, out, kOut)
          .meets(address_range_of(job.source_space, job.source, kLeft))) {
    overlapping_ = kThird;
    return fail(status_, Code::overlap, "out % partly overlaps % %; copy that input first",
                out.shape, "source", job.source.shape);
  }
  for (int i = 0; i < kMaxOperands; ++i) {
    if (is_on_host() || !(operands_[i]->is_scalar() || on_host_[i])) continue;
    return fail(status_, Code::invalid_argument, "% must be on the device",
                operands::scatter.names[i]);
  }
  return passes(status_, [&] { return device_.scatter(job); });
}

bool OpCall::scatter(const MutableView& out) {
  overlapping_ = 0;
  return check_outputs(&out, status_) && check_pointer("out", out, status_) &&
         (is_empty_ || (check_scatter_overlap(out) && run_scatter(out)));
}

}  // namespace lanewise::detail
