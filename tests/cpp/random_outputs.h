// Seeded programs with several outputs, some of which are inputs too.
#pragma once

#include "tests/cpp/random_reductions.h"

namespace lanewise::test {

class RandomOutputs : public RandomReductions {
 protected:
  // `run` takes the text and the views, and returns a Status. Returns how many outputs were inputs.
  template <class Run>
  int check_outputs(const Sizes& most, const Run& run) {
    RandomProgram program = random_program(most, End::several_outputs);
    std::vector<View> in = program.views();
    std::vector<Tensor> outs;
    std::vector<Tensor> expected;
    outs.reserve(program.outputs.size());
    std::set<size_t> updated;
    for (Tensor& result : program.outputs) {
      Tensor& out = outs.emplace_back(random_layout(result.dtype(), program.shape, false));
      const auto i = static_cast<size_t>(below(in.size()));
      if (in[i].dtype == out.dtype() && in[i].shape == out.view().shape &&
          updated.insert(i).second) {
        copy_into(out, in[i]);
        in[i] = out.view();
      }
      copy_into(expected.emplace_back(out), result.view());
    }
    EXPECT_STREQ(run(program.text, in, mutable_views_of(outs)).message(), "")
        << program.described();
    for (size_t i = 0; i < outs.size(); ++i)
      EXPECT_TRUE(has_same_memory(outs[i], expected[i])) << i << " of " << program.described();
    return outs.size() > 1 ? static_cast<int>(updated.size()) : 0;
  }
};

}  // namespace lanewise::test
