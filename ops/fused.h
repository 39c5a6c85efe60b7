// One call of a fused program, in the steps between which an adapter allocates or resizes the
// output. Messages leave out the op's name. A step that fails leaves its error in the Status.
#pragma once

#include "kernels/device.h"
#include "ops/program_reader.h"

namespace lanewise::detail {

// "inputs[0]" and so on.
const char* name_of_input(int index);

// The length of a text that ends in a 0, or else one more than a program may have.
size_t length_of_program(const char* text);

class FusedCall {
 public:
  // Keeps references to the views and the status. Between the steps an input's data may move, but
  // its dtype, shape and values must stay.
  FusedCall(const View* inputs, int count, Status& status)
      : inputs_(inputs), count_(count), status_(status) {}

  // First step: reads the program, and finds every fault in it and in the dtypes and shapes. It
  // reads no data.
  [[nodiscard]] bool read(const char* program, size_t length);

  const Chain& chain() const { return fusion_.chain; }
  DType result_dtype() const { return chain().links[chain().count - 1].dtype(); }
  Shape result_shape() const { return chain().reduces ? Shape() : Shape(sizes_, rank_); }

  // Second step: the inputs' memory, and on the host a zero in one that is an integer divisor.
  [[nodiscard]] bool check_data(const Device& device);

  // Last step. A new output overlaps nothing and has the right dtype and shape. The device has
  // `fill`, and `Status fuse(Fusion&)`.
  template <class SomeDevice>
  [[nodiscard]] bool run(const SomeDevice& device, const MutableView& out, bool is_new = false) {
    if (!space(out, is_new, device.is_host())) return false;
    if (!shapes_differ_ && fusion_.space.count > 0)
      return passes(status_, [&] { return device.fuse(fusion_); });
    return !chain().reduces ||
           passes(status_, [&] { return device.fill(out.data, shapes_differ_ ? 0 : 1, 1); });
  }

  // The input for which the last run() failed, because it partly overlaps the output; or −1.
  int overlapping_input() const { return overlapping_; }

 private:
  bool check_inputs();
  bool add_link(Step step);
  bool add_conversion(const Step& step, Link& link);
  bool add_loop(const Step& step, Link& link);
  bool check_shapes(const Step& step);
  bool finish_chain();
  bool check_divisor(const Link& link, const Device& device);
  bool name_error(int index);
  unsigned inputs_behind(const Source& source) const;
  bool broadcast(unsigned inputs, int64_t (&sizes)[kMaxRank], int& rank) const;
  bool space(const MutableView& out, bool is_new, bool is_on_host);
  bool check_overlap(bool is_on_host);

  const View* inputs_;
  int count_;
  Status& status_;
  bool all_broadcast_ = true;
  bool shapes_differ_ = false;    // Then equal is false, and nothing is broadcast.
  unsigned with_dimensions_ = 0;  // A set of inputs, as each of the next is.
  uint8_t behind_[kMaxSteps];
  int overlapping_ = -1;
  int rank_ = 0;
  int64_t sizes_[kMaxRank];
  Fusion fusion_;
};

}  // namespace lanewise::detail
