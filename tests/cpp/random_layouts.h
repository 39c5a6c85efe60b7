// A fixture that makes seeded shapes and layouts.
#pragma once

#include <numeric>
#include <thread>

#include "tests/cpp/support.h"

namespace lanewise::test {

// Cuts the range in three, whatever the grain.
inline void on_three_threads(void* /*pool*/, int64_t count, int64_t /*grain*/, Task task,
                             void* argument) {
  std::thread first(task, 0, count / 3, argument);
  std::thread second(task, count / 3, count / 2, argument);
  task(count / 2, count, argument);
  first.join();
  second.join();
}

class RandomLayouts : public testing::Test {
 protected:
  int64_t below(uint64_t limit) { return static_cast<int64_t>(random_() % limit); }

  Sizes random_shape(int64_t most) {
    const int64_t sizes[] = {1, 2, 2, 3, 3, 4, 5, 7, 8, 16, 17, 33, 64, 70, 129, 300, 1100, 9001};
    Sizes shape;
    for (int64_t count = 1, tries = below(9); tries > 0; --tries) {
      const int64_t size = sizes[below(std::size(sizes))];
      if (count * size > most) continue;
      count *= size;
      shape.insert(shape.begin() + below(shape.size() + 1), size);
    }
    return shape;
  }

  // Permuted, padded, stepped, reversed and misaligned; an input is also stretched.
  Tensor random_layout(DType dtype, Sizes sizes, bool is_input) {
    if (is_input && below(2) == 0) {
      for (int64_t& size : sizes) size = below(3) == 0 ? 1 : size;
      if (sizes.size() > 1 && below(3) == 0) sizes.erase(sizes.begin());
    }
    std::vector<size_t> order(sizes.size());
    std::iota(order.rbegin(), order.rend(), 0);
    for (int64_t swaps = sizes.empty() ? 0 : below(4) - 1; swaps > 0; --swaps) {
      std::swap(order[0], order[below(order.size())]);
    }
    const bool irregular = always_irregular_ || below(3) == 0;
    Sizes strides(sizes.size());
    int64_t stride = irregular ? 1 + below(6) : 1;
    for (const size_t d : order) {
      const int64_t twist = irregular ? below(8) : 2;
      strides[d] = twist == 0 ? -stride : twist == 1 && is_input ? 0 : stride;
      stride = stride * sizes[d] + (irregular ? below(2) : 0);
    }
    return {dtype, sizes, strides, below(4) == 0 ? static_cast<int>(below(8)) : 0};
  }

  struct RandomCall {
    Op op;
    std::vector<Tensor> in;
    Sizes shape;
    DType result;
  };

  // Of any op that does not reduce, on dtypes that it takes, with at most this shape.
  RandomCall random_call(const Sizes& most) {
    RandomCall call{};
    do call.op = any_op_at(random_());
    while (detail::info_of(call.op).reduces());
    const detail::OperandList& list = detail::info_of(call.op).operands;
    for (bool is_valid = false; !is_valid;) {
      call.in.clear();
      const DType usual = any_dtype_at(random_());
      for (int i = 0; i < list.count(); ++i) {
        const DType dtype = i == list.mask ? DType::boolean
                            : below(3) > 0 ? usual
                                           : any_dtype_at(random_());
        const bool is_whole = list.slots[i] == detail::kOut;
        const bool is_single =
            !is_whole && (below(9) == 0 || (call.op == Op::masked_fill && i == 2));
        call.in.push_back(random_layout(dtype, is_single ? Sizes{} : most, !is_whole));
      }
      const Result<DType> result = result_of(call.op, views_of(call.in));
      call.result = result.value();
      is_valid = result.ok();
    }
    detail::Broadcast all{};
    for (int i = 0; i < list.count(); ++i) {
      call.in[i].fill(random_, i == 1 && detail::info_of(call.op).has(detail::kDivides));
      if (i < 2 || call.op != Op::masked_scatter) all.shapes[i] = call.in[i].view().shape;
    }
    if (detail::info_of(call.op).family == detail::Family::quantization) {
      Tensor& scales = call.in[1];
      for (int64_t i = 0; i < scales.count(); ++i) {
        const double scale = static_cast<double>(1 + below(300)) / 97;
        scales.dtype() == DType::float32 ? detail::store(scales.at(i), static_cast<float>(scale))
                                         : detail::store(scales.at(i), scale);
      }
    }
    // A value to be stored has to fit.
    if (call.op == Op::masked_fill) {
      EXPECT_TRUE(apply(Op::copy, call.in[2].view(), 2.5, call.in[2].view()).ok());
    }
    for (int back = all.rank() - 1; back >= 0; --back) call.shape.push_back(all.size(back));
    return call;
  }

  // Sometimes of a dtype to which the result is cast.
  Tensor random_out(const RandomCall& call) {
    const DType wanted = any_dtype_at(random_());
    Status unused;
    const bool casts =
        below(4) == 0 && detail::check_out_dtype(call.op, call.result, wanted, unused);
    return random_layout(casts ? wanted : call.result, call.shape, false);
  }

  // Writing over either input gives what writing elsewhere does.
  void check_in_place(const detail::Device& device, Op op, const Sizes& shape) {
    Tensor x = random_layout(dtype_at(random_()), shape, false);
    Tensor y = random_layout(x.dtype(), shape, true);
    x.fill(random_, true);
    y.fill(random_, true);
    const bool x_is_left = below(2) == 0;
    const auto run = [&](Tensor& in, Tensor& out) {
      return apply_on(device, op, (x_is_left ? in : y).view(), (x_is_left ? y : in).view(),
                      out.view());
    };
    Tensor apart = x;
    Tensor in_place = x;
    ASSERT_EQ(run(x, apart).code(), run(in_place, in_place).code());
    ASSERT_TRUE(in_place.bytes() == apart.bytes());
  }

  Random random_{7};
  bool always_irregular_ = false;
};

}  // namespace lanewise::test
