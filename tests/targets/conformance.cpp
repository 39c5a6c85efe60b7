// Prints, for each op, how many calls ran and a hash of their results on seeded edge-heavy inputs.
// Every target and CPU path has to print conformance.txt. It needs no heap and no C++ library.
//
// Compiled with the definitions of a selective build, it makes only the calls which that keeps. It
// then also says which of the others were refused by name.
#include "tests/targets/dense_rows.h"
#include "tests/targets/quantized_formulas.h"

namespace lanewise::test {
namespace {

constexpr int64_t kMatrix[] = {kRows, kCols};
constexpr int64_t kColumn[] = {kRows, 1};
constexpr int64_t kTransposed[] = {1, kRows};
// dist is a sum, whose order is the same on every target only in a row this short.
constexpr int64_t kShort[] = {23};

enum Form : uint8_t { kWhole, kByColumns, kOneRow, kOneColumn, kSingle, kNumber };

constexpr Form kForms[][3] = {
    {kWhole, kWhole, kWhole},    {kWhole, kOneColumn, kOneRow}, {kOneColumn, kByColumns, kSingle},
    {kWhole, kNumber, kNumber},  {kNumber, kWhole, kSingle},    {kWhole, kSingle, kOneColumn},
    {kSingle, kNumber, kSingle}, {kSingle, kSingle, kNumber},   {kSingle, kOneRow, kWhole},
};

constexpr auto kFirstOp = static_cast<Op>(selected::Ops::member_at(0));

// The programs of version 1 draw their ops from those before this, so that its hash never changes.
constexpr int kFirstAdded = static_cast<int>(Op::dist) + 1;
using FirstOps = detail::Subset<kFirstAdded, selected::is_op>;

Scalar any_number(Mixer& random) {
  const int kind = random.below(selected::kHasComplex ? 9 : 8);
  if (kind == 8) return Scalar::complex(0.5, random.below(3));
  if (kind == 0) return random.below(2) == 0;
  if (kind == 1) return edge_heavy<uint64_t>(random);
  if (kind < 5) return kind == 2 ? edge_heavy<int64_t>(random) : random.below(4);
  const auto real = edge_heavy<double>(random);
  return __builtin_isnan(real) ? __builtin_nan("") : real;
}

Options any_options(Mixer& random) {
  Options options;
  const int kind = random.below(4);
  if (kind == 1) options.alpha = options.value = -3;
  if (kind == 2) options.alpha = options.value = 0.1;
  if (kind == 3) options.rtol = 0.25;
  options.atol = random.below(2);
  options.equal_nan = random.below(2) == 0;
  constexpr double kPowers[] = {2, 1, 0, 3, -0.5, detail::kInfinity};
  options.p = kPowers[random.below(std::size(kPowers))];
  return options;
}

View view_of(const char* data, DType dtype, Form form, const OpInfo& row) {
  if (form >= kSingle) return {data, dtype};
  if (row.takes_norm()) return {data, dtype, kShort};
  if (form == kOneRow) return {data, dtype, {kMatrix + 1, 1}};
  return {data, dtype, form == kOneColumn ? kColumn : kMatrix,
          form == kByColumns ? kTransposed : nullptr};
}

void call_once(Op op, DType first, DType second, const Form (&forms)[3], Mixer random,
               Tally& tally) {
  const OpInfo& row = detail::info_of(op);
  const int count = row.operands.count();
  const bool is_plain = random.below(3) == 0;
  const bool are_twins = is_plain && detail::gives_bool(row.family);
  const DType dtypes[] = {first, count == 3 && row.operands.mask == 0 ? first : second,
                          random.below(2) == 0 && row.operands.mask != 0 ? first : second};
  Operand in[] = {false, false, false};
  detail::Broadcast whole{};
  bool has_tensor = false;
  for (int i = 0; i < count; ++i) {
    const bool is_mask = i == row.operands.mask;
    const bool is_source = op == Op::masked_scatter && i == 2;
    if (forms[i] == kNumber && !is_mask && !is_source) {
      in[i] = any_number(random);
      continue;
    }
    has_tensor |= !is_mask;
    const DType dtype = is_mask ? DType::boolean : dtypes[i];
    const View view = view_of(memory[i], dtype, is_source ? kWhole : forms[i], row);
    // Whether a NaN keeps its sign through a conversion depends on the target.
    const Filling filling{is_plain && !is_mask,
                          i != 1 || !((row.has(detail::kDivides) && detail::is_integral(dtype)) ||
                                      row.family == detail::Family::quantization),
                          op != Op::copysign};
    int64_t elements = 1;
    for (int d = 0; d < view.shape.rank; ++d) elements *= view.shape.sizes[d];
    fill(memory[i], elements, dtype, filling, {are_twins ? 0 : random()});
    in[i] = view;
    if (!is_source) whole.shapes[i] = view.shape;
  }
  const Options options = any_options(random);
  const std::optional<DType> result = selected_result(op, in, options);
  if (!has_tensor || !result) return;

  int64_t sizes[2];
  int64_t elements = 1;
  const int rank = row.reduces() ? 0 : whole.rank();
  for (int back = 0; back < rank; ++back) elements *= sizes[rank - 1 - back] = whole.size(back);
  const bool casts = random.below(5) == 0 && !detail::is_float8(second);
  const MutableView out{memory[3], casts ? second : *result, {sizes, rank}};
  const Status status = measured_call(op, in, count, out, options);
  tally.hash.take(static_cast<uint64_t>(status.code()));
  if (!status.ok()) return;
  ++tally.calls;
  for (int64_t i = 0; i < elements; ++i) {
    tally.hash.take(canonical_bits(out.dtype, memory[3] + i * size_of(out.dtype)));
  }
}

void run_op(Op op) {
  Tally tally;
  for (int pair = 0; pair < kDTypeCount * kDTypeCount; ++pair) {
    const auto first = static_cast<DType>(pair / kDTypeCount);
    const auto second = static_cast<DType>(pair % kDTypeCount);
    if (!holds(selected::kDTypes, first) || !holds(selected::kDTypes, second)) continue;
    // With one operand, the second dtype is only that of an occasional `out`.
    if (detail::info_of(op).operands.count() == 1 && first != second && second != DType::float64)
      continue;
    // The fewer dtypes there are, the more numbers each can meet.
    const int rounds = selected::kDTypes != selected::kEveryDType ? 40 : first == second ? 4 : 1;
    Mixer seeds{static_cast<uint64_t>(op) << 32 | pair};
    for (int round = 0; round < rounds; ++round) {
      for (const auto& forms : kForms) call_once(op, first, second, forms, {seeds()}, tally);
    }
  }
  tally.print(detail::info_of(op).name);
}

void run_compare() {
  static lanewise_report report;
  Tally tally;
  for (int pair = 0; pair < kDTypeCount * kDTypeCount; ++pair) {
    const DType dtypes[] = {static_cast<DType>(pair / kDTypeCount),
                            static_cast<DType>(pair % kDTypeCount)};
    if (!holds(selected::kDTypes, dtypes[0]) || !holds(selected::kDTypes, dtypes[1])) continue;
    Mixer random{static_cast<uint64_t>(pair)};
    for (const auto& forms : kForms) {
      View views[2];
      const bool are_twins = random.below(3) == 0;
      for (int i = 0; i < 2; ++i) {
        views[i] = view_of(memory[i], dtypes[i], forms[i], detail::info_of(Op::isclose));
        fill(memory[i], kRows * kCols, dtypes[i], {are_twins, true, true},
             {are_twins ? 0 : random()});
      }
      if (are_twins) memory[0][ptrdiff_t{random.below(kCols)} * size_of(dtypes[0])] ^= 1;
      const lanewise_tolerance tolerance{random.below(3) * 0.3, random.below(2) * 0.1,
                                         random.below(3), static_cast<uint8_t>(random.below(3)),
                                         random.below(2) == 0};
      tally.calls += measured_compare(views[0], views[1], tolerance, report).ok() ? 1 : 0;
      for (size_t at = 0; at < sizeof(report); at += sizeof(uint64_t)) {
        tally.hash.take(detail::load<uint64_t>(reinterpret_cast<char*>(&report) + at));
      }
    }
  }
  tally.print("compare");
}

template <size_t kSize, class Part>
void append(char (&text)[kSize], const char* format, Part part) {
  const size_t length = std::strlen(text);
  std::snprintf(text + length, kSize - length, format, part);
}

constexpr bool is_step(Op op) { return detail::info_of(op).version > 0; }

template <class Subset>
int any_of(Mixer& random) {
  return Subset::member_at(random.below(Subset::kSize));
}

DType any_real_dtype(Mixer& random) {
  return static_cast<DType>(
      any_of<detail::SubsetOf<selected::kDTypes&(detail::set_of(detail::kRealDTypeCount) - 1)>>(
          random));
}

// A program that grows by steps which the selection keeps. Each reads the one before.
class Chain {
 public:
  // An op that came after version 1 may be the last step.
  explicit Chain(Mixer random, std::optional<Op> added = {}) : random_(random) {
    const DType usual = any_real_dtype(random_);
    const Form* forms = kForms[random_.below(std::size(kForms))];
    const Filling filling{random_.below(2) == 0, random_.below(4) == 0, true};
    for (int i = 0; i < 3; ++i) {
      const DType dtype = random_.below(3) == 0 ? any_real_dtype(random_) : usual;
      in_[i] = view_of(memory[i], dtype, forms[i], detail::info_of(Op::add));
      fill(memory[i], kRows * kCols, dtype, filling, {random_()});
    }
    put(added ? "2" : "1");
    put(name_of(static_cast<DType>(static_cast<int>(DType::float16) + random_.below(4))));
    dtypes_[0] = in_[0].dtype;
    for (int tries = 1 + random_.below(kMostSteps); tries > 0 && !reduces_; --tries)
      try_step(static_cast<Op>(any_of<FirstOps>(random_)));
    if (added && !reduces_) try_step(*added);
  }

  // Ends it in a reduction of one dimension or all, or lists the result before the last as well.
  void run_with_ending(Tally& tally) {
    if (steps_ == 0 || reduces_ || !holds(selected::kDTypes, dtypes_[steps_])) return;
    detail::Broadcast whole{};
    for (int i = 0; i < inputs_; ++i) whole.shapes[i] = in_[i].shape;
    const int ending = random_.below(6);
    const int reduced = ending == 0 ? -1 : random_.below(whole.rank() + 1);  // From the back.
    int64_t sizes[2];
    int64_t elements = 1;
    for (int back = 0, rank = whole.rank(); back < rank; ++back)
      elements *= sizes[rank - 1 - back] =
          reduced == back || reduced == rank ? 1 : whole.size(back);
    MutableView outs[] = {{memory[3], dtypes_[steps_], {sizes, whole.rank()}}, {}};
    const int count = ending == 0 && steps_ > 1 ? 2 : 1;
    text_[1] = '2';
    put(";");
    if (ending == 0) {
      put("out");
      for (int i = 0; i < count; ++i) put_value(steps_ - i);
      outs[1] = {memory[3] + sizeof(memory[3]) / 2, dtypes_[steps_ - 1], outs[0].shape};
    } else {
      // A float sum may differ between devices.
      constexpr const char* kNames[] = {"amax", "amin", "any", "all", "sum"};
      put(kNames[ending - (ending == 5 && detail::is_float(dtypes_[steps_]) ? 5 : 1)]);
      put_value(steps_);
      if (reduced < whole.rank()) append(text_, " %d", -1 - reduced);
      put("keepdim");
      const Result<DType> result = fused_result_type(text_, in_, inputs_);
      if (!result.ok() || !holds(selected::kDTypes, result.value())) return;
      outs[0].dtype = result.value();
    }
    const Status status = measured_fused_multi(text_, in_, inputs_, outs, count);
    tally.hash.take(static_cast<uint64_t>(status.code()));
    if (!status.ok()) return;
    ++tally.calls;
    for (const MutableView* out = outs; out < outs + count; ++out) {
      for (int64_t i = 0; i < elements; ++i)
        tally.hash.take(
            canonical_bits(out->dtype, static_cast<char*>(out->data) + i * size_of(out->dtype)));
    }
  }

  void run(Tally& tally) const {
    if (steps_ == 0) return;
    int64_t sizes[2];
    int64_t elements = 1;
    detail::Broadcast whole{};
    for (int i = 0; i < inputs_ && !reduces_; ++i) whole.shapes[i] = in_[i].shape;
    const int rank = whole.rank();
    for (int back = 0; back < rank; ++back) elements *= sizes[rank - 1 - back] = whole.size(back);
    const DType dtype = dtypes_[steps_];
    const Status status = measured_fused(text_, in_, inputs_, {memory[3], dtype, {sizes, rank}});
    tally.hash.take(static_cast<uint64_t>(status.code()));
    if (!status.ok()) return;
    ++tally.calls;
    for (int64_t i = 0; i < elements; ++i)
      tally.hash.take(canonical_bits(dtype, memory[3] + i * size_of(dtype)));
  }

 private:
  static constexpr int kMostSteps = 12;

  void put(const char* word) { append(text_, " %s", word); }

  // Value 0 is the first input, and the others are the results.
  DType put_value(int value) {
    append(text_, value == 0 ? " x%d" : " t%d", value - (value > 0));
    return dtypes_[value];
  }

  void put_number() {
    constexpr const char* kNumbers[] = {"2",
                                        "3",
                                        "-1",
                                        "0",
                                        "300",
                                        "true",
                                        "-inf",
                                        "0x1p-1",
                                        "0x1.999999999999ap-4",
                                        "18446744073709551615"};
    put(kNumbers[random_.below(std::size(kNumbers))]);
  }

  // These two return whether the selection keeps what the step needs.
  bool put_unary(bool& gives_bool) {
    const Op sign = detail::is_float(dtypes_[steps_]) ? Op::copysign : Op::absdiff;
    const std::pair<const char*, Op> steps[] = {
        {"cast", Op::copy},      {"sqrt", Op::copy},
        {"neg", Op::mul},        {"abs", sign},
        {"square", Op::pow},     {"reciprocal", Op::div},
        {"logical_not", Op::eq}, {"bitwise_not", Op::bitwise_xor}};
    const int choice = random_.below(std::size(steps));
    put(steps[choice].first);
    const DType dtype = put_value(steps_);
    if (choice == 0) put(name_of(any_real_dtype(random_)));
    gives_bool = steps[choice].second == Op::eq;
    return selected::Ops::has(steps[choice].second) && holds(selected::kDTypes, dtype);
  }

  bool put_op(Op op, int& inputs) {
    const OpInfo& row = detail::info_of(op);
    put(row.name);
    bool is_kept = true;
    // The sign of a computed NaN depends on the target.
    const bool hides_sign = op == Op::copysign;
    const int latest = hides_sign ? 0 : random_.below(row.operands.count());
    for (int i = 0; i < row.operands.count(); ++i) {
      const int kind = random_.below(3);
      DType dtype{};
      if (i == latest || (kind == 0 && !hides_sign)) {
        dtype = put_value(i == latest ? steps_ : random_.below(steps_ + 1));
      } else if (kind == 1 && !hides_sign) {
        const int input = inputs < 3 ? inputs++ : random_.below(3);
        append(text_, " x%d", input);
        dtype = in_[input].dtype;
      } else {
        put_number();
        continue;
      }
      is_kept &=
          holds(selected::kDTypes, dtype) || (i == row.operands.mask && dtype == DType::boolean);
    }
    if ((row.takes(detail::Option::alpha) || row.takes(detail::Option::value)) &&
        random_.below(2) == 0)
      put_number();
    if (row.family == detail::Family::closeness) put("0x1p-2 1 true");
    return is_kept;
  }

  void try_step(Op op) {
    const size_t length = std::strlen(text_);
    const bool is_unary = !is_step(op) || random_.below(8) == 0;
    bool gives_bool = detail::gives_bool(detail::info_of(op).family);
    int inputs = inputs_;
    put(";");
    const bool is_kept = is_unary ? put_unary(gives_bool) : put_op(op, inputs);
    const Result<DType> result = fused_result_type(text_, in_, inputs);
    if (!is_kept || !result.ok() || !(gives_bool || holds(selected::kDTypes, result.value()))) {
      text_[length] = '\0';
      return;
    }
    inputs_ = inputs;
    dtypes_[++steps_] = result.value();
    reduces_ = !is_unary && detail::info_of(op).reduces();
  }

  Mixer random_;
  char text_[96 * (kMostSteps + 1)] = {};
  View in_[3];
  DType dtypes_[2 + kMostSteps];
  int inputs_ = 1;
  int steps_ = 0;
  bool reduces_ = false;
};

void run_fused() {
  Tally tally;
  Mixer seeds{2};
  for (int round = 0; round < 4000; ++round) Chain({seeds()}).run(tally);
  tally.print("fused");
  for (int op = kFirstAdded; op < detail::kOpCount; ++op) {
    if (!selected::Ops::has(op)) continue;
    Tally own;
    for (int round = 0; round < 40; ++round)
      Chain({(uint64_t{1} << 32) * op + round}, static_cast<Op>(op)).run(own);
    own.print("fused ", detail::kOpInfos[op].name);
  }
}

// Sums of small multiples of a power of two are exact in any order.
void run_endings() {
  Tally tally;
  Mixer seeds{3};
  for (int round = 0; round < 600; ++round) Chain({seeds()}).run_with_ending(tally);
  for (const DType dtype : {DType::float16, DType::bfloat16, DType::float32, DType::float64}) {
    if (selected::kDTypes != selected::kEveryDType || !selected::Ops::has(Op::pow)) break;
    fill(memory[0], kRows * kCols, dtype, {true, true, true}, seeds);
    const View x{memory[0], dtype, kMatrix};
    for (const char* text : {"2 float32; sum x0 0", "2 float32; pow x0 2; mean t0 0"}) {
      tally.calls += measured_fused(text, &x, 1, {memory[3], dtype, {kMatrix + 1, 1}}).ok() ? 1 : 0;
      for (int64_t i = 0; i < kCols; ++i)
        tally.hash.take(canonical_bits(dtype, memory[3] + i * size_of(dtype)));
    }
  }
  tally.print("reductions and outputs");
}

// Chains on each side of the length at which a microcontroller takes more stack, and the longest.
void run_long_programs() {
  Tally tally;
  for (const int steps : {16, 17, 32}) {
    char text[32 * 24] = "1 float32; pow x0 0x1.8p-1";
    for (int i = 1; i < steps; ++i)
      append(text, i % 2 == 0 ? "; pow t%d 0x1.8p-1" : "; add t%d x0 3", i - 1);
    fill(memory[0], kRows * kCols, DType::float64, {true, true, true}, {1});
    const View x{memory[0], DType::float64, kMatrix};
    tally.calls += measured_fused(text, &x, 1, {memory[3], DType::float64, kMatrix},
                                  steps > 16 ? stack_of_long_fused : stack_of_fused)
                           .ok()
                       ? 1
                       : 0;
    for (int64_t i = 0; i < kRows * kCols; ++i)
      tally.hash.take(canonical_bits(DType::float64, memory[3] + 8 * i));
  }
  tally.print("long programs");
}

// An output and inputs that share memory, which takes the overlap search.
void run_hard_layouts(Op op, DType dtype) {
  Tally tally;
  Mixer random{1};
  const OpInfo& row = detail::info_of(op);
  for (int round = 0; round < 600; ++round) {
    int64_t sizes[4];
    int64_t strides[2][4];
    const int rank = 1 + random.below(4);
    for (int d = 0; d < rank; ++d) {
      sizes[d] = 1 + random.below(3);
      for (auto& each : strides) each[d] = random.below(11) - 5;
    }
    fill(memory[0], int{sizeof(memory[0])} / size_of(dtype), dtype, {true, false, true}, random);
    char* middle = memory[0] + sizeof(memory[0]) / 2;
    const View view{middle + detail::Index{random.below(9) - 4} * size_of(dtype),
                    dtype,
                    {sizes, rank},
                    strides[0]};
    Operand in[] = {view, view, view};
    if (row.operands.mask >= 0) in[row.operands.mask] = View{memory[0], DType::boolean};
    const Shape shape = row.reduces() ? Shape() : view.shape;
    const Status status =
        measured_call(op, in, row.operands.count(), {middle, dtype, shape, strides[1]});
    tally.calls += status.ok() ? 1 : 0;
    tally.hash.take(static_cast<uint64_t>(status.code()));
    for (const char byte : memory[0]) tally.hash.take(static_cast<uint8_t>(byte));
  }
  tally.print("overlapping ", row.name);
}

// More dimensions than a microcontroller's plan holds. In row-major order they merge; across it
// not.
void run_high_ranks() {
  constexpr int kRank = kMaxRank + 2;
  static uint8_t bytes[2][1 << kRank];
  int64_t twos[kRank];
  int64_t across[kRank];
  for (int d = 0; d < kRank; ++d) {
    twos[d] = 2;
    across[d] = int64_t{1} << d;
  }
  for (size_t i = 0; i < sizeof(bytes[0]); ++i) bytes[0][i] = static_cast<uint8_t>(i % 251);
  Tally tally;
  for (const int64_t* strides : {static_cast<int64_t*>(nullptr), across}) {
    const Operand in[] = {View{bytes[0], DType::uint8, twos, strides}, 3};
    const Status status = measured_call(Op::mul, in, 2, {bytes[1], DType::uint8, twos});
    tally.calls += status.ok() ? 1 : 0;
    tally.hash.take(static_cast<uint64_t>(status.code()));
    for (const uint8_t byte : bytes[1]) tally.hash.take(byte);
  }
  tally.print("high ranks");
}

// To the other stream, since the whole core prints no such lines.
void report_refusals() {
  for (int i = 0; i < detail::kOpCount + kDTypeCount; ++i) {
    const Op op = i < detail::kOpCount ? static_cast<Op>(i) : kFirstOp;
    const auto dtype =
        static_cast<DType>(i < detail::kOpCount ? detail::SubsetOf<selected::kDTypes>::member_at(0)
                                                : i - detail::kOpCount);
    if (selected::Ops::has(op) && holds(selected::kDTypes, dtype)) continue;
    const OpInfo& row = detail::info_of(op);
    const View view{memory[0], dtype};
    Operand in[] = {view, view, view};
    if (row.operands.mask >= 0) in[row.operands.mask] = true;
    const char* name = selected::Ops::has(op) ? name_of(dtype) : row.name;
    std::fprintf(stderr, "left out %s\n", name);
    const Status status = measured_call(op, in, row.operands.count(), {memory[3], dtype});
    std::fprintf(stderr, "refused %s\n", status.message());
    if (!selected::kHasFused ||
        !(selected::Ops::has(op) || (is_step(op) && !selected::Steps::has(op))))
      continue;
    char program[64];
    std::snprintf(program, sizeof(program), "2 float32; %s x0",
                  selected::Ops::has(op) ? "sqrt" : row.name);
    std::fprintf(stderr, "left out %s\nrefused %s\n", name,
                 measured_fused(program, &view, 1, {memory[3]}).message());
  }
  if (!selected::kHasFused) {
    const View view{memory[0]};
    std::fprintf(stderr, "left out fused\nrefused %s\n",
                 measured_fused("1 float32; sqrt x0", &view, 1, {memory[3]}).message());
  }
  if (selected::kHasCompare) return;
  static lanewise_report report;
  const Status status = measured_compare({memory[0]}, {memory[1]}, {}, report);
  std::fprintf(stderr, "left out compare\nrefused %s\n", status.message());
}

}  // namespace
}  // namespace lanewise::test

int main() {
  using namespace lanewise;
  using namespace lanewise::test;
  const Operand in[] = {1, 1, 1};
  const Status probe = measured_call(kFirstOp, in, detail::info_of(kFirstOp).operands.count(), {});
  if (std::strstr(probe.message(), "LANEWISE_CPU") != nullptr) {
    std::fprintf(stderr, "%s\n", probe.message());
    return 1;
  }
  for (int op = 0; op < detail::kOpCount; ++op) {
    if (selected::Ops::has(op)) run_op(static_cast<Op>(op));
  }
  for (const Op op : {Op::add, Op::remainder, Op::masked_scatter}) {
    const DType dtype = op == Op::add ? DType::float32 : DType::int32;
    if (selected::Ops::has(op) && holds(selected::kDTypes, dtype)) run_hard_layouts(op, dtype);
  }
  if (selected::Ops::has(Op::mul) && holds(selected::kDTypes, DType::uint8)) run_high_ranks();
  if (selected::kHasCompare) run_compare();
  if (selected::kHasFused) run_fused();
  run_dense_rows(Op::add, Op::exp, "dense rows");
  run_dense_rows(Op::sign, Op::isfinite, "dense rows of one operand");
  if (selected::kHasFused && selected::Ops::has(Op::pow) && selected::Ops::has(Op::add) &&
      holds(selected::kDTypes, DType::float64))
    run_long_programs();
  if (selected::kHasFused) run_endings();
  if (selected::kHasFused && selected::Ops::has(Op::quantize) &&
      selected::Ops::has(Op::dequantize) && holds(selected::kDTypes, DType::int8) &&
      holds(selected::kDTypes, DType::float32))
    run_every_pair();
  if (selected::Ops::kSize == detail::kOpCount && selected::kDTypes == selected::kEveryDType)
    run_quantized_chains();
  report_refusals();
  if (!kMeasuresStack) return 0;
  std::fprintf(stderr, "stack %d\n", stack_of_ops.deepest);
  if (selected::kHasFused) std::fprintf(stderr, "fused stack %d\n", stack_of_fused.deepest);
  if (stack_of_long_fused.deepest > 0)
    std::fprintf(stderr, "long fused stack %d\n", stack_of_long_fused.deepest);
}
