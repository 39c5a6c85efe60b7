// Writes a formula as a program of docs/programs.md. Include <lanewise_formula.h>, and not this.
#pragma once

#include "formula_parts.h"

namespace lanewise::detail::formula {

// The longest step is a quantize with two floats of 25 characters. There is room for a last cast,
// or the list of outputs.
constexpr int text_bytes(int parts) { return 48 + 104 * at_most(kMostSteps, parts - 1); }

// The first version of programs that has the step.
inline int version_of(const char* step) {
#define LANEWISE_VERSION(name, functor, kind, arity, family, domain, flags, operands, options, \
                         overloads, version, ...)                                              \
  if ((version) > 1 && __builtin_strcmp(step, #name) == 0) return version;
  LANEWISE_FOR_EACH_OP(LANEWISE_VERSION)
#undef LANEWISE_VERSION
  return 1;
}

class Writer {
 public:
  // There is room for text_bytes() and for kMostInputs.
  Writer(Parts parts, char* text, View* inputs) : parts_(parts), end_(text), inputs_(inputs) {}

  // An error leaves the text empty.
  [[gnu::noinline]] Status write() {
    *end_ = '\0';
    if (root().kind == Part::kFault) return root().fault.status();
    const int inputs = count_of(Part::kTensor);
    int steps = count_of(Part::kStep);
    if (root_is("out")) {
      --steps;
      for (int i = 0; i < root().step.count; ++i)
        steps += is_tensor(root().step.operands[i]) ? 1 : 0;
    }
    if (inputs > kMostInputs) return refuse(inputs, " tensors", kMostInputs);
    if (steps > kMostSteps) return refuse(steps, " steps", kMostSteps);
    int version = inputs > 8 || steps > 32 || root_is("out") || count_of(Part::kDims) > 0 ? 2 : 1;
    for (int i = 0; i < parts_.count; ++i) {
      const Part& part = parts_.first[i];
      names_[i] = part.kind == Part::kTensor ? static_cast<uint8_t>(input_count_) : kUnwritten;
      needs_[i] = part.kind == Part::kStep ? need_of(part.step) : 0;
      if (part.kind == Part::kTensor) inputs_[input_count_++] = part.view;
      if (part.kind == Part::kStep && version_of(part.step.name) > version)
        version = version_of(part.step.name);
    }
    put_unsigned(static_cast<uint64_t>(version));
    put(" float32");
    root_is("out") ? put_outputs() : static_cast<void>(put_result(parts_.count - 1));
    return {};
  }

  void add_cast(DType to) {
    put("; cast t");
    put_unsigned(static_cast<uint64_t>(step_count_ - 1));
    put_dtype(to);
  }

  int input_count() const { return input_count_; }

  bool reduces() const {
    return root_is("allclose") || root_is("equal") || count_of(Part::kDims) > 0;
  }

 private:
  static constexpr uint8_t kUnwritten = 0xff;

  static Status refuse(int count, const char* what, int most) {
    return Status(Code::limit_exceeded, "the formula has ", count, what, ", and may have ", most);
  }

  const Part& root() const { return parts_.first[parts_.count - 1]; }

  bool root_is(const char* name) const {
    return root().kind == Part::kStep && __builtin_strcmp(root().step.name, name) == 0;
  }

  bool is_tensor(int place) const { return parts_.first[place].kind == Part::kTensor; }

  int count_of(Part::Kind kind) const {
    int count = 0;
    for (int i = 0; i < parts_.count; ++i) count += parts_.first[i].kind == kind ? 1 : 0;
    return count;
  }

  // How many results exist at one time while the step is computed, if its neediest operand goes
  // first. It is Sethi and Ullman's number, which for a tree is the least possible.
  uint8_t need_of(const Step& step) const {
    int most = 1;
    for (int i = 0; i < step.count; ++i) {
      const int need = needs_[step.operands[i]];
      int earlier = 0;
      for (int j = 0; need > 0 && j < step.count; ++j)
        earlier += step.operands[j] != step.operands[i] && needs_[step.operands[j]] >= need ? 1 : 0;
      if (need + earlier > most) most = need + earlier;
    }
    return static_cast<uint8_t>(most);
  }

  // Returns the step that gives the part. For a tensor, that is a cast which only copies it.
  int put_result(int place) {
    if (!is_tensor(place)) {
      if (names_[place] == kUnwritten) put_step(place);
      return names_[place];
    }
    put("; cast");
    put_operand(place);
    put_dtype(parts_.first[place].view.dtype);
    return step_count_++;
  }

  void put_outputs() {
    const Step& outputs = root().step;
    int steps[kMostOperands] = {};
    for (int i = 0; i < outputs.count; ++i) steps[i] = put_result(outputs.operands[i]);
    put("; out");
    for (int i = 0; i < outputs.count; ++i) {
      put(" t");
      put_unsigned(static_cast<uint64_t>(steps[i]));
    }
  }

  void put_step(int place) {
    const Step& step = parts_.first[place].step;
    for (int need = needs_[place]; need > 0; --need) {
      for (int i = 0; i < step.count; ++i) {
        const int operand = step.operands[i];
        if (needs_[operand] == need && names_[operand] == kUnwritten) put_step(operand);
      }
    }
    put("; ");
    put(step.name);
    for (int i = 0; i < step.count; ++i) put_operand(step.operands[i]);
    names_[place] = static_cast<uint8_t>(step_count_++);
  }

  void put_operand(int place) {
    const Part& part = parts_.first[place];
    if (part.kind == Part::kDType) return put_dtype(part.dtype);
    if (part.kind == Part::kDims) return put_dims(part.dims);
    if (part.kind == Part::kNumber) return put_number(part.number);
    put(part.kind == Part::kTensor ? " x" : " t");
    put_unsigned(names_[place]);
  }

  void put_dims(const Dims& dims) {
    for (int dim = -kMaxRank; dim < kMaxRank; ++dim) {
      if (dims.has(dim)) put_number(dim);
    }
    if (dims.are_kept) put(" keepdim");
  }

  void put_dtype(DType dtype) {
    put(" ");
    put(is_valid(dtype) ? name_of(dtype) : "unknown");
  }

  void put_number(const Scalar& number) {
    if (number.dtype() == DType::boolean) return put(number.to<bool>() ? " true" : " false");
    uint64_t bits = 0;
    __builtin_memcpy(&bits, number.data(), sizeof(bits));
    const bool is_real = number.dtype() == DType::float64;
    if (is_real && bits << 1 > uint64_t{0x7ff} << 53) return put(" nan");
    const bool is_negative = bits >> 63 != 0 && number.dtype() != DType::uint64;
    put(is_negative ? " -" : " ");
    is_real ? put_size_of_real(bits) : put_unsigned(is_negative ? 0 - bits : bits);
  }

  void put_size_of_real(uint64_t bits) {
    const auto biased = static_cast<int>(bits >> 52 & 0x7ff);
    if (biased == 0x7ff) return put("inf");
    put(biased == 0 ? "0x0." : "0x1.");
    uint64_t fraction = bits << 12;
    const int exponent = biased > 0 ? biased - 1023 : fraction == 0 ? 0 : -1022;
    do *end_++ = "0123456789abcdef"[fraction >> 60];
    while ((fraction <<= 4) != 0);
    put(exponent < 0 ? "p-" : "p+");
    put_unsigned(static_cast<uint64_t>(exponent < 0 ? -exponent : exponent));
  }

  [[gnu::noinline]] void put_unsigned(uint64_t value) {
    char digits[21] = {};
    char* first = digits + sizeof(digits) - 1;
    do *--first = static_cast<char>('0' + value % 10);
    while ((value /= 10) != 0);
    put(first);
  }

  [[gnu::noinline]] void put(const char* text) {
    while ((*end_ = *text++) != '\0') ++end_;
  }

  Parts parts_;
  char* end_;
  View* inputs_;
  int input_count_ = 0;
  int step_count_ = 0;
  uint8_t names_[kMostParts];  // The number after a part's x or t.
  uint8_t needs_[kMostParts];
};

}  // namespace lanewise::detail::formula
