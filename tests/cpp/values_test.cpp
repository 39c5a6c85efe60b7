// Each op's values on each CPU path, against 128-bit integers, long double and the C library.
#include "tests/cpp/support.h"

namespace lanewise::test {
namespace {

using detail::narrow;
using detail::widen;
__extension__ using Int128 = __int128;
__extension__ using UInt128 = unsigned __int128;

static_assert(std::numeric_limits<long double>::digits >= 64, "it must hold any 64-bit integer");

constexpr int kAlpha = 3;
constexpr double kRtol = 0.25;
constexpr double kAtol = 1;

Int128 wrapped_power(Int128 base, Int128 exponent) {
  if (exponent == 0) return 1;
  const auto root = static_cast<UInt128>(wrapped_power(base, exponent / 2));
  return static_cast<Int128>(root * root * static_cast<UInt128>(exponent % 2 == 0 ? 1 : base));
}

Int128 integer_oracle(Op op, Int128 a, Int128 b, int alpha) {
  const auto floored = [&] { return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0); };
  switch (op) {
    case Op::add:
      return a + alpha * b;
    case Op::sub:
      return a - alpha * b;
    case Op::rsub:
      return b - alpha * a;
    case Op::mul:
      return static_cast<Int128>(static_cast<UInt128>(a) * static_cast<UInt128>(b));
    case Op::trunc_divide:
      return a / b;
    case Op::floor_divide:
      return floored();
    case Op::remainder:
      return a - floored() * b;
    case Op::fmod:
      return a % b;
    case Op::maximum:
    case Op::fmax:
    case Op::clamp_min:
      return std::max(a, b);
    case Op::minimum:
    case Op::fmin:
    case Op::clamp_max:
      return std::min(a, b);
    case Op::absdiff:
      return std::max(a, b) - std::min(a, b);
    case Op::pow:
      if (b < 0) return a == 1 || a == -1 ? wrapped_power(a, -b) : 0;
      return wrapped_power(a, b);
    case Op::bitwise_and:
      return a & b;
    case Op::bitwise_or:
      return a | b;
    case Op::bitwise_xor:
      return a ^ b;
    case Op::bitwise_left_shift:
      return b < 0 || b > 64 ? 0 : static_cast<Int128>(static_cast<UInt128>(a) << b);
    case Op::bitwise_right_shift:
      return a >> (b < 0 || b > 64 ? 64 : b);
    default:
      ADD_FAILURE() << "no integer oracle";
      return 0;
  }
}

template <class T>
T float_oracle(Op op, T a, T b, T alpha) {
  const bool a_is_lower = a < b || (a == b && std::signbit(a));
  const bool has_nan = std::isnan(a) || std::isnan(b);
  const bool divides = op == Op::fmod || op == Op::remainder || op == Op::floor_divide;
  const T rest = divides ? std::fmod(a, b) : 0;
  const bool other_sign = rest != 0 && std::signbit(rest) != std::signbit(b);
  switch (op) {
    case Op::add:
      return std::fma(alpha, b, a);
    case Op::sub:
      return std::fma(-alpha, b, a);
    case Op::rsub:
      return std::fma(-alpha, a, b);
    case Op::mul:
      return a * b;
    case Op::div:
      return a / b;
    case Op::trunc_divide:
      return std::trunc(a / b);
    case Op::fmod:
      return rest;
    case Op::remainder:
      return rest == 0 ? std::copysign(T{0}, b) : other_sign ? rest + b : rest;
    case Op::floor_divide: {
      if (b == 0) return a / b;
      const T quotient = (a - rest) / b - (other_sign ? 1 : 0);
      if (quotient == 0) return std::copysign(T{0}, a / b);
      return std::floor(quotient) + (quotient - std::floor(quotient) > 0.5 ? 1 : 0);
    }
    case Op::maximum:
      return has_nan ? NAN : a_is_lower ? b : a;
    case Op::minimum:
      return has_nan ? NAN : a_is_lower ? a : b;
    case Op::fmax:
      return has_nan ? (std::isnan(a) ? b : a) : a_is_lower ? b : a;
    case Op::fmin:
      return has_nan ? (std::isnan(a) ? b : a) : a_is_lower ? a : b;
    case Op::absdiff:
      return std::fabs(a - b);
    case Op::copysign:
      return std::copysign(a, b);
    case Op::clamp_min:
      return has_nan ? NAN : std::max(a, b);
    case Op::clamp_max:
      return has_nan ? NAN : std::min(a, b);
    default:
      ADD_FAILURE() << "no float oracle";
      return 0;
  }
}

bool bool_oracle(Op op, long double a, long double b, bool in_double) {
  switch (op) {
    case Op::eq:
      return a == b;
    case Op::ne:
      return a != b;
    case Op::lt:
      return a < b;
    case Op::le:
      return a <= b;
    case Op::gt:
      return a > b;
    case Op::ge:
      return a >= b;
    case Op::logical_and:
      return a != 0 && b != 0;
    case Op::logical_or:
      return a != 0 || b != 0;
    case Op::logical_xor:
      return (a != 0) != (b != 0);
    case Op::isclose: {
      if (!std::isfinite(a) || !std::isfinite(b)) return a == b;
      const double bound = kAtol + kRtol * std::fabs(static_cast<double>(b));
      if (in_double) return std::fabs(static_cast<double>(a) - static_cast<double>(b)) <= bound;
      return a <= b + bound && b - bound <= a;
    }
    default:
      ADD_FAILURE() << "no bool oracle";
      return false;
  }
}

bool fits_double(DType dtype) { return dtype != DType::int64 && dtype != DType::uint64; }

// Fills `expected` for two tensors with dimensions.
void fill_expected(Op op, Tensor& a, Tensor& b, int alpha, const Sizes& shape, Tensor& expected) {
  with_stored_type(expected.dtype(), [&](auto type) {
    using T = decltype(type);
    using Wide = detail::Wide<T>;
    for (int64_t i = 0; i < expected.count(); ++i) {
      const long double x = value_of(a.dtype(), a.at(i, shape));
      const long double y = value_of(b.dtype(), b.at(i, shape));
      T result{};
      if (detail::gives_bool(detail::info_of(op).family)) {
        result = narrow<T>(bool_oracle(op, x, y, fits_double(a.dtype()) && fits_double(b.dtype())));
      } else if constexpr (std::is_floating_point_v<Wide>) {
        // copysign needs a NaN's sign, which a conversion on RISC-V would lose.
        const auto nan = std::copysign(Wide{NAN}, Wide(std::signbit(y) ? -1 : 1));
        const Wide right = std::isnan(y) ? nan : widen(narrow<T>(y));
        result = narrow<T>(float_oracle<Wide>(op, widen(narrow<T>(x)), right, alpha));
      } else {
        result =
            narrow<T>(integer_oracle(op, static_cast<Int128>(x), static_cast<Int128>(y), alpha));
      }
      detail::store(expected.at(i), result);
    }
  });
}

void expect_right_on_every_path(Op op, Tensor& a, Tensor& b, const Sizes& shape, int alpha = 1) {
  const Result<DType> dtype = result_type(op, a.view(), b.view());
  if (!dtype.ok() || (op == Op::pow && detail::is_float(dtype.value()))) return;
  Tensor expected(dtype.value(), shape);
  fill_expected(op, a, b, alpha, shape, expected);
  for (const KernelTable* table : kernel_tables()) {
    Tensor out(dtype.value(), shape);
    const Status status =
        apply_on(*table, op, a.view(), b.view(), out.view(), {alpha, kRtol, kAtol});
    ASSERT_TRUE(status.ok()) << status.message();
    if (out.bytes() == expected.bytes()) continue;
    for (int64_t i = 0; i < out.count(); ++i) {
      ASSERT_EQ(canonical_bits(out.dtype(), out.at(i)), canonical_bits(out.dtype(), expected.at(i)))
          << table->name << ": " << name_of(a.dtype()) << " " << std::hexfloat
          << value_of(a.dtype(), a.at(i, shape)) << ", " << name_of(b.dtype()) << " "
          << value_of(b.dtype(), b.at(i, shape)) << " at " << i;
    }
  }
}

class Values : public testing::TestWithParam<Op> {
 protected:
  void check(DType left, DType right, const Sizes& a_shape, const Sizes& b_shape,
             const Sizes& shape, int alpha = 1) {
    Tensor a(left, a_shape);
    Tensor b(right, b_shape);
    a.fill(random_, false);
    b.fill(random_, divides_integers(left, right));
    expect_right_on_every_path(GetParam(), a, b, shape, alpha);
  }

  static bool divides_integers(DType a, DType b) {
    return detail::info_of(GetParam()).has(detail::kDivides) && !detail::is_float(a) &&
           !detail::is_float(b);
  }

  Random random_{2026};
};

TEST_P(Values, EachDTypeWithEachKindOfRow) {
  constexpr int64_t kRows = 24;
  constexpr int64_t kCols = 147;  // Some vectors and a tail, on every path.
  for (int index = 0; index < detail::kRealDTypeCount; ++index) {
    const DType dtype = dtype_at(index);
    for (const int alpha : {1, kAlpha}) {
      if (alpha != 1 && !detail::info_of(GetParam()).takes(detail::Option::alpha)) continue;
      check(dtype, dtype, {kRows, kCols}, {kRows, kCols}, {kRows, kCols}, alpha);
      check(dtype, dtype, {kRows, kCols}, {kRows, 1}, {kRows, kCols}, alpha);
      check(dtype, dtype, {kRows, 1}, {kRows, kCols}, {kRows, kCols}, alpha);
    }
  }
}

TEST_P(Values, EveryPairOfDTypes) {
  for (int left = 0; left < detail::kRealDTypeCount; ++left) {
    for (int right = 0; right < detail::kRealDTypeCount; ++right) {
      check(dtype_at(left), dtype_at(right), {211}, {211}, {211});
      check(dtype_at(left), dtype_at(right), {2, 67}, {2, 1}, {2, 67});
      check(dtype_at(left), dtype_at(right), {2, 1}, {2, 67}, {2, 67});
    }
  }
}

// Edge values send most blocks to the slow path, so the fast paths need plain values of their own.
TEST_P(Values, OrdinaryValuesWithOneOutlier) {
  constexpr int64_t kCount = 2100;
  for (const DType left : {DType::int64, DType::uint64, DType::float32, DType::float64}) {
    for (const DType right : {DType::int64, DType::uint64, DType::float32, DType::float64}) {
      Tensor tensors[] = {{left, {kCount}}, {right, {kCount}}};
      for (Tensor& tensor : tensors) {
        with_stored_type(tensor.dtype(), [&](auto type) {
          using T = decltype(type);
          for (int64_t i = 0; i < kCount; ++i) {
            const auto size = static_cast<double>(random_() % (i % 2 == 0 ? 16 : 99999) + 3) / 3;
            const bool negative = detail::is_signed(tensor.dtype()) && random_() % 2 == 0;
            const bool outlier = i == 1200 && &tensor == tensors;
            detail::store(tensor.at(i), narrow<T>(outlier    ? 0x1.234567p60
                                                  : negative ? -size
                                                             : size));
          }
        });
      }
      expect_right_on_every_path(GetParam(), tensors[0], tensors[1], {kCount});
    }
  }
}

TEST_P(Values, AllPairsOfBytes) {
  for (const DType dtype : {DType::uint8, DType::int8}) {
    const int64_t first = divides_integers(dtype, dtype) ? 1 : 0;
    Tensor column(dtype, {256 - first, 1});
    Tensor row(dtype, {1, 256});
    for (int64_t i = 0; i < column.count(); ++i) *column.at(i) = static_cast<char>(i + first);
    for (int64_t i = 0; i < row.count(); ++i) *row.at(i) = static_cast<char>(i);
    expect_right_on_every_path(GetParam(), row, column, {256 - first, 256});
  }
}

// math_test.cpp has those that are not exact, and pow of floats.
std::vector<Op> elementwise_ops() {
  std::vector<Op> ops;
  for (const Op op : kBinaryOps) {
    if (!detail::info_of(op).reduces() && op != Op::atan2 && op != Op::hypot) ops.push_back(op);
  }
  return ops;
}

INSTANTIATE_TEST_SUITE_P(, Values, testing::ValuesIn(elementwise_ops()),
                         [](const auto& op) { return detail::info_of(op.param).name; });

// The oracles above lean on widen and narrow, so those are held to the definition of the formats.
template <class T>
void check_16_bit_format(DType dtype, int mantissa_bits, int bias) {
  const int infinity = 0x7fff >> mantissa_bits << mantissa_bits;
  const auto decode = [=](int bits) {
    const int exponent = bits >> mantissa_bits;
    const int digits = bits % (1 << mantissa_bits) + (exponent > 0 ? 1 << mantissa_bits : 0);
    return std::ldexp(digits, std::max(exponent, 1) - bias - mantissa_bits);
  };
  std::vector<float> floats;
  std::vector<uint16_t> nearest;
  for (int bits = 0; bits < infinity; ++bits) {
    ASSERT_EQ(widen(static_cast<T>(bits)), decode(bits));
    const auto tie = static_cast<float>((decode(bits) + decode(bits + 1)) / 2);
    floats.insert(floats.end(), {std::nextafter(tie, 0.0F), -tie, std::nextafter(tie, INFINITY)});
    for (const int rounded : {bits, 0x8000 + bits + bits % 2, bits + 1}) nearest.push_back(rounded);
  }
  const int64_t shape[] = {static_cast<int64_t>(floats.size())};
  for (const KernelTable* table : kernel_tables()) {
    std::vector<uint16_t> out(floats.size());
    const View in{floats.data(), DType::float32, shape};
    ASSERT_TRUE(apply_on(*table, Op::mul, in, 1, {out.data(), dtype, shape}).ok());
    EXPECT_TRUE(out == nearest) << table->name;
  }
}

TEST(Formats, Float16RoundsToNearestEven) {
  check_16_bit_format<detail::Half>(DType::float16, 10, 15);
}

TEST(Formats, BFloat16RoundsToNearestEven) {
  check_16_bit_format<detail::BFloat16>(DType::bfloat16, 7, 127);
}

TEST(Formats, ANanWithEveryPayloadBitSetStaysNanInBFloat16) {
  const auto nan = detail::bit_cast<float>(uint32_t{0x7fffffff});
  Tensor x(DType::bfloat16, {67});
  for (const KernelTable* table : kernel_tables()) {
    Tensor with_scalar(DType::bfloat16, {67});
    Tensor with_alpha(DType::bfloat16, {67});
    ASSERT_TRUE(apply_on(*table, Op::add, x.view(), View{&nan}, with_scalar.view()).ok());
    ASSERT_TRUE(apply_on(*table, Op::add, x.view(), x.view(), with_alpha.view(), {nan}).ok());
    for (int i = 0; i < 67; ++i) {
      EXPECT_TRUE(std::isnan(value_of(DType::bfloat16, with_scalar.at(i))));
      EXPECT_TRUE(std::isnan(value_of(DType::bfloat16, with_alpha.at(i))));
    }
  }
}

}  // namespace
}  // namespace lanewise::test
