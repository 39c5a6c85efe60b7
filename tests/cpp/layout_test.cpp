// Any layout, CPU path and split among threads gives the bits of the same call on dense copies.
#include <algorithm>
#include <cstring>

#include "tests/cpp/random_layouts.h"

namespace lanewise::test {
namespace {

class Layouts : public RandomLayouts {
 protected:
  // A 0-dim operand stays so, because that decides the promotion.
  static Tensor dense_copy(Tensor& tensor, const Sizes& shape) {
    Tensor copy(tensor.dtype(), tensor.view().shape.rank == 0 ? Sizes{} : shape);
    for (int64_t i = 0; i < copy.count(); ++i) {
      std::memcpy(copy.at(i), tensor.at(i, shape), size_of(tensor.dtype()));
    }
    return copy;
  }

  void check_one(const Sizes& most, const Context& context) {
    RandomCall call = random_call(most);
    const Tensor blank = random_out(call);
    std::vector<Tensor> copies;
    for (Tensor& x : call.in) {
      const bool is_source = call.op == Op::masked_scatter && copies.size() == 2;
      copies.push_back(dense_copy(x, is_source ? most : call.shape));
    }
    Tensor dense(blank.dtype(), call.shape);
    ASSERT_TRUE(apply_all_on(*kernel_tables()[0], call.op, views_of(copies), dense.view()).ok());
    Tensor expected = blank;
    for (int64_t i = 0; i < dense.count(); ++i)
      std::memcpy(expected.at(i), dense.at(i), size_of(dense.dtype()));

    for (const KernelTable* path : kernel_tables()) {
      KernelTable table = *path;
      if (below(2) == 0) table.streaming_bytes = [] { return detail::Index{0}; };
      Tensor out = blank;
      const Status status =
          apply_all_on(table, call.op, views_of(call.in), out.view(), {}, context);
      ASSERT_TRUE(status.ok()) << status.message();
      ASSERT_TRUE(has_same_memory(out, expected))
          << table.name << " " << described(call.op, views_of(call.in));
    }
  }
};

TEST_F(Layouts, SmallTensors) {
  for (int round = 0; round < rounds_of(6000) && !HasFailure(); ++round) {
    SCOPED_TRACE(round);
    check_one(random_shape(3000), {});
  }
}

TEST_F(Layouts, ManyTilesOnThreads) {
  for (int round = 0; round < rounds_of(350) && !HasFailure(); ++round) {
    SCOPED_TRACE(round);
    check_one(random_shape(120000), {on_three_threads});
  }
}

// Past 2^18 elements, more layouts go to the strided loops.
TEST_F(Layouts, LargeStridedCalls) {
  always_irregular_ = true;
  for (int round = 0; round < rounds_of(60) && !HasFailure(); ++round) {
    SCOPED_TRACE(round);
    check_one({2, 132000}, {});
  }
}

TEST_F(Layouts, EveryStepOfNarrowElements) {
  for (const DType dtype : {DType::uint8, DType::int16}) {
    for (int64_t step = 2; step <= 12; ++step) {
      for (const int64_t cols : {31, 32, 63, 64, 65, 130}) {
        Tensor x(dtype, {2, cols}, {cols * step + 1, step});
        x.fill(random_, false);
        Tensor expected = dense_copy(x, {2, cols});
        for (const KernelTable* table : kernel_tables()) {
          Tensor out(dtype, {2, cols});
          ASSERT_TRUE(apply_on(*table, Op::copy, out.view(), x.view(), out.view()).ok());
          ASSERT_TRUE(has_same_memory(out, expected)) << table->name << " " << step << " " << cols;
        }
      }
    }
  }
}

TEST_F(Layouts, OutMayBeEitherInput) {
  const Context serial;
  for (const KernelTable* table : kernel_tables()) {
    for (int round = 0; round < 1000 && !HasFailure(); ++round) {
      SCOPED_TRACE(testing::Message() << table->name << " round " << round);
      const Op op = op_at(random_());
      check_in_place(detail::CpuDevice(*table, serial), op, random_shape(3000));
    }
  }
}

TEST_F(Layouts, ReductionsSeeASingleDifference) {
  for (int round = 0; round < 150; ++round) {
    const Sizes shape = random_shape(round % 5 == 0 ? 120000 : 3000);
    Tensor a = random_layout(dtype_at(random_()), shape, false);
    Tensor b = random_layout(a.dtype(), shape, false);
    const int64_t odd_one = below(2) == 0 ? b.count() - 1 : below(b.count());
    for (const bool differs : {false, true}) {
      if (differs) std::memset(b.at(odd_one), 0, size_of(b.dtype()));
      for (const KernelTable* table : kernel_tables()) {
        for (const Op op : {Op::equal, Op::allclose}) {
          bool same = differs;
          ASSERT_TRUE(apply_on(*table, op, a.view(), b.view(), {&same, DType::boolean}, {},
                               {on_three_threads})
                          .ok());
          ASSERT_NE(same, differs) << table->name << " round " << round;
        }
      }
    }
  }
}

}  // namespace
}  // namespace lanewise::test
