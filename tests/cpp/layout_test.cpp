// Any layout, CPU path and split among threads gives the bits of the same call on dense copies.
#include <algorithm>
#include <cstring>
#include <thread>

#include "tests/cpp/random_layouts.h"

namespace lanewise::test {
namespace {

// Cuts the range in three, whatever the grain.
void on_three_threads(void* /*pool*/, int64_t count, int64_t /*grain*/, Task task, void* argument) {
  std::thread first(task, 0, count / 3, argument);
  std::thread second(task, count / 3, count / 2, argument);
  task(count / 2, count, argument);
  first.join();
  second.join();
}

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

  void check_one(Sizes shape, const Context& context) {
    const Op op = op_at(random_());
    if (detail::row_of(op).has(detail::kReduces)) return;
    Tensor a = random_layout(dtype_at(random_()), shape, true);
    Tensor b = random_layout(below(3) > 0 ? a.dtype() : dtype_at(random_()),
                             below(9) > 0 ? shape : Sizes{}, true);
    const Result<DType> result = result_type(op, a.view(), b.view());
    if (!result.ok()) return;
    const auto both = broadcast_shapes(a.view().shape, b.view().shape, shape.data(),
                                       static_cast<int>(shape.size()));
    shape.resize(both.value().rank);
    a.fill(random_, false);
    b.fill(random_, true);
    const DType wanted = dtype_at(random_());
    const bool casts =
        below(4) == 0 && detail::category(wanted) >= detail::category(result.value());
    const Tensor blank = random_layout(casts ? wanted : result.value(), shape, false);

    Tensor dense(blank.dtype(), shape);
    ASSERT_TRUE(apply_on(*backends()[0], op, dense_copy(a, shape).view(),
                         dense_copy(b, shape).view(), dense.view())
                    .ok());
    Tensor expected = blank;
    for (int64_t i = 0; i < dense.count(); ++i)
      std::memcpy(expected.at(i), dense.at(i), size_of(dense.dtype()));

    for (const Backend* path : backends()) {
      Backend backend = *path;
      if (below(2) == 0) backend.streaming_bytes = 0;
      Tensor out = blank;
      const Status status = apply_on(backend, op, a.view(), b.view(), out.view(), {}, context);
      ASSERT_TRUE(status.ok()) << status.message();
      ASSERT_TRUE(has_same_memory(out, expected))
          << backend.name << " " << detail::row_of(op).name << " of " << name_of(a.dtype())
          << " and " << name_of(b.dtype());
    }
  }
};

TEST_F(Layouts, SmallTensors) {
  for (int round = 0; round < 4000 && !HasFailure(); ++round) {
    SCOPED_TRACE(round);
    check_one(random_shape(3000), {});
  }
}

TEST_F(Layouts, ManyTilesOnThreads) {
  for (int round = 0; round < 250 && !HasFailure(); ++round) {
    SCOPED_TRACE(round);
    check_one(random_shape(120000), {on_three_threads});
  }
}

// Past 2^18 elements, more layouts go to the strided loops.
TEST_F(Layouts, LargeStridedCalls) {
  always_irregular_ = true;
  for (int round = 0; round < 60 && !HasFailure(); ++round) {
    SCOPED_TRACE(round);
    check_one({2, 132000}, {});
  }
}

TEST_F(Layouts, OutMayBeEitherInput) {
  const Context serial;
  for (const Backend* backend : backends()) {
    for (int round = 0; round < 1000 && !HasFailure(); ++round) {
      SCOPED_TRACE(testing::Message() << backend->name << " round " << round);
      const Op op = op_at(random_());
      check_in_place(detail::CpuDevice(*backend, serial), op, random_shape(3000));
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
      for (const Backend* backend : backends()) {
        for (const Op op : {Op::equal, Op::allclose}) {
          bool same = differs;
          ASSERT_TRUE(apply_on(*backend, op, a.view(), b.view(), {&same, DType::boolean}, {},
                               {on_three_threads})
                          .ok());
          ASSERT_NE(same, differs) << backend->name << " round " << round;
        }
      }
    }
  }
}

}  // namespace
}  // namespace lanewise::test
