#include "ops/program_reader.h"

#include "ops/reduction.h"
#include "ops/rules.h"

namespace lanewise::detail {
namespace {

#define LANEWISE_NAME(name, ...) #name,
constexpr const char* kOpNames[] = {LANEWISE_FOR_EACH_OP(LANEWISE_NAME)};
#undef LANEWISE_NAME

// Apart from the rows, since the ops that a build leaves out have none.
constexpr auto kVersions = [] {
  std::array<uint8_t, kOpCount> versions{};
  for (int i = 0; i < kOpCount; ++i) versions[i] = kOpInfos[i].version;
  return versions;
}();

// One byte that tells most names apart.
constexpr uint8_t hash_of(const char* name, size_t length) {
  return length == 0 ? 0 : static_cast<uint8_t>(name[0] + 8 * name[length - 1] + length);
}

#define LANEWISE_HASH(name, ...) hash_of(#name, sizeof(#name) - 1),
constexpr uint8_t kHashes[] = {LANEWISE_FOR_EACH_OP(LANEWISE_HASH)};
#undef LANEWISE_HASH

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
      if (value >> 59 != 0 && value > (UINT64_MAX - digit) / base) return 0;
      value = value * base + digit;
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

Scalar number_of(uint64_t bits, DType dtype) {
  if (dtype == DType::boolean) return bits != 0;
  if (dtype == DType::float64) return bit_cast<double>(bits);
  return dtype == DType::int64 ? Scalar(static_cast<int64_t>(bits)) : Scalar(bits);
}

bool expand_cast(StepText& step, Status& status) {
  const Source tensor = step.operands[0];
  step.count = 2;
  step.operands[0].dtype = std::exchange(step.operands[1], tensor).dtype;
  return check_dtype("self", tensor.dtype, status) &&
         check_dtype("the result", step.operands[0].dtype, status);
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
  const char* first = at_;
  while (first != end && is_space(*first)) ++first;
  const char* at = first;
  while (at != end && (*at > ' ' ? *at != ';' : !is_space(*at))) ++at;
  at_ = at;
  return {first, static_cast<size_t>(at - first)};
}

bool ProgramReader::refuse(const char* wanted, Word found) {
  return fail(status_, Code::invalid_argument, "expected % at byte % of program, but found '%'",
              wanted, static_cast<int>(found.text - begin_),
              Excerpt(found.text, found.length).text);
}

bool ProgramReader::read_end() {
  if (const Word word = next_word(); word.length > 0) return refuse("the end of a step", word);
  has_more_ = at_ != begin_ + length_;
  if (has_more_) ++at_;
  return true;
}

bool ProgramReader::check_length() {
  const int most = most_steps() * int{kBytesPerStep};
  return length_ <= static_cast<size_t>(most) ||
         fail(status_, Code::limit_exceeded, "program is longer than the limit of % bytes", most);
}

bool ProgramReader::check_version(const char* name, int version) {
  return version <= version_ ||
         fail(status_, Code::invalid_argument, "program has version %, but % needs version %",
              version_, name, version);
}

bool ProgramReader::read_header() {
  if (!check_length()) return false;
  const Word word = next_word();
  Scanner scanner(word.text, word.length);
  uint64_t version = 0;
  if (scanner.take_digits(10, version) == 0 || !scanner.is_done()) return refuse("a version", word);
  if (version < 1 || version > kLatestVersion) {
    return fail(status_, Code::invalid_argument,
                "program has version %, but this release reads only versions 1 to %",
                Scalar(version), kLatestVersion);
  }
  version_ = static_cast<int>(version);
  if (!kIsCompact && version_ == 1 && input_count_ > 8) {
    return fail(status_, Code::limit_exceeded, "version 1 takes 1 to 8 inputs, but was given %",
                input_count_);
  }
  return check_length() &&
         read_dtype(next_word(), "the default float dtype", DType::float16, default_float_) &&
         read_end() && (has_more_ || fail(status_, Code::invalid_argument, "program has no step"));
}

bool ProgramReader::read_dtype(Word word, const char* wanted, DType first, DType& dtype) {
  for (int i = static_cast<int>(first); i < kRealDTypeCount; ++i) {
    dtype = static_cast<DType>(i);
    if (word.is(name_of(dtype))) return true;
  }
  return refuse(wanted, word);
}

bool ProgramReader::read_name(StepText& step) {
  const Word word = next_word();
  const uint8_t hash = hash_of(word.text, word.length);
  for (int i = 0; i < kOpCount; ++i) {
    if (kHashes[i] != hash || !word.is(kOpNames[i]) || kVersions[i] == 0) continue;
    if (!check_version(kOpNames[i], kVersions[i])) return false;
    if (!selected::Steps::has(i))
      return fail(status_, Code::left_out, "program has %, which LANEWISE_OPS leaves out",
                  kOpNames[i]);
    step = {kOpNames[i], static_cast<Op>(i), SelectedOp(i).operand_count(), {}, {}, {}};
    return true;
  }
  step = {"cast", Op::copy, 1, {}, {}, {}};
  for (size_t i = 1; i < std::size(kReductionNames); ++i) {
    if (!word.is(kReductionNames[i])) continue;
    ending_.reduction = static_cast<Reduction>(i);
    return check_version(step.name = kReductionNames[i], 2);
  }
  return word.is(step.name) || refuse("the name of a step", word);
}

bool ProgramReader::read_dims() {
  for (Word word = next_word(); word.length > 0; word = next_word()) {
    ending_.keeps_dims = word.is("keepdim");
    if (ending_.keeps_dims) break;
    Scanner scanner(word.text, word.length);
    const bool is_negative = scanner.take('-');
    uint64_t size = 0;
    if (scanner.take_digits(10, size) == 0 || !scanner.is_done() ||
        size > kMaxRank - (is_negative ? 0 : 1))
      return refuse("a dim from -16 to 15", word);
    const uint32_t bit = uint32_t{1}
                         << static_cast<int>(is_negative ? kMaxRank - size : kMaxRank + size);
    if ((ending_.dims & bit) != 0) return refuse("another dim", word);
    ending_.dims |= bit;
  }
  return true;
}

bool ProgramReader::read_outputs() {
  ending_.outputs[0] = step_count_ - 1;
  const char* before = at_;
  if (!has_more_ || !next_word().is("out")) {
    at_ = before;
    return true;
  }
  if (!check_version("out", 2)) return false;
  Word word = next_word();
  for (int count = 0; count == 0 || word.length > 0; ++count, word = next_word()) {
    Scanner scanner(word.text, word.length);
    uint64_t index = 0;
    bool is_new = scanner.take('t') && scanner.take_digits(10, index) > 0 && scanner.is_done() &&
                  index < static_cast<uint64_t>(step_count_);
    for (int earlier = 0; earlier < count; ++earlier) is_new &= ending_.outputs[earlier] != index;
    if (!is_new) return refuse("a result that is no output yet", word);
    if (count == kMaxOutputs)
      return fail(status_, Code::limit_exceeded, "program has more than the limit of % %",
                  kMaxOutputs, "outputs");
    ending_.outputs[ending_.more_outputs = count] = index;
  }
  has_more_ = false;
  return at_ == begin_ + length_ || refuse("the end", {at_, 1});
}

bool ProgramReader::read_number(Word word, DType& dtype, uint64_t& bits) {
  Scanner scanner(word.text, word.length);
  const bool is_negative = scanner.take('-');
  const uint64_t sign = is_negative ? uint64_t{1} << 63 : 0;
  uint64_t size = 0;
  if (Scanner whole = scanner; whole.take_digits(10, size) > 0 && whole.is_done()) {
    dtype = !is_negative && size >> 63 != 0 ? DType::uint64 : DType::int64;
    bits = is_negative ? -size : size;
    return !is_negative || size <= sign || refuse("an integer of 64 bits", word);
  }
  if (word.is("true") || word.is("false")) {
    dtype = DType::boolean;
    bits = word.is("true") ? 1 : 0;
    return true;
  }
  if (word.is("inf") || word.is("-inf") || word.is("nan")) {
    size = bits_of(kInfinity) | (word.is("nan") ? uint64_t{1} << 51 : 0);
  } else if (!scanner.take('0') || !scanner.take('x') || !scanner.take_hexadecimal(size) ||
             !scanner.is_done()) {
    return refuse("an operand or a number", word);
  }
  dtype = DType::float64;
  bits = size | sign;
  return true;
}

bool ProgramReader::read_operand(Source& source, uint64_t& bits) {
  const Word word = next_word();
  Scanner scanner(word.text, word.length);
  const bool is_input = scanner.take('x');
  source.kind = Source::number;
  if (!is_input && (word.is("true") || !scanner.take('t')))
    return read_number(word, source.dtype, bits);
  uint64_t index = 0;
  if (scanner.take_digits(10, index) == 0 || !scanner.is_done() ||
      index >= static_cast<uint64_t>(is_input ? input_count_ : step_count_))
    return refuse(is_input ? "an input that was given" : "an earlier result", word);
  source = {is_input ? Source::input : Source::result, static_cast<uint8_t>(index), {}};
  return true;
}

// A step has all its options, or none.
bool ProgramReader::read_options(StepText& step) {
  step.options.default_float = default_float_;
  if (ending_.reduction != Reduction::none) return read_dims();
  if (step.op == Op::copy)
    return read_dtype(next_word(), "a real dtype", DType::boolean, step.operands[1].dtype);
  const OptionList list = SelectedOp(step.op)->options;
  for (int i = 0; i < list.count; ++i) {
    const Word word = next_word();
    if (i == 0 && word.length == 0) break;
    DType dtype{};
    uint64_t bits = 0;
    const bool is_dtype = detail::is_dtype(list[i]);
    if (is_dtype ? !read_dtype(word, "a real dtype", DType::boolean, dtype)
                 : !read_number(word, dtype, bits))
      return false;
    if (!is_dtype && is_optional_integer(list[i]) && dtype != DType::int64)
      return refuse("an integer", word);
    set_option(list[i], is_dtype ? static_cast<int>(dtype) : number_of(bits, dtype), step.options);
  }
  return true;
}

bool ProgramReader::read_step(StepText& step) {
  if (step_count_ == most_steps())
    return fail(status_, Code::limit_exceeded, "program has more than the limit of % %",
                most_steps(), "steps");
  if (!read_name(step)) return false;
  bool has_tensor = false;
  for (int i = 0; i < step.count; ++i) {
    if (!read_operand(step.operands[i], step.numbers[i])) return false;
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
