// Fused programs in the core: their bits, their errors, and the texts that were released.
#include <gmock/gmock.h>

#include <sstream>

#include "tests/cpp/random_programs.h"

namespace lanewise::test {
namespace {

using testing::Each;
using testing::HasSubstr;

class Programs : public RandomPrograms {
 protected:
  void check(RandomProgram program, const Context& context = {}) {
    const Tensor blank = random_out(program);
    Tensor expected = program.expected_in(blank);
    for (const KernelTable* path : kernel_tables()) {
      KernelTable table = *path;
      if (below(2) == 0) table.streaming_bytes = [] { return detail::Index{0}; };
      Tensor out = blank;
      const Status status = fused_on(table, program.text, program.views(), {out.view()}, context);
      ASSERT_STREQ(status.message(), "") << program.described();
      ASSERT_TRUE(has_same_memory(out, expected)) << table.name << " " << program.described();
    }
  }

  // Returns whether some input could be the output.
  bool check_in_place(RandomProgram program, const Context& context) {
    std::vector<View> in = program.views();
    const auto place = std::find_if(in.begin(), in.end(), [&](const View& x) {
      return x.dtype == program.result && sizes_of(x.shape) == program.shape;
    });
    if (place == in.end()) return false;
    Tensor before = random_out(program);
    copy_into(before, *place);
    Tensor expected = program.expected_in(before);
    for (const KernelTable* table : kernel_tables()) {
      Tensor both = before;
      *place = both.view();
      EXPECT_STREQ(fused_on(*table, program.text, in, {both.view()}, context).message(), "");
      EXPECT_TRUE(has_same_memory(both, expected)) << table->name << " " << program.described();
    }
    return true;
  }
};

TEST_F(Programs, HaveTheBitsOfTheirSteps) {
  for (int round = 0; round < rounds_of(4000) && !HasFailure(); ++round)
    check(random_program(random_shape(round % 8 == 0 ? 3000 : 200)));
  // Every op but copy, masked_scatter and dist, and also cast.
  EXPECT_EQ(steps_made_.size(), size_t{detail::kOpCount - 3 + 1});
}

TEST_F(Programs, RunManyTilesOnThreads) {
  const Sizes shapes[] = {{70001}, {17000, 3}, {300, 129}, {5, 9001}, {70, 33, 4, 5}, {3, 5000, 2}};
  for (int round = 0; round < rounds_of(90) && !HasFailure(); ++round) {
    always_irregular_ = round % 5 == 0;
    check(random_program(shapes[round % std::size(shapes)]), {on_three_threads});
  }
}

TEST_F(Programs, GiveEmptyAndSingleResults) {
  const Sizes shapes[] = {{}, {1}, {1, 1, 1}, {0}, {3, 0}, {0, 5, 1}, Sizes(kMaxRank, 1)};
  for (int round = 0; round < 1400 && !HasFailure(); ++round)
    check(random_program(shapes[round % std::size(shapes)]));
}

TEST_F(Programs, MayWriteOverAnInput) {
  for (int done = 0; done < 300 && !HasFailure();) {
    const Sizes shape = done % 50 == 0 ? Sizes{300, 129} : random_shape(1500);
    done += check_in_place(random_program(shape), {on_three_threads}) ? 1 : 0;
  }
}

constexpr int64_t kFourElements[] = {4};
constexpr int64_t kThree[] = {3};

class ProgramErrors : public testing::Test {
 protected:
  Status run(const std::string& text, const std::vector<View>& in) {
    return fused(text.c_str(), in.data(), static_cast<int>(in.size()), out);
  }

  void expect(Code code, const std::string& text, const std::vector<View>& in, const char* part) {
    const Status status = run(text, in);
    EXPECT_EQ(status.code(), code) << text;
    EXPECT_THAT(status.message(), testing::StartsWith("fused: ")) << text;
    EXPECT_THAT(status.message(), HasSubstr(part)) << text;
    EXPECT_THAT(outs_, Each(-1)) << text;
  }

  float floats_[8] = {1, 2, 3, 4, 5, 6, 7, 8};
  int32_t integers_[4] = {3, 2, 1, 0};
  float outs_[4] = {-1, -1, -1, -1};
  const View f{floats_, DType::float32, kFourElements};
  const View i{integers_, DType::int32, kFourElements};
  const View b{integers_, DType::boolean, kFourElements};
  MutableView out{outs_, DType::float32, kFourElements};
};

TEST_F(ProgramErrors, NameTheByteOfBadText) {
  const std::pair<const char*, const char*> cases[] = {
      {"", "expected a version at byte 0"},
      {"v1 float32; neg x0", "expected a version at byte 0 of program, but found 'v1'"},
      {"99 float32; neg x0", "version 99"},
      {"0 float32; neg x0", "version 0"},
      {"1 int32; neg x0", "default float dtype at byte 2"},
      {"1 float32", "no step"},
      {"1 float32 neg x0", "the end of a step at byte 10"},
      {"1 float32; neg x0;", "the name of a step at byte 18"},
      {"1 float32; tan x0", "the name of a step at byte 11 of program, but found 'tan'"},
      {"1 float32; \x1b[2J x0", "found '?[2J'"},
      {"1 float32; copy x0 x0", "found 'copy'"},
      {"1 float32; dist x0 x0", "found 'dist'"},
      {"1 float32; masked_scatter x0 x0 x0", "found 'masked_scatter'"},
      {"1 float32; neg x1", "an input that was given at byte 15"},
      {"1 float32; neg x", "found 'x'"},
      {"1 float32; neg x18446744073709551616", "an input that was given"},
      {"1 float32; neg t0", "an earlier result at byte 15"},
      {"1 float32; neg x0 x0", "the end of a step at byte 18"},
      {"1 float32; mul x0", "at byte 17"},
      {"1 float32; mul x0 2 2", "the end of a step at byte 20"},
      {"1 float32; add x0 2 x0", "found 'x0'"},
      {"1 float32; isclose x0 x0 0", "at byte 26"},
      {"1 float32; cast x0", "a real dtype at byte 18"},
      {"1 float32; cast x0 complex64", "found 'complex64'"},
  };
  for (const auto& [text, part] : cases) expect(Code::invalid_argument, text, {f}, part);
  for (const char* number : {"1.5", "1e3", "-", "+1", "--1", "18446744073709551616",
                             "-9223372036854775809", "0x", "0x1", "0x1p", "0x1.p0", "0x2p0",
                             "0x1p1024", "0x1p-1023", "0x0.8p0", "0x1.00000000000008p0", "True"}) {
    expect(Code::invalid_argument, std::string("1 float32; mul x0 ") + number, {f}, "at byte 18");
  }
  EXPECT_EQ(fused(nullptr, &f, 1, out).code(), Code::invalid_argument);
}

TEST_F(ProgramErrors, NameTheStep) {
  const auto refuses = [&](Code code, const char* steps, const View& x, const char* part) {
    const std::string text = std::string("1 float32; ") + steps;
    expect(code, text, {x}, part);
    EXPECT_STREQ(fused_result_type(text.c_str(), &x, 1).status().message(),
                 run(text, {x}).message());
  };
  const Code invalid = Code::invalid_argument;
  refuses(invalid, "add 1 2; add t0 x0", f, "step 0 (add): no operand is a tensor");
  refuses(invalid, "neg x0; abs x0", f, "never uses the result of step 0");
  refuses(invalid, "equal x0 x0; add t0 1", f, "step 0 (equal): it must be the last step");
  refuses(invalid, "neg x0; where t0 1 2", f, "step 1 (where): condition must be bool");
  refuses(invalid, "masked_fill x0 x0 x0", b, "step 0 (masked_fill): value must be a number");
  refuses(invalid, "masked_fill x0 true 4294967296", i, "cannot be converted to int32");
  refuses(invalid, "add x0 1 0x1p-1", i, "step 0 (add): alpha is the float 0.5");
  refuses(invalid, "pow x0 -1", i, "step 0 (pow): integers to negative integer powers");
  refuses(invalid, "isclose x0 1 -1 0 false", f, "step 0 (isclose): rtol");
  const Code unsupported = Code::unsupported_dtype;
  refuses(unsupported, "neg x0", b, "step 0 (neg): not defined for bool");
  refuses(unsupported, "lt x0 1; abs t0", f, "step 1 (abs): not defined for bool");
  refuses(unsupported, "bitwise_not x0", f, "step 0 (bitwise_not): not defined for floats");
  refuses(unsupported, "cast x0 uint64; add t0 x0", i, "step 1 (add): no dtype holds both");
}

TEST_F(ProgramErrors, NameTheTensor) {
  const std::string add = "1 float32; neg x0; add t0 x1";
  const int64_t negative[] = {-4};
  const int64_t far[] = {INT64_MAX / 2};
  expect(Code::shape_mismatch, add, {f, {floats_, f.dtype, kThree}}, "step 1 (add): ");
  expect(Code::shape_mismatch, add, {f, {floats_, f.dtype, kThree}}, "self [4] and other [3]");
  expect(Code::invalid_argument, add, {f, f, f}, "never uses inputs[2]");
  expect(Code::invalid_argument, add, {f, {nullptr, f.dtype, kFourElements}},
         "inputs[1] has shape [4] but");
  expect(Code::invalid_argument, add, {f, {floats_, f.dtype, negative}},
         "inputs[1] has a negative");
  expect(Code::invalid_argument, add, {{floats_, f.dtype, {nullptr, 1}}, f}, "inputs[0] has rank");
  expect(Code::limit_exceeded, add, {f, {floats_, f.dtype, kFourElements, far}},
         "inputs[1] of shape [4]");
  for (const DType dtype : {DType::complex64, DType::float8_e5m2, static_cast<DType>(99)})
    expect(Code::unsupported_dtype, add, {f, {floats_, dtype, kFourElements}}, "inputs[1] has");
  EXPECT_EQ(fused(add.c_str(), nullptr, 2, out).code(), Code::invalid_argument);

  expect(Code::invalid_argument, add, {i, i}, "out must be int32, but is float32");
  expect(Code::shape_mismatch, add, {{floats_}, {floats_}}, "out has shape [4], but");
  out.dtype = DType::boolean;
  expect(Code::shape_mismatch, "1 float32; equal x0 x0", {f}, "out must have one element");
  out = {nullptr, f.dtype, kFourElements};
  expect(Code::invalid_argument, add, {f, f}, "out has shape [4] but no data");
}

TEST_F(ProgramErrors, RefuseAPartialOverlap) {
  const std::string add = "1 float32; neg x0; add t0 x1";
  const int64_t none[] = {0};
  const int64_t backwards[] = {-1};
  const int64_t alternate[] = {2};
  for (const View& part :
       {View{outs_ + 1}, View{outs_}, View{outs_ + 3, f.dtype, kFourElements, backwards},
        View{outs_, DType::int16, kFourElements}}) {
    expect(Code::overlap, add, {f, part}, "out [4] partly overlaps inputs[1]");
  }
  out.strides = none;
  expect(Code::overlap, add, {f, f}, "out overlaps itself");

  out = {floats_ + 1, f.dtype, kFourElements, alternate};
  EXPECT_TRUE(run(add, {{floats_, f.dtype, kFourElements, alternate}, out}).ok());
  EXPECT_THAT(floats_, testing::ElementsAre(1, 1, 3, 1, 5, 1, 7, 1));

  // A verdict is written after the inputs are read.
  out = {integers_, DType::boolean};
  EXPECT_TRUE(run("1 float32; abs x0; equal t0 x0", {i}).ok());
  EXPECT_EQ(integers_[0], 1);
}

TEST_F(ProgramErrors, RefuseAZeroDivisor) {
  out.dtype = DType::int32;
  for (const std::string op : {"trunc_divide", "floor_divide", "remainder", "fmod"}) {
    const std::string start = "1 float32; add x0 9; " + op;
    const std::string named = "step 1 (" + op + "): ZeroDivisionError";
    for (const char* divisor : {"0", "false", "x0"})
      expect(Code::division_by_zero, start + " t0 " + divisor, {i}, named.c_str());
    expect(Code::division_by_zero, start + " t0 x1", {i, b}, named.c_str());
    expect(Code::division_by_zero, start + " t0 x1", {i, {integers_ + 3, i.dtype}}, named.c_str());
  }
  const int64_t empty[] = {0};
  out.shape = empty;
  EXPECT_TRUE(run("1 float32; fmod x0 0", {{nullptr, i.dtype, empty}}).ok());
  out = {outs_, f.dtype, kFourElements};
  EXPECT_TRUE(run("1 float32; floor_divide x0 x1", {f, i}).ok());
  EXPECT_EQ(outs_[3], INFINITY);
}

TEST_F(Programs, FindAComputedZeroDivisorAnywhere) {
  for (int round = 0; round < 150; ++round) {
    const Sizes shape = round % 30 == 0 ? Sizes{300, 257} : random_shape(2000);
    Tensor x = random_layout(dtype_at(1 + below(8)), shape, false);
    Tensor out = random_layout(x.dtype(), shape, false);
    const MutableView one{x.at(below(2) == 0 ? x.count() - 1 : below(x.count())), x.dtype()};
    ASSERT_TRUE(apply(Op::copy, one, 1, one).ok());
    bool verdict = false;
    const std::string text = "1 float32; sub x0 1; remainder x0 t0";
    for (const KernelTable* table : kernel_tables()) {
      const Context context{on_three_threads};
      ASSERT_THAT(fused_on(*table, text, {x.view()}, {out.view()}, context).message(),
                  HasSubstr("step 1 (remainder): ZeroDivisionError"));
      // Even after the verdict is known.
      ASSERT_EQ(
          fused_on(*table, text + "; equal t1 x0", {x.view()}, {{&verdict, DType::boolean}}).code(),
          Code::division_by_zero);
    }
  }
}

// The sum of `count` inputs, or of as many products, all of which are made first.
std::string sum_of(int count, bool of_products) {
  std::ostringstream text;
  text << "1 float32";
  for (int i = 0; of_products && i < count; ++i) text << "; mul x0 " << i;
  const int first = of_products ? count : 0;
  const char* term = of_products ? " t" : " x";
  text << "; add" << term << count - 1 << " 0";
  for (int i = 0; i + 1 < count; ++i) text << "; add t" << first + i << term << i;
  return text.str();
}

TEST_F(ProgramErrors, StartJustPastEachLimit) {
  std::string steps = "1 float32; add x0 1";
  for (int step = 0; step < 31; ++step) steps += "; add t" + std::to_string(step) + " 1";
  std::string padded = "1 float32; neg x0";
  padded.resize(4096, ' ');
  const Sizes ones(17, 1);
  const int64_t tall[] = {int64_t{1} << 40, 1};
  const int64_t still[] = {0, 0};
  const Code limit = Code::limit_exceeded;
  expect(Code::invalid_argument, "1 float32; neg x0", {}, "inputs, but was given 0");
  expect(limit, sum_of(9, false), std::vector<View>(9, f), "1 to 8 inputs, but was given 9");
  expect(limit, steps + "; neg t31", {f}, "limit of 32 steps");
  expect(limit, sum_of(8, true), {f}, "more results wait than the limit of 6");
  expect(limit, padded + " ", {f}, "limit of 4096 bytes");
  expect(limit, padded, {{floats_, f.dtype, {ones.data(), 17}}}, "inputs[0] has 17 dimensions");
  expect(limit, sum_of(2, false),
         {{floats_, f.dtype, tall, still}, {floats_, f.dtype, {tall, 1}, still}}, "overflows");

  const auto last = [&](const std::string& text, int count) {
    EXPECT_STREQ(run(text, std::vector<View>(count, f)).message(), "");
    return outs_[3];
  };
  EXPECT_EQ(last(sum_of(8, false), 8), 32);
  EXPECT_EQ(last(steps, 1), 36);
  EXPECT_EQ(last(sum_of(7, true), 1), 84);
  EXPECT_EQ(last(padded, 1), -4);
}

TEST_F(ProgramErrors, StartJustPastEachLimitOfVersion2) {
  const auto of_version_2 = [](std::string text) { return text.replace(0, 1, "2"); };
  const int inputs = kMostProgramInputs;
  const int steps = kMostProgramSteps;
  std::string chain = "2 float32; add x0 1";
  for (int step = 0; step + 1 < steps; ++step) chain += "; add t" + std::to_string(step) + " 1";
  std::string padded = "2 float32; neg x0";
  padded.resize(size_t{128} * steps, ' ');
  const auto refuses = [&](const std::string& text, int count, const std::string& part) {
    expect(Code::limit_exceeded, text, std::vector<View>(count, f), part.c_str());
  };
  refuses(of_version_2(sum_of(inputs + 1, false)), inputs + 1, "1 to " + std::to_string(inputs));
  refuses(chain + "; neg t0", 1, "limit of " + std::to_string(steps) + " steps");
  refuses(padded + " ", 1, "limit of " + std::to_string(padded.size()) + " bytes");
  refuses(of_version_2(sum_of(inputs, false)) + "; out t0 t" + std::to_string(inputs - 1), inputs,
          "2 outputs, and the limit is " + std::to_string(inputs + 1) + " together");
  refuses(chain + "; out t0 t1 t2 t3 t4 t5 t6 t7", 1, "limit of 7 outputs");

  EXPECT_STREQ(run(of_version_2(sum_of(inputs, false)), std::vector<View>(inputs, f)).message(),
               "");
  EXPECT_EQ(outs_[3], 4 * inputs);
  EXPECT_STREQ(run(chain, {f}).message(), "");
  EXPECT_EQ(outs_[3], 4 + steps);
  EXPECT_STREQ(run(padded, {f}).message(), "");
}

TEST_F(ProgramErrors, NameTheFaultInAnEnding) {
  const std::pair<const char*, const char*> cases[] = {
      {"1 float32; sum x0", "has version 1, but sum needs version 2"},
      {"1 float32; neg x0; out t0", "has version 1, but out needs version 2"},
      {"2 float32; out t0", "the name of a step at byte 11"},
      {"2 float32; neg x0; out", "a result that is no output yet at byte 22"},
      {"2 float32; neg x0; out x0", "found 'x0'"},
      {"2 float32; neg x0; out t1", "found 't1'"},
      {"2 float32; neg x0; out t0 t0", "no output yet at byte 26"},
      {"2 float32; neg x0; out t0; neg t0", "expected the end at byte 25"},
      {"2 float32; neg x0; abs t0; out t0", "never uses the result of step 1"},
      {"2 float32; neg x0; abs t0; out t0 t1", "program has 2 outputs, but the call has 1"},
      {"2 float32; sum x0; neg t0", "step 0 (sum): it must be the last step"},
      {"2 float32; neg x0; sum t0; out t0 t1", "step 1 (sum): it must be the last step"},
      {"2 float32; sum 1", "step 0 (sum): no operand is a tensor"},
      {"2 float32; sum x0 16", "a dim from -16 to 15 at byte 18"},
      {"2 float32; sum x0 -17", "found '-17'"},
      {"2 float32; sum x0 0 0", "another dim at byte 20"},
      {"2 float32; sum x0 keepdim 0", "the end of a step at byte 26"},
      {"2 float32; amax x0 1", "step 0 (amax): dim 1 is out of range for shape [4]"},
      {"2 float32; any x0 -2", "dim -2 is out of range"},
      {"2 float32; sum x0 -1 0", "dim 0 is named twice for shape [4]"},
  };
  for (const auto& [text, part] : cases) expect(Code::invalid_argument, text, {f}, part);
  expect(Code::unsupported_dtype, "2 float32; mean x0", {i},
         "not defined for integers, and self is int32");
  expect(Code::invalid_argument, "2 float32; sum x0", {i}, "out must be int64, but is float32");
  expect(Code::shape_mismatch, "2 float32; sum x0 keepdim", {f},
         "[4], but the result has shape [1]");

  const int64_t empty[] = {4, 0};
  const int64_t square[] = {4, 2};
  const int64_t still[] = {0};
  expect(Code::invalid_argument, "2 float32; amin x0 1", {{nullptr, f.dtype, empty}},
         "dim 1 is empty for shape [4, 0]");
  expect(Code::overlap, "2 float32; cast x0 float32; sum t0 1", {{outs_, DType::float16, square}},
         "out [4] partly overlaps inputs[0]");
  out.strides = still;
  expect(Code::overlap, "2 float32; sum x0 1", {{floats_, f.dtype, square}}, "out overlaps itself");
}

// Exported models hold such texts. Add to them, and never change one or its result.
struct Released {
  const char* text;
  const char* inputs;  // By their letters in the test.
  const char* dtype;
  std::vector<double> values;
};

const Released kReleased[] = {
    {"1 float32; pow x0 2; mul 3 t0; mul 4 x0; sub t1 t2; add t3 5",
     "f",
     "float32",
     {33.75, 12, 3.75, 37}},
    {"1 float32; add x0 x1 2; sub t0 x0 -0x1.8p+1; rsub t1 x1 0x1.0000000000000p-1; rsub t2 1",
     "fg",
     "float32",
     {-4, -1, 2, 9}},
    {"1 float64; div x0 x1", "ij", "float64", {-3.5, -0x1.5555555555555p-2, -0.4, 3}},
    {"1 float16; mul x0 0x1.999999999999ap-4",
     "i",
     "float16",
     {-0x1.668p-1, -0x1.998p-4, 0x1.998p-3, 0x1.334p+0}},
    {"1 bfloat16; reciprocal x0", "j", "bfloat16", {0.5, 0x1.56p-2, -0x1.9ap-3, 0.25}},
    {"1 float32; trunc_divide x0 x1; floor_divide x0 x1; affine t0 100 t1",
     "ij",
     "int32",
     {-304, -1, -1, 303}},
    {"1 float32; remainder x0 x1; fmod x0 x1; addcmul t0 t1 10; addcmul t2 x0 x1 1000",
     "ij",
     "int32",
     {-14009, -3008, -9983, 48000}},
    {"1 float32; atan2 x0 x1; hypot x0 x1; copysign t1 t0; add t2 t0; cast t3 bfloat16",
     "fg",
     "bfloat16",
     {-4.09375, -7.03125, 1.6640625, 5.9375}},
    {"1 float32; absdiff x0 x1; maximum t0 2; minimum t1 4; clamp_min x0 t2; clamp_max t3 0x1.cp+1",
     "fg",
     "float32",
     {3.5, 3, 2, 3.5}},
    {"1 float32; fmax x0 nan; fmin nan t0; clamp t1 -inf 1; minimum t2 inf",
     "f",
     "float32",
     {-2.5, -1, 0.5, 1}},
    {"1 float32; eq x0 -1; ne x1 4; lt x0 x1; logical_xor t0 t1; logical_and t3 t2",
     "ij",
     "bool",
     {1, 0, 0, 0}},
    {"1 float32; le x0 -7; gt x1 3; ge x0 2; logical_or t0 t1; logical_not t2; affine t3 2 t4",
     "ij",
     "int64",
     {3, 1, 0, 2}},
    {"1 float32; bitwise_and x0 12; bitwise_or t0 1; bitwise_xor t1 x1; bitwise_not t2",
     "ij",
     "int32",
     {-12, -15, 5, -10}},
    {"1 float32; bitwise_left_shift x0 4; bitwise_right_shift t0 2",
     "i",
     "int32",
     {-28, -4, 8, 48}},
    {"1 float32; where x0 x1 x2; lt x1 -2; masked_fill t0 t1 9",
     "mfg",
     "float32",
     {9, -4, 0.25, 4}},
    {"1 float32; lerp x0 x1 0x1p-2; addcdiv t0 x0 2; addcdiv t1 x1 4 3",
     "fg",
     "float32",
     {-1.125, -5.25, 0.875, 8}},
    {"1 float32; neg x0; abs t0; sqrt t1; square t0; sub t2 t3",
     "f",
     "float32",
     {-0x1.2aceap+2, 0, 0x1.d413ccp-2, -14}},
    {"1 float32; add x0 2; mul t0 x0; div t1 3", "h", "float16", {1, 5, 3466, 13864}},
    {"1 float32; mul x0 100; cast t0 uint8", "i", "uint8", {68, 156, 200, 176}},
    {"1 float32;\n  bitwise_and x0 true ;\n  bitwise_or t0 false", "m", "bool", {1, 0, 0, 1}},
    {"1 float32; isclose x0 x1 0x1p-1 0 false; isclose x0 -1; logical_or t0 t1",
     "fg",
     "bool",
     {0, 1, 0, 1}},
    {"1 float32; div x0 0; mul t0 0; allclose t1 nan 0 0 true", "f", "bool", {1}},
    {"1 float32; add x0 0x1p-20; allclose t0 x0", "f", "bool", {1}},
    {"1 float32; abs x0; equal t0 x0", "f", "bool", {0}},
    {"1 float32; cast x0 int64; mul t0 -9223372036854775808",
     "i",
     "int64",
     {-0x1p+63, -0x1p+63, 0, 0}},
    {"1 float32; cast x0 float64; mul t0 0x0.0000000000004p-1022; add t1 -0x0.0p+0",
     "f",
     "float64",
     {-0x0.000000000000ap-1022, -0x0.0000000000004p-1022, 0x0.0000000000002p-1022,
      0x0.000000000001p-1022}},
    {"1 float32; cast x0 uint64; eq t0 18446744073709551615", "i", "bool", {0, 1, 0, 0}},
};

TEST(ReleasedPrograms, KeepTheirResults) {
  const float f[] = {-2.5, -1, 0.5, 4};
  const float g[] = {2, -4, 0.25, 3};
  const int32_t i[] = {-7, -1, 2, 12};
  const int32_t j[] = {2, 3, -5, 4};
  const bool m[] = {true, false, false, true};
  const uint16_t h[] = {0x3c00, 0x4200, 0x5650, 0x5a58};  // 1, 3, 101 and 203.
  const std::string letters = "fgijmh";
  const View all[] = {{f, DType::float32, kFourElements}, {g, DType::float32, kFourElements},
                      {i, DType::int32, kFourElements},   {j, DType::int32, kFourElements},
                      {m, DType::boolean, kFourElements}, {h, DType::float16, kFourElements}};
  std::set<std::string> words;
  for (const Released& example : kReleased) {
    SCOPED_TRACE(example.text);
    std::vector<View> in;
    for (const char letter : std::string(example.inputs)) in.push_back(all[letters.find(letter)]);
    const auto count = static_cast<int>(in.size());
    const DType dtype = fused_result_type(example.text, in.data(), count).value();
    EXPECT_STREQ(name_of(dtype), example.dtype);
    Tensor out(dtype, {static_cast<int64_t>(example.values.size())});
    EXPECT_STREQ(fused(example.text, in.data(), count, out.view()).message(), "");
    for (int64_t at = 0; at < out.count(); ++at)
      EXPECT_EQ(static_cast<double>(value_of(dtype, out.at(at))), example.values[at]) << at;
    std::istringstream stream(example.text);
    for (std::string word; stream >> word;) words.insert(word);
  }
  // Version 1 has these steps, and no others.
  for (int op = 0; op < detail::kOpCount; ++op) {
    const detail::OpInfo& row = detail::kOpInfos[op];
    EXPECT_EQ(words.count(row.name), row.version == 1 ? 1U : 0U) << row.name;
  }
}

}  // namespace
}  // namespace lanewise::test
