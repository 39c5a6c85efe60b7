#include "ops/program_reader.h"

#include "kernels/selected.h"

namespace lanewise::detail {
namespace {

#define LANEWISE_NAME(name, ...) #name,
constexpr const char* kOpNames[] = {LANEWISE_FOR_EACH_OP(LANEWISE_NAME)};
#undef LANEWISE_NAME

// By Unary, from neg on.
constexpr const char* kUnaryNames[] = {"neg",    "abs",         "sqrt",        "reciprocal",
                                       "square", "logical_not", "bitwise_not", "cast"};

constexpr bool is_step(Op op) {
  return op != Op::copy && op != Op::masked_scatter && op != Op::dist;
}

Source source_of(const Scalar& number) {
  const bool is_bool = number.dtype() == DType::boolean;
  return {is_bool ? load<uint8_t>(number.data()) : load<uint64_t>(number.data()), Source::number, 0,
          number.dtype()};
}

// Takes the characters of a word from the front.
class Scanner {
 public:
  Scanner(const char* text, size_t length) : at_(text), end_(text + length) {}

  bool is_done() const { return at_ == end_; }

  bool take(char wanted) {
    if (is_done() || *at_ != wanted) return false;
    ++at_;
    return true;
  }

  // Appends digits to the value, and returns how many; 0 also if it would overflow.
  int take_digits(unsigned base, uint64_t& value) {
    int count = 0;
    for (; !is_done(); ++at_, ++count) {
      const bool is_letter = base == 16 && *at_ >= 'a' && *at_ <= 'f';
      if (!is_letter && (*at_ < '0' || *at_ > '9')) break;
      const unsigned digit = is_letter ? *at_ - 'a' + 10 : *at_ - '0';
      if (__builtin_mul_overflow(value, base, &value) ||
          __builtin_add_overflow(value, digit, &value))
        return 0;
    }
    return count;
  }

  // What follows the 0x of a float, as its bits.
  bool take_hexadecimal(uint64_t& bits) {
    const bool is_normal = take('1');
    if (!is_normal && !take('0')) return false;
    uint64_t fraction = 0;
    if (take('.')) {
      const int count = take_digits(16, fraction);
      if (count < 1 || count > 13) return false;
      fraction <<= 4 * (13 - count);
    }
    if (!take('p')) return false;
    const bool is_negative = take('-');
    if (!is_negative) take('+');
    uint64_t exponent = 0;
    if (take_digits(10, exponent) == 0 || exponent > (is_negative ? 1022 : 1023)) return false;
    const uint64_t biased = is_negative ? 1023 - exponent : 1023 + exponent;
    bits = is_normal ? biased << 52 | fraction : fraction;
    return is_normal || fraction == 0 || biased == 1;
  }

 private:
  const char* at_;
  const char* end_;
};

bool is_space(char c) { return c == ' ' || c == '\n' || c == '\r' || c == '\t'; }

}  // namespace

const char* name_of_step(Op op) { return kOpNames[static_cast<int>(op)]; }

Scalar number_in(const Source& source) {
  if (source.dtype == DType::boolean) return source.bits != 0;
  if (source.dtype == DType::float64) return bit_cast<double>(source.bits);
  return source.dtype == DType::int64 ? Scalar(static_cast<int64_t>(source.bits))
                                      : Scalar(source.bits);
}

void lower(Step& step, DType dtype) {
  const auto become = [&step](Op op, const Scalar& other) {
    step.unary = Unary::none;
    step.op = op;
    step.count = 2;
    step.operands[1] = source_of(other);
  };
  switch (step.unary) {
    case Unary::neg:
      return become(Op::mul, -1);
    case Unary::abs:
      return is_float(dtype) ? become(Op::copysign, 1) : become(Op::absdiff, 0);
    case Unary::square:
      return become(Op::pow, 2);
    case Unary::reciprocal:
      become(Op::div, 1);
      return std::swap(step.operands[0], step.operands[1]);
    case Unary::logical_not:
      return become(Op::eq, 0);
    case Unary::bitwise_not:
      return become(Op::bitwise_xor, dtype == DType::boolean ? Scalar(true) : Scalar(-1));
    default:
      return;
  }
}

inline bool ProgramReader::Word::is(const char* name) const {
  if (length == 0 || *name != *text) return false;
  size_t same = 1;
  while (same < length && name[same] != '\0' && name[same] == text[same]) ++same;
  return same == length && name[same] == '\0';
}

// It is empty at a semicolon and at the end.
ProgramReader::Word ProgramReader::next_word() {
  const char* end = begin_ + length_;
  while (at_ != end && is_space(*at_)) ++at_;
  const char* first = at_;
  while (at_ != end && !is_space(*at_) && *at_ != ';') ++at_;
  return {first, static_cast<size_t>(at_ - first)};
}

bool ProgramReader::refuse(const char* wanted, Word found) {
  return fail(status_, Code::invalid_argument, "expected % at byte % of program, but found '%'",
              wanted, static_cast<int>(found.text - begin_),
              Excerpt(found.text, found.length).text);
}

bool ProgramReader::read_end() {
  if (const Word word = next_word(); word.length > 0) return refuse("the end of a step", word);
  has_step_ = at_ != begin_ + length_;
  if (has_step_) ++at_;
  return true;
}

bool ProgramReader::read_header() {
  if (length_ > kMaxProgramBytes) {
    return fail(status_, Code::limit_exceeded, "program is longer than the limit of % bytes",
                static_cast<int>(kMaxProgramBytes));
  }
  const Word word = next_word();
  Scanner scanner(word.text, word.length);
  uint64_t version = 0;
  if (scanner.take_digits(10, version) == 0 || !scanner.is_done()) return refuse("a version", word);
  if (version != 1) {
    return fail(status_, Code::invalid_argument,
                "program has version %, but this release reads only version 1", Scalar(version));
  }
  return read_dtype("the default float dtype", DType::float16, default_float_) && read_end() &&
         (has_step_ || fail(status_, Code::invalid_argument, "program has no step"));
}

bool ProgramReader::read_dtype(const char* wanted, DType first, DType& dtype) {
  const Word word = next_word();
  for (int i = static_cast<int>(first); i < kRealDTypeCount; ++i) {
    dtype = static_cast<DType>(i);
    if (word.is(name_of(dtype))) return true;
  }
  return refuse(wanted, word);
}

bool ProgramReader::read_name(Step& step) {
  const Word word = next_word();
  for (int i = 0; i < kOpCount; ++i) {
    if (!word.is(kOpNames[i]) || !is_step(static_cast<Op>(i))) continue;
    step = {kOpNames[i], Unary::none, static_cast<Op>(i), 0, {}, {}, {}};
    if (holds(selected::kOps, i)) step.count = selected::operand_count(selected::row_at(i));
    return step.count > 0 ||
           fail(status_, Code::left_out, "program has %, which LANEWISE_OPS leaves out", step.name);
  }
  for (size_t i = 0; i < std::size(kUnaryNames); ++i) {
    if (!word.is(kUnaryNames[i])) continue;
    step = {kUnaryNames[i], static_cast<Unary>(i + 1), Op::copy, 1, {}, {}, {}};
    return true;
  }
  return refuse("the name of a step", word);
}

bool ProgramReader::read_number(Word word, Source& source) {
  Scanner scanner(word.text, word.length);
  const bool is_negative = scanner.take('-');
  const uint64_t sign = is_negative ? uint64_t{1} << 63 : 0;
  uint64_t bits = 0;
  if (Scanner whole = scanner; whole.take_digits(10, bits) > 0 && whole.is_done()) {
    source = source_of(is_negative ? Scalar(static_cast<int64_t>(-bits)) : Scalar(bits));
    return !is_negative || bits <= sign || refuse("an integer of 64 bits", word);
  }
  if (word.is("true") || word.is("false")) {
    source = source_of(word.is("true"));
    return true;
  }
  if (word.is("inf") || word.is("-inf") || word.is("nan")) {
    bits = bits_of(kInfinity) | (word.is("nan") ? uint64_t{1} << 51 : 0);
  } else if (!scanner.take('0') || !scanner.take('x') || !scanner.take_hexadecimal(bits) ||
             !scanner.is_done()) {
    return refuse("an operand or a number", word);
  }
  source = {bits | sign, Source::number, 0, DType::float64};
  return true;
}

bool ProgramReader::read_operand(Source& source) {
  const Word word = next_word();
  Scanner scanner(word.text, word.length);
  const bool is_input = scanner.take('x');
  if (!is_input && (word.is("true") || !scanner.take('t'))) return read_number(word, source);
  uint64_t index = 0;
  if (scanner.take_digits(10, index) == 0 || !scanner.is_done() ||
      index >= static_cast<uint64_t>(is_input ? input_count_ : step_count_))
    return refuse(is_input ? "an input that was given" : "an earlier result", word);
  source = {0, is_input ? Source::input : Source::result, static_cast<uint8_t>(index), {}};
  return true;
}

bool ProgramReader::read_options(Step& step) {
  Options& options = step.options;
  options.default_float = default_float_;
  if (step.unary == Unary::cast) return read_dtype("a real dtype", DType::boolean, step.to);
  if (step.unary != Unary::none) return true;
  const OpInfo& row = selected::info_of(step.op);
  const bool has_tolerances = row.family == Family::closeness;
  if (!has_tolerances && !row.has(kAlpha) && !row.has(kValue)) return true;
  Source given[3];
  for (int i = 0; i < (has_tolerances ? 3 : 1); ++i) {
    const Word word = next_word();
    if (i == 0 && word.length == 0) return true;
    if (!read_number(word, given[i])) return false;
  }
  if (!has_tolerances) {
    options.alpha = options.value = number_in(given[0]);
    return true;
  }
  options.rtol = number_in(given[0]).to<double>();
  options.atol = number_in(given[1]).to<double>();
  options.equal_nan = number_in(given[2]).to<bool>();
  return true;
}

bool ProgramReader::read_step(Step& step) {
  if (step_count_ == kMaxSteps)
    return fail(status_, Code::limit_exceeded, "program has more than the limit of % steps",
                kMaxSteps);
  if (!read_name(step)) return false;
  bool has_tensor = false;
  for (int i = 0; i < step.count; ++i) {
    if (!read_operand(step.operands[i])) return false;
    has_tensor |= step.operands[i].kind != Source::number;
  }
  if (!has_tensor) {
    return fail(status_, Code::invalid_argument, "step % (%): no operand is a tensor", step_count_,
                step.name);
  }
  ++step_count_;
  return read_options(step) && read_end();
}

}  // namespace lanewise::detail
