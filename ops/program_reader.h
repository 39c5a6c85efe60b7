// Reads the text of a fused program, which docs/programs.md specifies.
#pragma once

#include "kernels/program.h"
#include "lanewise.h"

namespace lanewise::detail {

constexpr size_t kBytesPerStep = 128;
constexpr size_t kMaxProgramBytes = kMaxSteps * kBytesPerStep;

constexpr int kLatestVersion = [] {
  int latest = 0;
  for (const OpInfo& row : kOpInfos) latest = larger<int>(latest, row.version);
  return latest;
}();

// A step as the text has it. Its operands are in the op's order. A reduction is a cast, whose dtype
// is not yet known.
struct StepText {
  const char* name;
  Op op;
  int count;
  Source operands[kMaxOperands];  // A tensor's dtype is not yet known, nor a number's index.
  uint64_t numbers[kMaxOperands];
  Options options;
};

Scalar number_of(uint64_t bits, DType dtype);

// A cast is a copy into a tensor of the wanted dtype. This gives it those two operands, once its
// own has a dtype.
[[nodiscard]] bool expand_cast(StepText& step, Status& status);

// It fills in the Ending, which starts as zeros. After a step has failed, the reader may not be
// used again.
class ProgramReader {
 public:
  ProgramReader(const char* text, size_t length, int input_count, Ending& ending, Status& status)
      : begin_(text),
        at_(text),
        length_(length),
        input_count_(input_count),
        ending_(ending),
        status_(status) {}

  [[nodiscard]] bool read_header();
  bool has_more() const { return has_more_; }

  // Its operands are inputs that exist, earlier steps or numbers, and not numbers alone.
  [[nodiscard]] bool read_step(StepText& step);

  // After each step: reads the list of outputs, if that comes next. Without one, the output is the
  // step's.
  [[nodiscard]] bool read_outputs();

 private:
  struct Word {
    bool is(const char* name) const;

    const char* text;
    size_t length;
  };

  int most_steps() const { return version_ == 1 ? 32 : kMaxSteps; }
  bool check_length();
  Word next_word();
  bool refuse(const char* wanted, Word found);
  bool read_end();
  bool check_version(const char* name, int version);
  bool read_name(StepText& step);
  bool read_dims();
  bool read_dtype(Word word, const char* wanted, DType first, DType& dtype);
  bool read_operand(Source& source, uint64_t& bits);
  bool read_number(Word word, DType& dtype, uint64_t& bits);
  bool read_options(StepText& step);

  const char* begin_;
  const char* at_;
  size_t length_;
  int input_count_;
  Ending& ending_;
  Status& status_;
  int version_ = 0;
  int step_count_ = 0;
  bool has_more_ = false;
  DType default_float_ = DType::float32;
};

}  // namespace lanewise::detail
