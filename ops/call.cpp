#include "ops/call.h"

#include "kernels/core/overlap.h"
#include "kernels/selected.h"

namespace lanewise::detail {
namespace {

// Whether every byte of the tensor is within an Index of its first, with room to add two such.
bool has_addressable_strides(const View& view) {
  size_t reach = 1;
  for (int d = 0; d < view.shape.rank; ++d) {
    const uint64_t steps = view.shape.sizes[d] - 1;
    if (steps == 0) continue;
    const uint64_t stride = view.strides ? magnitude(view.strides[d]) : reach;
    size_t extra = 0;
    if (stride == 0) continue;
    if ((stride | steps) > SIZE_MAX ||
        __builtin_mul_overflow(static_cast<size_t>(stride), static_cast<size_t>(steps), &extra) ||
        __builtin_add_overflow(reach, extra, &reach)) {
      return false;
    }
  }
  return reach <= size_t{PTRDIFF_MAX / 4} >> __builtin_ctz(size_of(view.dtype));
}

}  // namespace

bool check_memory(const char* argument, const View& view, Status& status) {
  if (!check_shape(argument, view.shape, status)) return false;
  if (is_empty(view.shape)) return true;
  if (view.data == nullptr)
    return fail(status, Code::invalid_argument, "% has shape % but no data", argument, view.shape);
  return has_addressable_strides(view) ||
         fail(status, Code::limit_exceeded, "% of shape % spans more memory than can be addressed",
              argument, view.shape);
}

bool check_shape(const char* argument, const Shape& shape, Status& status) {
  if (shape.rank < 0 || (shape.rank > 0 && shape.sizes == nullptr))
    return fail(status, Code::invalid_argument, "% has rank % but no sizes", argument, shape.rank);
  for (int d = 0; d < shape.rank; ++d) {
    if (shape.sizes[d] >= 0) continue;
    return fail(status, Code::invalid_argument, "% has a negative size in shape %", argument,
                shape);
  }
  return true;
}

Call::Call(Op op, const Operands& operands, const Device& device, Status& status, OnHost on_host)
    : op_(op),
      on_host_(on_host),
      row_(selected::info_of(op)),
      device_(device),
      status_(status),
      operands_(operands),
      whole_{{operands[0]->shape(), operands[1]->shape(),
              selected::input_count(row_) == 3 ? operands[2]->shape() : Shape()}} {}

// A compact build has no other device.
inline bool Call::is_on_host() const { return kIsCompact || device_.is_host(); }

// Then equal is false, and nothing is broadcast.
inline bool Call::shapes_differ() const {
  return selected::has(row_, kSameShape) && whole_.shapes[0] != whole_.shapes[1];
}

bool Call::check_inputs(const Options& options) {
  if (!check_dtypes(op_, operands_, options.default_float, result_, status_) || !check_shapes() ||
      !check_options(op_, operands_, options, result_, config_, status_))
    return false;
  // pow has no loops for 16-bit floats, but their square is common, and mul gives the same bits.
  if (selected::is(op_, Op::pow) && selected::is_16_bit_float(operands_[0]->dtype()) &&
      operands_[1]->is_scalar() && value_of(*operands_[1]).to<double>() == 2) {
    config_.row = static_cast<int>(Op::mul);
    operands_[1] = operands_[0];
    on_host_[1] = on_host_[0];
  }
  for (bool& on_host : config_.on_host) on_host = is_on_host();
  for (int i = 0; !is_on_host() && i < row_.operands.count(); ++i) {
    const Slot slot = row_.operands.slots[i];
    if (slot != kOut) config_.on_host[slot] = operands_[i]->is_scalar() || on_host_[i];
  }
  choose_casts(op_, operands_, result_, config_);
  if (selected::is(op_, Op::masked_fill) && config_.on_host[kRight])
    return check_fits("value", value_of(*operands_[2]), result_, status_);
  if (selected::takes_norm(row_) && (options.p < 0 || options.p == kInfinity) &&
      whole_.is_empty()) {
    return fail(status_, Code::invalid_argument,
                "p is %, which has no value for the empty self % and other %", options.p,
                whole_.shapes[0], whole_.shapes[1]);
  }
  const bool divides_integers = selected::has(row_, kDivides) && selected::is_integral(result_);
  return !divides_integers || !is_on_host() || check_divisor();
}

bool Call::check_shapes() const {
  const char* const* names = row_.operands.names;
  for (int i = 0; i < selected::operand_count(row_); ++i) {
    const View view = operands_[i]->view();
    const bool is_unread = selected::is(op_, Op::copy) && i == 0;
    if (!(is_unread ? check_shape(names[i], view.shape, status_)
                    : check_memory(names[i], view, status_)))
      return false;
  }
  if (shapes_differ()) return true;
  if (!whole_.check(names, status_)) return false;
  // The source is not broadcast, but its iteration space too needs a count that fits.
  if (selected::has(row_, kScatters) && !Broadcast{{operands_[2]->shape()}}.check(names, status_)) {
    return fail(status_, Code::limit_exceeded, "the element count of source overflows, for shape %",
                operands_[2]->shape());
  }
  if (selected::is(op_, Op::copy) && !is_broadcast_shape(whole_.shapes[0])) {
    return fail(status_, Code::shape_mismatch, "src % does not broadcast to the shape of self, %",
                whole_.shapes[1], whole_.shapes[0]);
  }
  return true;
}

[[gnu::noinline]] bool Call::check_divisor() const {
  if (whole_.is_empty()) return true;
  const View divisor = operands_[1]->view();
  const uint64_t zero = 0;
  bool none_is_zero = true;
  if (divisor.shape.rank == 0) {
    none_is_zero = __builtin_memcmp(divisor.data, &zero, size_of(divisor.dtype)) != 0;
  } else {
    const CastPath same{divisor.dtype, divisor.dtype};
    const KernelConfig differs{
        static_cast<int>(Op::ne), {{DType::boolean, DType::boolean}, same, same}, {}};
    const Views views = {{&none_is_zero, DType::boolean}, divisor, {&zero, divisor.dtype}};
    IterationSpace space;
    if (!make_space(views, Visit::distinct, space, status_) ||
        !passes(status_, [&] { return device_.run(differs, views, Sink::all_true, space); }))
      return false;
  }
  return none_is_zero ||
         fail(status_, Code::division_by_zero,
              "ZeroDivisionError: integer division by zero: other (%, shape %) holds a 0",
              divisor.dtype, divisor.shape);
}

bool Call::is_broadcast_shape(const Shape& shape) const {
  const bool reduces = selected::has(row_, kReduces);
  bool matches = reduces || shape.rank == whole_.rank();
  for (int back = 0; matches && back < shape.rank; ++back) {
    matches = size_from_back(shape, back) == (reduces ? 1 : whole_.size(back));
  }
  return matches;
}

bool Call::check_out_shape(const Shape& shape) const {
  if (is_broadcast_shape(shape)) return true;
  if (selected::has(row_, kReduces))
    return fail(status_, Code::shape_mismatch, "out must have one element, but has shape %", shape);
  const char* const* names = row_.operands.names;
  const Shape* shapes = whole_.shapes;
  if (selected::input_count(row_) < 3) {
    return fail(status_, Code::shape_mismatch,
                "out has shape %, which is not the broadcast of % % and % %", shape, names[0],
                shapes[0], names[1], shapes[1]);
  }
  return fail(status_, Code::shape_mismatch,
              "out has shape %, which is not the broadcast of % % and % % and % %", shape, names[0],
              shapes[0], names[1], shapes[1], names[2], shapes[2]);
}

bool Call::refuse_overlap(int operand, const Shape& out) {
  overlapping_ = operand;
  return fail(status_, Code::overlap, "out % partly overlaps % %; copy that input first", out,
              row_.operands.names[operand], operands_[operand]->shape());
}

bool Call::check_overlap(const IterationSpace& space, const Views& views) {
  const View& out = views[kOut];
  if (output_overlaps_itself(space)) {
    return fail(status_, Code::overlap,
                "out overlaps itself: elements of its shape % share memory at strides %", out.shape,
                Shape(out.strides, out.shape.rank));
  }
  for (int i = 0; i < selected::operand_count(row_); ++i) {
    const Slot slot = row_.operands.slots[i];
    if (slot != kOut && partly_overlaps_output(space, views, slot))
      return refuse_overlap(i, out.shape);
  }
  return true;
}

void Call::fill_views(const View& out, Views& views) const {
  for (int i = 0; i < selected::operand_count(row_); ++i)
    views[row_.operands.slots[i]] = operands_[i]->view();
  views[kOut] = out;
  if (!selected::is(op_, Op::copy)) return;
  static constexpr bool kZero = false;
  views[kRight] = {&kZero, DType::boolean};
  if (views[kLeft].dtype == result_)
    views[kOut].dtype = views[kLeft].dtype = config_.cast_paths[kOut].loop;
}

// These three keep frames of their own, so that no two plans are on the stack without need.

[[gnu::noinline]] bool Call::run_plan(const MutableView& out, bool is_new) {
  const bool reduces = selected::has(row_, kReduces);
  const bool takes_norm = selected::takes_norm(row_);
  const auto give = [&](uint8_t byte) {
    return passes(status_, [&] { return device_.fill(out.data, byte, size_of(out.dtype)); });
  };
  if (shapes_differ()) return give(0);
  Views views;
  fill_views(out, views);
  if (reduces) views[kOut].shape.rank = 0;
  IterationSpace space;
  if (!make_space(views, takes_norm ? Visit::every : Visit::distinct, space, status_)) return false;
  if (space.count == 0) return !reduces || give(takes_norm ? 0 : 1);

  Sink sink = takes_norm ? Sink::norm : reduces ? Sink::all_true : Sink::cached_memory;
  if (!reduces && !is_new) {
    if (!check_overlap(space, views)) return false;
    bool is_in_place = false;
    for (const Slot slot : selected::inputs_of(config_))
      is_in_place |= out.data == views[slot].data;
    if (!is_in_place && !kIsCompact) sink = Sink::memory;
  } else if (sink == Sink::all_true && !is_on_host()) {
    for (const Slot slot : selected::inputs_of(config_)) {
      if (config_.on_host[slot]) continue;  // It is read before `out` is written.
      if (views[slot].data == out.data || partly_overlaps_output(space, views, slot))
        return refuse_overlap(slot - kLeft, out.shape);
    }
  }
  return passes(status_, [&] { return device_.run(config_, views, sink, space); });
}

// It needs the dimensions in the order of their strides, unlike the scatter itself.
[[gnu::noinline]] bool Call::check_scatter_overlap(const MutableView& out) {
  Views views;
  fill_views(out, views);
  IterationSpace space;
  return make_space(views, Visit::distinct, space, status_) && check_overlap(space, views);
}

[[gnu::noinline]] bool Call::scatter(const MutableView& out) {
  Scatter job;
  fill_views(out, job.views);
  job.source = operands_[2]->view();
  if (!make_space(job.views, Visit::row_major, job.space, status_) ||
      !make_space({{}, job.source}, Visit::row_major, job.source_space, status_))
    return false;
  if (job.source_space.count > 0 &&
      address_range_of(job.space, out, kOut)
          .meets(address_range_of(job.source_space, job.source, kLeft))) {
    return refuse_overlap(2, out.shape);
  }
  for (int i = 0; i < kMaxOperands; ++i) {
    if (is_on_host() || !(operands_[i]->is_scalar() || on_host_[i])) continue;
    return fail(status_, Code::invalid_argument, "% must be on the device", row_.operands.names[i]);
  }
  return passes(status_, [&] { return device_.scatter(job); });
}

bool Call::launch(const MutableView& out, bool is_new) {
  if (!selected::has(row_, kScatters)) return run_plan(out, is_new);
  return whole_.is_empty() || (check_scatter_overlap(out) && scatter(out));
}

bool Call::run(const MutableView& out) {
  overlapping_ = -1;
  return check_out_dtype(op_, result_, out.dtype, status_) && check_memory("out", out, status_) &&
         check_out_shape(out.shape) && launch(out, false);
}

}  // namespace lanewise::detail
