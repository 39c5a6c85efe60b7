// Damaged programs and random bytes give a status, and leave the outputs alone if it is an error.
#include "tests/cpp/random_reductions.h"

namespace lanewise::test {
namespace {

class Fuzz : public RandomReductions {
 protected:
  std::string mutated(std::string text) {
    // clang-format off
    const char* words[] = {";", "x0", "x7", "x8", "x16", "t0", "t1", "t31", "t63", "t256", "0", "1",
        "-1", "-2", "15", "-16", "true", "nan", "-inf", "bool", "cast", "uint64", "neg", "fmod",
        "where", "equal", "allclose", "sum", "mean", "amax", "all", "keepdim", "out", "; out t0",
        "0x1p+1023", "18446744073709551615", ""};
    // clang-format on
    for (int64_t edits = 1 + below(2); edits > 0 && !text.empty(); --edits) {
      const auto at = static_cast<size_t>(below(text.size()));
      const size_t word = text.rfind(' ', at) + 1;
      switch (below(10)) {
        case 0:
          text[at] = static_cast<char>(random_());
          break;
        case 1:
          text.erase(at, below(2) == 0 ? 1 + below(8) : text.size());
          break;
        case 2:
          text.insert(at, text.substr(below(text.size()), below(40)));
          break;
        case 3:
        case 4:
          text[std::min(text.find_first_of("0123456789", at), text.size() - 1)] ^= 1;
          break;
        default:
          text.replace(word, text.find_first_of(" ;", word) - word, words[below(std::size(words))]);
      }
    }
    return text;
  }

  // Returns whether the text was accepted. Its buffers are exact, so ASan sees a read past them.
  bool try_text(const std::string& text, const std::vector<View>& in) {
    const std::vector<char> bare(text.begin(), text.end());
    const std::vector<char> ended(text.c_str(), text.c_str() + text.size() + 1);
    const ProgramResults results = results_of({bare.data(), bare.size()}, in);
    const bool is_valid = results.status.ok();
    const std::string message = results.status.message();
    EXPECT_EQ(is_valid, message.empty()) << text;
    EXPECT_TRUE(std::all_of(message.begin(), message.end(), [](char c) {
      return c >= ' ' && c <= '~';
    })) << text;

    std::vector<Tensor> blanks;
    blanks.reserve(results.dtypes.size());
    for (const DType dtype : results.dtypes) blanks.emplace_back(dtype, results.shape);
    if (!is_valid) blanks.emplace_back(DType::float32, Sizes{3, 5});
    std::vector<Tensor> outs = blanks;
    const Status status = fused_multi(ended.data(), in.data(), static_cast<int>(in.size()),
                                      mutable_views_of(outs).data(), static_cast<int>(outs.size()));
    if (text.find('\0') == std::string::npos) {
      EXPECT_EQ(status.ok() || status.code() == Code::division_by_zero, is_valid) << text;
    }
    const bool may_write = status.ok() || std::strstr(status.message(), "other, the result of");
    for (size_t i = 0; i < outs.size(); ++i)
      EXPECT_TRUE(may_write || outs[i].bytes() == blanks[i].bytes()) << text;
    return is_valid;
  }
};

TEST_F(Fuzz, MutatedProgramsGiveAStatus) {
  int accepted = 0;
  for (int round = 0; round < 800 && !HasFailure(); ++round) {
    RandomProgram program =
        round % 3 == 0 ? random_reduction({3, 5}).program
                       : random_program({3, 5}, round % 3 == 1 ? End::several_outputs : End::any);
    const std::vector<View> in = program.views();
    for (int i = 0; i < 50; ++i) accepted += try_text(mutated(program.text), in) ? 1 : 0;
    for (size_t end = 0; round % 40 == 0 && end < program.text.size(); ++end)
      try_text(program.text.substr(0, end), in);
  }
  EXPECT_GT(accepted, 1000);
}

TEST_F(Fuzz, RandomBytesGiveAStatus) {
  const std::string starts[] = {"",
                                "1 ",
                                "1 float32; ",
                                "1 float32; mul x0 ",
                                "1 float32; add x0 1 0x",
                                "2 float32; sum x0 ",
                                "2 float32; neg x0; abs t0; out "};
  const std::string likely = "0123456789afxtp.+-; \n";
  Tensor x(DType::float32, {3, 5});
  for (int round = 0; round < 20000 && !HasFailure(); ++round) {
    std::string text = starts[below(std::size(starts))];
    for (int64_t count = below(round % 1000 == 0 ? 9000 : 12); count > 0; --count)
      text += round % 2 == 0 ? static_cast<char>(random_()) : likely[below(likely.size())];
    try_text(text, {x.view()});
  }
}

}  // namespace
}  // namespace lanewise::test
