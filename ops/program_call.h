// One call of a fused program, in the stages between which an adapter allocates or resizes the
// output.
#pragma once

#include "ops/call.h"
#include "ops/program_reader.h"

namespace lanewise::detail {

// The length of a text that ends in a 0, or else one more than a program may have.
size_t length_of_program(const char* text);

class ProgramCallBase : public Call<kFusedSlots> {
 public:
  ProgramCallBase(const ProgramCallBase&) = delete;

  // First stage: reads the program, and finds every fault in it and in the dtypes and shapes. It
  // reads no data.
  //
  // A host may keep the program() of a call that passed. It spares the parsing of the same text,
  // for inputs of the same dtypes of which the same are 0-dim.
  [[nodiscard]] bool read(const char* text, size_t length, const ParsedProgram* known = nullptr);

  Shape result_shape() const { return reduces() ? Shape() : whole_.shapes[0]; }

  // Second stage: the inputs' memory, and on the host a zero in one that is an integer divisor.
  [[nodiscard]] bool check_data(const Device& device) const;

  // Last stage.
  template <class SomeDevice>
  [[nodiscard, gnu::noinline]] bool run(const SomeDevice& device, const MutableView& out,
                                        bool is_new = false) {
    Views views;
    fill_views(views);
    return launch(out, is_new, views, device, status_);
  }

  // The input for which the last run() failed, because it partly overlaps the output; or −1.
  int overlapping_input() const { return overlapping_ - 1; }

  void fill_views(Views& views) const;

 protected:
  ProgramCallBase(Step* steps, uint64_t* numbers, const View* inputs, int count, Status& status)
      : inputs_(inputs), given_count_(count), status_(status) {
    steps_ = steps;
    numbers_ = numbers;
  }

 private:
  bool check_inputs();
  bool parse(const char* text, size_t length);
  bool add_step(StepText& text);
  bool check_shapes(Op op, const Source* sources);
  bool assign_holders();
  unsigned inputs_behind(const Source& source) const;
  bool broadcast(unsigned inputs, int64_t (&sizes)[kMaxRank], Shape& shape) const;

  const View* inputs_;
  int given_count_;
  Status& status_;
  bool all_broadcast_ = true;
  unsigned with_dimensions_ = 0;  // A set of inputs, as each of the next is.
  uint8_t behind_[kMaxSteps];
  int64_t sizes_[kMaxRank];
};

// For a text that has at most kSteps semicolons, or for any if that is kMaxSteps.
template <int kSteps>
class ProgramCallOf : private ProgramStorage<kSteps>, public ProgramCallBase {
 public:
  // Keeps references to the views and the status. Between the stages an input's data may move, but
  // its dtype, shape and values must stay.
  ProgramCallOf(const View* inputs, int count, Status& status)
      : ProgramCallBase(this->steps, this->numbers, inputs, count, status) {}
};

using ProgramCall = ProgramCallOf<kMaxSteps>;

}  // namespace lanewise::detail
