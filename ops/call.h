// The front end: the steps of a call, and all the checks that follow from them. OpCall fills it in
// from one op, and ProgramCall from a text.
//
// Messages leave out the op's name, which the caller knows best. A check that fails returns false,
// and leaves its error in the Status.
#pragma once

#include "kernels/device.h"
#include "ops/reduction.h"
#include "ops/rules.h"
#include "ops/views.h"

namespace lanewise::detail {

// "inputs[0]" and so on.
const char* name_of_input(int index);

// Puts "step 3 (name): " in front of an error, and returns false.
bool name_step(int index, const char* name, Status& status);

// Checks the options of a step whose dtypes have passed, and chooses its loop and casts. The step
// has its sources, and says which are on the host. A square becomes a product, and then the
// operands change too.
[[nodiscard]] bool configure(Step& step, Operands& operands, const Options& options, DType result,
                             Status& status);

// Room for the steps and numbers of a program.
template <int kSteps>
struct ProgramStorage {
  Step steps[kSteps];
  uint64_t numbers[kSteps * (kMaxOperands - 1)];
};

// The views that its functions take are by slot.
template <int kTensors>
class Call {
 public:
  static constexpr bool kIsOp = kTensors == kSlotCount;

  using Views = ViewsOf<kTensors>;
  using Space = IterationSpaceOf<kTensors>;

  ParsedProgram program() const {
    return {steps_, numbers_, count_, input_count_, number_count_, 0, kIsOp ? Ending{} : ending()};
  }
  int output_count() const { return ending().output_count(); }

  // Whether the last step is allclose, equal or dist, whose output is any tensor of one element.
  bool reduces() const { return SelectedOp(last().op).reduces(); }
  bool ends_in_reduction() const { return ending().reduction != Reduction::none; }

  DType result_dtype(int output = 0) const {
    return ends_in_reduction() ? ending().reduced_dtype
                               : steps_[kIsOp ? 0 : ending().outputs[output]].dtype();
  }

  // A copy of a program's call shares its storage, until it is given its own.
  void copy_program_to(ProgramStorage<kMaxSteps>& storage) {
    for (int i = 0; i < count_; ++i) storage.steps[i] = steps_[i];
    for (int i = 0; i < number_count_; ++i) storage.numbers[i] = numbers_[i];
    if constexpr (!kIsOp) steps_ = storage.steps;
    numbers_ = storage.numbers;
  }

  // These read no data, and a plan makes them once.
  [[nodiscard]] bool check_input_strides(const Views& views, Status& status) const;
  [[nodiscard]] bool check_outputs(const MutableView* outputs, Status& status) const;
  [[nodiscard]] bool make_space(const MutableView* outputs, Views& views, Space& space,
                                Status& status) const;

  // These are left for each run. On the host, the last finds a zero in an integer divisor, or a bad
  // scale. It passes over an input without data.
  [[nodiscard]] bool check_input_pointers(const Views& views, Status& status) const;
  [[nodiscard]] LANEWISE_ALWAYS_INLINE bool check_output_pointers(const Views& views,
                                                                  Status& status) const {
    for (int output = 0; output < output_count(); ++output) {
      if (!check_pointer("out", views[slot_of_output(output)], status))
        return !kIsOp && name_output(output, status);
    }
    return true;
  }
  [[nodiscard]] bool check_values(const Views& views, const Device& device, Status& status) const;

  // Sets `overlapping` to the slot of an input that partly overlaps an output.
  [[nodiscard]] bool check_overlap(const Views& views, const Space& space, bool is_on_host,
                                   int8_t& overlapping, Status& status) const;

  // Where there are several, puts "outputs[1]: " in front of an error. Returns false.
  bool name_output(int output, Status& status) const;

  Sink sink(const Views& views, bool is_new) const;

  // For a space without elements.
  [[nodiscard]] bool give_empty_result(const View& out, const Device& device,
                                       Status& status) const {
    if (ends_in_reduction()) return reduce_nothing(ending().reduction, out, device, status);
    const uint8_t byte = !shapes_differ_ && SelectedOp(last().op).is(Kind::all) ? 1 : 0;
    return !reduces() || passes(status, [&] {
      return device.fill(const_cast<void*>(out.data), byte, size_of(out.dtype));
    });
  }

 protected:
  const Step& last() const { return steps_[kIsOp ? 0 : count_ - 1]; }
  const char* name_of_slot(int slot) const;

  const Ending& ending() const {
    static constexpr Ending kOfOp{};
    if constexpr (kIsOp)
      return kOfOp;
    else
      return ending_;
  }

  bool check_data(const Views& views, const Device& device, Status& status) const {
    return check_input_pointers(views, status) && check_input_strides(views, status) &&
           check_values(views, device, status);
  }

  // All that follows the checks of the inputs. New outputs overlap nothing, and have the right
  // dtypes and shape.
  template <class SomeDevice>
  LANEWISE_ALWAYS_INLINE bool launch(const MutableView* outputs, bool is_new, Views& views,
                                     const SomeDevice& device, Status& status) {
    // The hosts of the compact core neither make outputs, nor try again after an overlap.
    is_new &= !kIsCompact;
    if (!kIsCompact) overlapping_ = 0;
    Space space;
    if (!(is_new || check_outputs(outputs, status)) || !make_space(outputs, views, space, status) ||
        !(is_new || check_output_pointers(views, status)))
      return false;
    if (space.count == 0) return give_empty_result(views[kOut], device, status);
    return (is_new ||
            check_overlap(views, space, kIsCompact || device.is_host(), overlapping_, status)) &&
           passes(status, [&] { return device.run(program(), views, sink(views, is_new), space); });
  }

  std::conditional_t<kIsOp, Step[1], Step*> steps_;
  Broadcast whole_{};  // Of the inputs. It refers to their shapes, which a run does not need.
  uint64_t* numbers_ = nullptr;
  uint8_t count_ = 0;
  uint8_t input_count_ = 0;
  uint8_t number_count_ = 0;
  bool shapes_differ_ = false;  // Then equal is false, and nothing is broadcast.
  bool is_empty_ = false;
  int8_t overlapping_ = 0;
  uint16_t reduced_dims_;  // Of a program that ends in a reduction.
  std::conditional_t<kIsOp, bool, Ending> ending_;

 private:
  int slot_of_output(int output) const { return output == 0 ? kOut : input_count_ + output; }
  bool check_out(const MutableView& out, DType result, Status& status) const;
  bool check_reduced_shape(const Shape& shape, Status& status) const;
  bool refuse_out_shape(const Shape& shape, Status& status) const;
};

extern template class Call<kSlotCount>;
extern template class Call<kFusedSlots>;

}  // namespace lanewise::detail
