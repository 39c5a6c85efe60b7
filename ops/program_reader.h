// Reads the text of a fused program, which docs/programs.md specifies.
#pragma once

#include "kernels/program.h"
#include "lanewise.h"

namespace lanewise::detail {

constexpr size_t kMaxProgramBytes = 4096;

// The steps that are no op of the table.
enum class Unary : uint8_t {
  none,
  neg,
  abs,
  sqrt,
  reciprocal,
  square,
  logical_not,
  bitwise_not,
  cast
};

struct Step {
  const char* name;
  Unary unary;
  Op op;  // Where it is not unary.
  int count;
  Source operands[kMaxOperands];  // In the op's order. A tensor's dtype is not yet known.
  Options options;
  DType to;  // Of a cast.
};

const char* name_of_step(Op op);
Scalar number_in(const Source& source);

// Turns a unary step into the op that gives its result for this dtype. sqrt and cast have none.
void lower(Step& step, DType dtype);

// After a step has failed, the reader may not be used again.
class ProgramReader {
 public:
  ProgramReader(const char* text, size_t length, int input_count, Status& status)
      : begin_(text), at_(text), length_(length), input_count_(input_count), status_(status) {}

  [[nodiscard]] bool read_header();
  bool has_step() const { return has_step_; }

  // Its operands are inputs that exist, earlier steps or numbers, and not numbers alone.
  [[nodiscard]] bool read_step(Step& step);

 private:
  struct Word {
    bool is(const char* name) const;

    const char* text;
    size_t length;
  };

  Word next_word();
  bool refuse(const char* wanted, Word found);
  bool read_end();
  bool read_name(Step& step);
  bool read_dtype(const char* wanted, DType first, DType& dtype);
  bool read_operand(Source& source);
  bool read_number(Word word, Source& source);
  bool read_options(Step& step);

  const char* begin_;
  const char* at_;
  size_t length_;
  int input_count_;
  Status& status_;
  int step_count_ = 0;
  bool has_step_ = false;
  DType default_float_ = DType::float32;
};

}  // namespace lanewise::detail
