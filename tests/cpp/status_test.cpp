// Numbers in messages, against printf.
#include <cinttypes>
#include <cstdio>

#include "tests/cpp/support.h"

namespace lanewise::test {
namespace {

template <class... Values>
std::string printed(const char* format, Values... values) {
  char text[64];
  std::snprintf(text, sizeof(text), format, values...);
  return text;
}

std::string message_of(Scalar number) { return Status(Code::invalid_argument, number).message(); }

TEST(Message, WritesNumbersAsPrintfDoes) {
  Random random(11);
  for (int round = 0; round < 5000; ++round) {
    const auto integer = edge_heavy<int64_t>(random);
    const auto natural = edge_heavy<uint64_t>(random);
    const auto real = edge_heavy<double>(random);
    const double scaled = real * std::pow(10, round % 15 - 7);
    ASSERT_EQ(message_of(integer), printed("%" PRId64, integer));
    ASSERT_EQ(message_of(natural), printed("%" PRIu64, natural));
    ASSERT_EQ(message_of(Scalar::complex(real, scaled)), printed("%g%+gj", real, scaled));
  }
  for (const double real :
       {999999.6, 99999.96, 0.00009999996, -0x1p-1074, -0x1.fffffffffffffp1023}) {
    EXPECT_EQ(message_of(real), printed("%g", real));
  }
  EXPECT_EQ(message_of(Scalar::complex(-1.23456e-300, -1.23456e300)),
            "-1.23456e-300-1.23456e+300j");
  EXPECT_EQ(message_of(true), "1");
}

TEST(Message, APartIsNeverReadAsAFormat) {
  Status status;
  EXPECT_FALSE(detail::fail(status, Code::overlap, "% and %", "5% of %", 7));
  EXPECT_STREQ(status.message(), "5% of % and 7");
}

}  // namespace
}  // namespace lanewise::test
