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

  // That of every output. It may refer to `sizes`.
  Shape result_shape(int64_t (&sizes)[kMaxRank]) const {
    if (!ends_in_reduction()) return reduces() ? Shape() : whole_.shapes[0];
    return reduced_shape(whole_.shapes[0], reduced_dims_, ending_.keeps_dims, sizes);
  }

  // A bit for each dimension of the inputs' broadcast that a reduction takes.
  unsigned reduced_dims() const { return ends_in_reduction() ? reduced_dims_ : 0; }

  [[nodiscard]] bool check_output_count(int count) const;

  // Second stage: the inputs' memory, and on the host a zero in one that is an integer divisor.
  [[nodiscard]] bool check_data(const Device& device) const;

  // Last stage, with as many outputs as the program has.
  template <class SomeDevice>
  [[nodiscard, gnu::noinline]] bool run(const SomeDevice& device, const MutableView* outputs,
                                        bool is_new = false) {
    Views views;
    fill_views(views);
    return launch(outputs, is_new, views, device, status_);
  }

  // The input for which the last run() failed, because it partly overlaps an output; or −1.
  int overlapping_input() const { return overlapping_ - 1; }

  void fill_views(Views& views) const;

 protected:
  ProgramCallBase(Step* steps, uint64_t* numbers, const View* inputs, int count, Status& status)
      : inputs_(inputs), given_count_(count), status_(status) {
    steps_ = steps;
    numbers_ = numbers;
    ending_ = {};
  }

 private:
  bool check_inputs();
  bool parse(const char* text, size_t length);
  bool add_step(StepText& text);
  bool check_shapes(Op op, const Source* sources);
  bool check_ending();
  bool assign_holders();
  bool check_broadcast() const;
  unsigned inputs_behind(const Source& source) const;
  bool broadcast(unsigned inputs, int64_t (&sizes)[kMaxRank], Shape& shape) const;

  const View* inputs_;
  int given_count_;
  Status& status_;
  bool all_broadcast_ = true;
  unsigned with_dimensions_ = 0;  // A set of inputs, as each of the next is.
  InputSet behind_[kMaxSteps];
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
