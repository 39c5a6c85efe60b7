// The C++ operators: the programs that they write, and the errors that they carry.
#include <gmock/gmock.h>

#include <sstream>

#include "lanewise_formula.h"
#include "ops/program_reader.h"
#include "tests/cpp/program_calls.h"
#include "tests/cpp/step_by_step.h"

namespace lanewise::test {
namespace {

using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;
using testing::StartsWith;

static_assert(detail::formula::kMostInputs == detail::kMaxInputs);
static_assert(detail::formula::kMostSteps == detail::kMaxSteps);
static_assert(size_t{detail::formula::text_bytes(1000)} <= detail::kMaxProgramBytes);
static_assert(std::is_aggregate_v<View> && std::is_aggregate_v<MutableView>);
static_assert(std::is_trivially_copyable_v<Formula<3>>);

template <class A, class B, class = void>
constexpr bool kAdds = false;
template <class A, class B>
constexpr bool kAdds<A, B, std::void_t<decltype(std::declval<A>() + std::declval<B>())>> = true;

struct Foreign {
  operator View() const;
};

static_assert(kAdds<View, char> && kAdds<long double, MutableView> && kAdds<Scalar, Element>);
static_assert(!kAdds<Scalar, Scalar> && !kAdds<Scalar, int> && !kAdds<View, Foreign> &&
              !kAdds<Foreign, Foreign> && !kAdds<View, DType> && !kAdds<View, const float*>);
static_assert(!std::is_constructible_v<bool, decltype(View() == View())>);
static_assert(!std::is_assignable_v<Element, int> && std::is_assignable_v<MutableElement, int>);

constexpr int64_t kMatrix[] = {2, 3};
constexpr int64_t kRow[] = {3};
constexpr int64_t kPair[] = {2};

std::string here(int line) { return "formula_test.cpp:" + std::to_string(line) + ": "; }

// Without its header.
[[gnu::noinline]] std::string text_of(const Formula<64>& formula) {
  const Program program(formula);
  return program.status().ok() ? program.text() + std::strlen("1 float32; ")
                               : program.status().message();
}

class Formulas : public testing::Test {
 protected:
  float xs_[6] = {0, 1, 2, 3, 4, 5};
  float ys_[3] = {10, 20, 30};
  int32_t ns_[6] = {-7, -1, 0, 1, 2, 7};
  float outs_[6] = {-1, -1, -1, -1, -1, -1};
  const MutableView x{xs_, DType::float32, kMatrix};
  const View y{ys_, DType::float32, kRow};
  const MutableView n{ns_, DType::int32, kMatrix};
  const MutableView out{outs_, DType::float32, kMatrix};
};

TEST_F(Formulas, ReadAsTheyAreWritten) {
  auto status = evaluate(3 * pow(x, 2) - 4 * x + 5, out);
  ASSERT_TRUE(status.ok()) << status.message();
  EXPECT_THAT(outs_, ElementsAre(5, 4, 9, 20, 37, 60));
  ASSERT_TRUE(evaluate(where((x > 1) & !(n == 2), y / 4, -x), out).ok());
  EXPECT_THAT(outs_, ElementsAre(0, -1, 7.5, 2.5, -4, 7.5));
  ASSERT_TRUE(evaluate(n % 3 + n / 2, out).ok());
  EXPECT_THAT(outs_, ElementsAre(-1.5, 1.5, 0, 1.5, 3, 4.5));
  ASSERT_TRUE(evaluate(x * x + x, x).ok());
  EXPECT_THAT(xs_, ElementsAre(0, 2, 6, 12, 20, 30));
}

TEST_F(Formulas, NameEachStep) {
  const std::pair<Formula<6>, const char*> cases[] = {
      {x + y, "add x0 x1"},
      {1 - x, "sub 1 x0"},
      {x * x, "mul x0 x0"},
      {2 / x, "div 2 x0"},
      {x % 2, "remainder x0 2"},
      {n & 1, "bitwise_and x0 1"},
      {n | 1, "bitwise_or x0 1"},
      {n ^ 1, "bitwise_xor x0 1"},
      {1 << n, "bitwise_left_shift 1 x0"},
      {n >> 1, "bitwise_right_shift x0 1"},
      {x == 1, "eq x0 1"},
      {1 != x, "ne 1 x0"},
      {x < 1, "lt x0 1"},
      {x <= 1, "le x0 1"},
      {1 > x, "gt 1 x0"},
      {x >= 1, "ge x0 1"},
      {-x, "neg x0"},
      {!x, "logical_not x0"},
      {~n, "bitwise_not x0"},
      {abs(x), "abs x0"},
      {sqrt(x), "sqrt x0"},
      {square(x), "square x0"},
      {reciprocal(x), "reciprocal x0"},
      {cast(x, DType::bfloat16), "cast x0 bfloat16"},
      {trunc_divide(x, y), "trunc_divide x0 x1"},
      {floor_divide(x, y), "floor_divide x0 x1"},
      {fmod(x, y), "fmod x0 x1"},
      {pow(2, x), "pow 2 x0"},
      {atan2(x, y), "atan2 x0 x1"},
      {hypot(x, y), "hypot x0 x1"},
      {copysign(x, y), "copysign x0 x1"},
      {absdiff(x, y), "absdiff x0 x1"},
      {maximum(x, y), "maximum x0 x1"},
      {minimum(x, y), "minimum x0 x1"},
      {fmax(x, y), "fmax x0 x1"},
      {fmin(x, y), "fmin x0 x1"},
      {clamp_min(x, y), "clamp_min x0 x1"},
      {clamp_max(x, y), "clamp_max x0 x1"},
      {logical_and(x, y), "logical_and x0 x1"},
      {logical_or(x, y), "logical_or x0 x1"},
      {logical_xor(x, y), "logical_xor x0 x1"},
      {where(true, x, 2), "where true x0 2"},
      {masked_fill(x, !x, 2), "logical_not x0; masked_fill x0 t0 2"},
      {clamp(x, 1, 2), "clamp x0 1 2"},
      {lerp(x, y, 2), "lerp x0 x1 2"},
      {affine(x, 1, 2), "affine x0 1 2"},
      {add(x, y, 2), "add x0 x1 2"},
      {sub(x, y, 2), "sub x0 x1 2"},
      {rsub(x, y), "rsub x0 x1 1"},
      {addcmul(x, y, x), "addcmul x0 x1 x0 1"},
      {addcdiv(x, y, x, 2), "addcdiv x0 x1 x0 2"},
      {isclose(x, y, 0.5, 2, true), "isclose x0 x1 0x1.0p-1 0x1.0p+1 true"},
      {allclose(x, y), "allclose x0 x1 0x1.4f8b588e368f1p-17 0x1.5798ee2308c3ap-27 false"},
      {equal(x, y), "equal x0 x1"},
      {x, "cast x0 float32"},
  };
  for (const auto& [formula, text] : cases) {
    EXPECT_EQ(text_of(formula), text);
    EXPECT_STREQ(result_type(formula).status().message(), "");
  }
}

TEST_F(Formulas, LeaveOtherCallsAlone) {
  using std::abs, std::pow, std::sqrt;
  EXPECT_EQ(pow(2, 3) + sqrt(4.0F) + abs(-1), 11);
  EXPECT_EQ(text_of(abs(sqrt(pow(x, 2)))), "pow x0 2; sqrt t0; abs t1");
  EXPECT_TRUE(x.shape == out.shape);
  std::ostringstream stream;
  stream << 1;
  EXPECT_EQ(stream.str(), "1");
}

TEST_F(Formulas, KeepEachNumberExactly) {
  EXPECT_EQ(text_of(clamp(x, INT64_MIN, UINT64_MAX)),
            "clamp x0 -9223372036854775808 18446744073709551615");
  EXPECT_EQ(text_of(clamp(x, 'a', int8_t{-3})), "clamp x0 97 -3");
  EXPECT_EQ(text_of(clamp(x, -0.0, 1.5L)), "clamp x0 -0x0.0p+0 0x1.8p+0");
  EXPECT_EQ(text_of(clamp(x, -INFINITY, NAN)), "clamp x0 -inf nan");
  EXPECT_EQ(text_of(x + 1 + 1.0 + true + Scalar(1U)),
            "add x0 1; add t0 0x1.0p+0; add t1 true; add t2 1");

  Random random(1);
  for (int round = 0; round < 2000; ++round) {
    const auto real = edge_heavy<double>(random);
    const auto integer = edge_heavy<int64_t>(random);
    double real_out = 1;
    int64_t integer_out = 1;
    const MutableView views[] = {{&real_out, DType::float64}, {&integer_out, DType::int64}};
    ASSERT_TRUE(evaluate(views[0] * real, views[0]).ok());
    ASSERT_TRUE(evaluate(integer * views[1], views[1]).ok());
    ASSERT_TRUE(detail::bits_of(real_out) == detail::bits_of(real) ||
                (std::isnan(real) && std::isnan(real_out)));
    ASSERT_EQ(integer_out, integer);
  }
}

TEST_F(Formulas, HaveRoomForTheLongestText) {
  constexpr double kLong = -0x1.fffffffffffffp-1022;
  const Program one(allclose(x, kLong, kLong, kLong));
  EXPECT_LT(std::strlen(one.text()), size_t{detail::formula::text_bytes(2)});
  Formula<35> chain = x;
  for (int i = 0; i < 32; ++i) chain = isclose(chain, kLong, kLong, kLong);
  const Program all(chain);
  ASSERT_TRUE(all.status().ok());
  EXPECT_LT(std::strlen(all.text()) + std::strlen("; cast t31 bfloat16"),
            size_t{detail::formula::text_bytes(35)});
}

TEST_F(Formulas, HoldTheirPartsByValue) {
  const auto make = [this](int step) {
    const View local = x;
    const auto shifted = local + step;
    return shifted * local.at(0, 2);
  };
  const auto first = make(1);
  const auto second = make(2);
  ASSERT_TRUE(evaluate(second - first, out).ok());
  EXPECT_THAT(outs_, testing::Each(2));
  xs_[2] = 3;
  ASSERT_TRUE(evaluate(first, out).ok());
  EXPECT_THAT(outs_, ElementsAre(3, 6, 12, 12, 15, 18));
}

TEST_F(Formulas, HaveTheLowestVersionThatServes) {
  EXPECT_STREQ(Program(sqrt(x)).text(), "1 float32; sqrt x0");
  EXPECT_STREQ(Program(exp(-x)).text(), "2 float32; neg x0; exp t0");
  ASSERT_TRUE(evaluate(exp(-x), out).ok());
  EXPECT_FLOAT_EQ(outs_[2], std::exp(-2.0F));
}

TEST_F(Formulas, ShareWhatRepeats) {
  const Program program((x + y) * (View(x) + y) - (y + x));
  EXPECT_STREQ(program.text(), "1 float32; add x0 x1; mul t0 t0; add x1 x0; sub t1 t2");
  ASSERT_EQ(program.input_count(), 2);
  EXPECT_EQ(program.inputs()[1].data, ys_);
  ASSERT_TRUE(fused(program.text(), program.inputs(), program.input_count(), out).ok());
  EXPECT_EQ(outs_[1], 21 * 20);

  const int64_t across[] = {1, 2};
  EXPECT_EQ(text_of(x + View{xs_, DType::float32, kMatrix, across} +
                    View{xs_, DType::int32, kMatrix} + View{xs_, DType::float32, {kMatrix, 1}}),
            "add x0 x1; add t0 x2; add t1 x3");
  EXPECT_EQ(text_of(cast(x, DType::int8) + cast(x, DType::uint8)),
            "cast x0 int8; cast x0 uint8; add t0 t1");
  EXPECT_EQ(text_of(x * 0.0 + x * -0.0), "mul x0 0x0.0p+0; mul x0 -0x0.0p+0; add t0 t1");

  // As a tree it would have 2^32 leaves.
  Formula<33> doubled = x;
  for (int i = 0; i < 32; ++i) doubled = doubled + doubled;
  ASSERT_TRUE(evaluate(doubled, out).ok());
  EXPECT_EQ(outs_[3], 0x3p32F);
}

TEST_F(Formulas, OrderStepsSoThatFewResultsWait) {
  EXPECT_EQ(text_of(-x + abs(x) * sqrt(x)), "abs x0; sqrt x0; mul t0 t1; neg x0; add t3 t2");
  // From left to right, every product would wait.
  Formula<48> sum = x;
  for (int i = 1; i <= 15; ++i) sum = x * i + sum;
  ASSERT_STREQ(evaluate(sum, out).message(), "");
  EXPECT_EQ(outs_[1], 121);
}

TEST_F(Formulas, HaveTheBitsOfTheOps) {
  Random random(2);
  for (const DType dtype : {DType::float16, DType::bfloat16, DType::float32, DType::int8}) {
    Tensor a(dtype, {5, 67});
    Tensor b(dtype, {67});
    a.fill(random, false);
    b.fill(random, false);
    // NOLINTBEGIN(bugprone-unchecked-optional-access): value() throws, which fails the test.
    Tensor scaled = op_step(Op::mul, {a.view(), 0.1}, {}).value();
    Tensor shifted = op_step(Op::sub, {3, b.view()}, {}).value();
    Tensor expected = op_step(Op::div, {scaled.view(), shifted.view()}, {}).value();
    // NOLINTEND(bugprone-unchecked-optional-access)
    const auto formula = a.view() * 0.1 / (3 - b.view());
    Tensor result(result_type(formula).value(), {5, 67});
    ASSERT_EQ(result.dtype(), expected.dtype());
    ASSERT_TRUE(evaluate(formula, result.view()).ok());
    EXPECT_TRUE(has_same_memory(result, expected));
  }
}

TEST_F(Formulas, CastToOutAsApplyDoes) {
  Random random(3);
  for (int pair = 0; pair < detail::kRealDTypeCount * detail::kRealDTypeCount; ++pair) {
    Tensor a(dtype_at(pair / detail::kRealDTypeCount), {9});
    a.fill(random, false);
    Tensor expected(dtype_at(pair), {9});
    Tensor product = expected;
    Tensor copied = expected;
    const Status status = apply(Op::mul, a.view(), a.view(), expected.view());
    ASSERT_EQ(evaluate(a.view() * a.view(), product.view()).code(), status.code());
    ASSERT_TRUE(has_same_memory(product, expected));
    ASSERT_EQ(evaluate(a.view(), copied.view()).code(), status.code());
    if (status.ok()) copy_into(expected, a.view());
    ASSERT_TRUE(has_same_memory(copied, expected));
  }
  double wide[3];
  EXPECT_THAT(evaluate(x + 1, {wide, DType::float64, kRow}).message(), HasSubstr("shape [3]"));
  EXPECT_THAT(evaluate(x + 1, {wide, DType::complex64}).message(), HasSubstr("complex64"));
  EXPECT_EQ(evaluate(x + 1, {wide, static_cast<DType>(99)}).code(), Code::unsupported_dtype);
}

TEST_F(Formulas, MayEndInAVerdict) {
  bool verdict = false;
  ASSERT_TRUE(evaluate(allclose(sqrt(x) * sqrt(x), x), {&verdict, DType::boolean}).ok());
  EXPECT_TRUE(verdict);
  ASSERT_TRUE(evaluate(equal(x + 1, x), {&verdict, DType::boolean}).ok());
  EXPECT_FALSE(verdict);
  EXPECT_THAT(evaluate(equal(x, x), {outs_}).message(), HasSubstr("out must be bool"));
  EXPECT_THAT(evaluate(equal(x, x) + x, out).message(), HasSubstr("must be the last step"));
}

TEST_F(Formulas, UseTheThreadsOfTheContext) {
  int calls = 0;
  const Context context{[](void* pool, int64_t count, int64_t, Task task, void* argument) {
                          ++*static_cast<int*>(pool);
                          task(0, count, argument);
                        },
                        &calls};
  Tensor large(DType::float32, {1 << 18});
  ASSERT_TRUE(evaluate(large.view() * 2 + 1, large.view(), context).ok());
  EXPECT_GT(calls, 0);
}

TEST_F(Formulas, CarryTheFirstErrorToTheCaller) {
  const View pair{ys_, DType::float32, kPair};
  const auto bad = sqrt((x * 2 - pair) * 3) + (x << 1);
  const Status status = evaluate(bad, out);
  EXPECT_THAT(status.message(), HasSubstr(here(__LINE__ - 1)));
  EXPECT_EQ(status.code(), Code::shape_mismatch);
  for (const char* part : {"(sub)", "[2, 3]", "[2]"})
    EXPECT_THAT(status.message(), HasSubstr(part));
  EXPECT_THAT(result_type(bad).status().message(), HasSubstr(here(__LINE__)));

  EXPECT_EQ(evaluate(x + n % 0, out).code(), Code::division_by_zero);
  EXPECT_EQ(evaluate(x + x.at(0, 1), x).code(), Code::overlap);
  EXPECT_THAT(evaluate(x * Scalar::complex(0, 1) + 1, out).message(), HasSubstr("complex"));
  EXPECT_THAT(evaluate(cast(x, static_cast<DType>(99)), out).message(), HasSubstr("real dtype"));
  const View sizeless{xs_, DType::float32, {nullptr, 2}};
  EXPECT_THAT(evaluate(sizeless + sizeless, out).message(), HasSubstr("no sizes"));
  EXPECT_THAT(outs_, testing::Each(-1));
}

TEST_F(Formulas, KeepTheReasonBesideALongPath) {
  const auto bad = x + View{ys_, DType::float32, kPair};
  const std::string reason = evaluate(bad, out, {}, nullptr).message();
  EXPECT_EQ(evaluate(bad, out, {}, "a.cpp", 7).message(), "a.cpp:7: " + reason);
  for (int length = 1; length < 400; ++length) {
    const std::string path = std::string(length, 'd') + "/a.cpp";
    const Status status = evaluate(bad, out, {}, path.c_str(), 1234567);
    ASSERT_THAT(status.message(), EndsWith("d/a.cpp:1234567: " + reason));
    ASSERT_THAT(status.message(), testing::AnyOf(StartsWith(path), StartsWith("...d")));
  }
}

TEST_F(Formulas, RefuseWhatIsPastALimit) {
  const auto version_of = [](const Formula<90>& formula) { return Program(formula).text()[0]; };
  const float terms[16] = {};
  Formula<90> sum = x;
  for (int i = 1; i < 16; ++i) {
    sum = sum + View{terms + i};
    EXPECT_EQ(version_of(sum), i < 8 ? '1' : '2');
  }
  EXPECT_EQ(evaluate(sum, out).code(), kMostProgramInputs == 16 ? Code::ok : Code::limit_exceeded);
  EXPECT_THAT(evaluate(sum + y, out).message(), EndsWith("has 17 tensors, and may have 16"));
  sum = x;
  for (int steps = 1; steps <= 64; ++steps) {
    sum = -sum;
    EXPECT_EQ(version_of(sum), steps <= 32 ? '1' : '2');
  }
  EXPECT_EQ(evaluate(sum, out).code(), kMostProgramSteps == 64 ? Code::ok : Code::limit_exceeded);
  EXPECT_THAT(evaluate(-sum, out).message(), EndsWith("has 65 steps, and may have 64"));

  const Formula<3> small = x * 2 + 1;
  const Program program(small - x);
  EXPECT_THAT(program.status().message(), HasSubstr(here(__LINE__ - 1)));
  EXPECT_THAT(program.status().message(), EndsWith("more than 3 parts"));
  EXPECT_EQ(program.status().code(), Code::limit_exceeded);
  EXPECT_STREQ(program.text(), "");

  Formula<1000> endless = x;
  for (int i = 0; i < 200; ++i) endless = endless + i;
  EXPECT_EQ(evaluate(endless, out).code(), Code::limit_exceeded);
}

using Elements = Formulas;

TEST_F(Elements, AreUpdatedAndRead) {
  EXPECT_TRUE((x.at(1, 2) += 1).ok());
  EXPECT_TRUE((x.at(1, size_t{1}) -= 0.5).ok());
  EXPECT_TRUE((x.at(1, 0) *= y.at(1)).ok());
  EXPECT_TRUE((x.at(0, 2) /= Scalar(8)).ok());
  EXPECT_TRUE((x.at(0, 1) = x.at(1, 2)).ok());
  EXPECT_TRUE((x.at(0, 0) = 2 * x.at(0, 1) + n.at(1, 2)).ok());
  EXPECT_THAT(xs_, ElementsAre(19, 6, 0.25, 60, 3.5, 6));

  const auto named = n.at(0, 0);
  EXPECT_TRUE((named += 1).ok());
  EXPECT_TRUE((n.at(0, 1) = named).ok());
  EXPECT_TRUE((n.at(0, 2) = x.at(1, 1) + 0.25).ok());
  EXPECT_TRUE((n.at(1, 0) += View{&ns_[5], DType::int32}).ok());
  EXPECT_THAT(ns_, ElementsAre(-6, -6, 3, 8, 2, 7));

  EXPECT_EQ(x.at(1, 1).read<float>().value(), 3.5);
  EXPECT_EQ(x.at(1, 1).read<long double>().value(), 3.5);
  EXPECT_EQ(x.at(1, 1).read<int>().value(), 3);
  EXPECT_EQ(named.read<uint8_t>().value(), 250);
  EXPECT_EQ(named.read<int64_t>().value(), -6);
  EXPECT_TRUE(y.at(2).read<bool>().value());
  EXPECT_EQ(View{ys_}.at().read<double>().value(), 10);
}

TEST_F(Elements, FollowStridesAtAnyAlignment) {
  for (int index = 0; index <= static_cast<int>(DType::complex128); ++index) {
    for (const Sizes& strides : {Sizes{}, Sizes{-1, 30, 4}}) {
      Tensor tensor(any_dtype_at(index), {2, 3, 4}, strides, 1);
      Tensor expected = tensor;
      const MutableView element{expected.at(1 * 12 + 2 * 4 + 1), tensor.dtype()};
      ASSERT_TRUE(apply(Op::copy, element, 1, element).ok());
      ASSERT_TRUE((tensor.view().at(1, 2, 1) = 1).ok());
      ASSERT_TRUE(tensor.bytes() == expected.bytes());
      ASSERT_EQ(tensor.view().at(1, 2, 1).read<int>().value(), 1);
    }
  }
}

TEST_F(Elements, HaveCheckedIndices) {
  const std::string past = "at: index 3 is out of range for dimension 1 of shape [2, 3]";
  EXPECT_THAT((x.at(1, 3) += 1).message(), EndsWith(here(__LINE__) + past));
  EXPECT_THAT((x.at(0, 0) = x.at(1, 3)).message(), EndsWith(here(__LINE__) + past));
  EXPECT_THAT((x.at(0, 0) -= -x.at(1, 3)).message(), EndsWith(here(__LINE__) + past));
  EXPECT_THAT(x.at(1, 3).read<int>().status().message(), EndsWith(here(__LINE__) + past));
  const auto bad = (1 + x * x.at(1, 3)) / y.at(9);
  EXPECT_THAT(evaluate(bad, out).message(), EndsWith(here(__LINE__) + past));

  EXPECT_THAT((x.at(-1, 0) = 1).message(), HasSubstr("index -1 is out of range"));
  EXPECT_EQ((x.at(0, UINT64_MAX) = 1).code(), Code::invalid_argument);
  EXPECT_EQ((x.at(int64_t{1} << 32, 0) = 1).code(), Code::invalid_argument);
  EXPECT_THAT((x.at(0) = 1).message(), EndsWith("shape [2, 3] takes 2 indices, but was given 1"));
  EXPECT_EQ((x.at(0, 0) = y).code(), Code::shape_mismatch);
  EXPECT_EQ((x.at(0, 0) += y + 1).code(), Code::shape_mismatch);
  EXPECT_THAT((n.at(0, 0) /= 2).message(), HasSubstr(here(__LINE__) + "div: "));

  const int64_t far[] = {INT64_MAX / 2, 1};
  for (const MutableView& view : {MutableView{nullptr, DType::float32, kMatrix},
                                  MutableView{xs_, static_cast<DType>(99), kMatrix},
                                  MutableView{xs_, DType::float32, {nullptr, 2}},
                                  MutableView{xs_, DType::float32, kMatrix, far}}) {
    EXPECT_THAT((view.at(1, 1) = 1).message(), HasSubstr("no valid"));
  }
  EXPECT_THAT(xs_, ElementsAre(0, 1, 2, 3, 4, 5));
  EXPECT_EQ(ns_[0], -7);
}

TEST_F(Formulas, EndInAReduction) {
  EXPECT_EQ(text_of(sum(x * y)), "mul x0 x1; sum t0");
  EXPECT_EQ(text_of(amin(x, {0, -1}, true)), "amin x0 -1 0 keepdim");
  EXPECT_EQ(text_of(any(x, 16)).substr(text_of(any(x, 16)).find("dim")),
            "dim 16 is out of range, or named twice");
  EXPECT_STREQ(evaluate(mean(square(x - y), 1), {outs_, DType::float32, kPair}).message(), "");
  EXPECT_THAT(outs_, ElementsAre(415, 310, -1, -1, -1, -1));
  int64_t count = 0;
  EXPECT_STREQ(evaluate(sum(n != 0), {&count, DType::int64}).message(), "");
  EXPECT_EQ(count, 5);
  EXPECT_EQ(result_type(all(x > 0, 0)).value(), DType::boolean);
  EXPECT_THAT(evaluate(x - amax(x), out).message(), EndsWith("(amax): it must be the last step"));
}

TEST_F(Formulas, GiveSeveralOutputsFromTheOldValues) {
  const auto velocity = 2 * x + y;
  EXPECT_STREQ(Program(outputs(velocity * x, velocity, x)).text(),
               "2 float32; mul 2 x0; add t0 x1; mul t1 x0; cast x0 float32; out t2 t1 t3");
  EXPECT_STREQ(evaluate(outputs(velocity, x - velocity), {x, out}).message(), "");
  EXPECT_THAT(xs_, ElementsAre(10, 22, 34, 16, 28, 40));
  EXPECT_THAT(outs_, ElementsAre(-10, -21, -32, -13, -24, -35));
  EXPECT_THAT(evaluate(outputs(x, -x), {out}).message(), EndsWith("2 outputs, but the call has 1"));
}

}  // namespace
}  // namespace lanewise::test
