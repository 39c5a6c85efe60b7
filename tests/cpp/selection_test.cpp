// The smallest selective build that accepts a call has every loop and converter that it comes to.
// A larger one has at least those. tests/targets builds and runs a few.
#include <map>

#include "kernels/selected.h"
#include "tests/cpp/support.h"

namespace lanewise::test {
namespace {

using detail::holds;
using detail::Set;
using detail::set_of;

// Notes what a call would run.
class Recorder final : public detail::Device {
 public:
  Recorder() : Device(true) {}

  Status run(const detail::ParsedProgram& program, const detail::Views& views, detail::Sink sink,
             detail::IterationSpace& /*space*/) const override {
    const detail::KernelConfig& config = program.last().config;
    if (!config.casts()) loops.emplace_back(config.row, index_of(config.signature()));
    for (const detail::Slot slot : config.tensors()) {
      const auto [via, loop] = config.cast_paths[slot];
      const DType stored = views[slot].dtype;
      if (slot == detail::kOut && reduces(sink)) continue;
      if (stored == via && via == loop && !config.casts()) continue;
      sources |= set_of(stored, via, loop);
      targets |= slot == detail::kOut ? set_of(via, stored) : set_of(via, loop);
    }
    return {};
  }

  Status scatter(const detail::Scatter& /*job*/) const override { return {}; }
  Status fill(void* /*to*/, uint8_t /*byte*/, int /*count*/) const override { return {}; }

  mutable std::vector<std::pair<int, int>> loops;
  mutable Set sources = 0;
  mutable Set targets = 0;
};

class Selections : public testing::Test {
 protected:
  Selections() {
    for (const Scalar number :
         {Scalar(true), Scalar(2), Scalar(-1), Scalar(300), Scalar(-70000), Scalar(INT64_MAX),
          Scalar(UINT64_MAX), Scalar(0.5), Scalar(0.1), Scalar::complex(1, 2)}) {
      operands_.emplace_back(number);
    }
    for (int i = 0; i < detail::kDTypeCount; ++i) {
      operands_.emplace_back(View{kValues, any_dtype_at(i), kOne});
      for (const uint64_t& value : kValues) {
        if (&value - kValues < 3) operands_.emplace_back(View{&value, any_dtype_at(i)});
      }
    }
  }

  void check(Op op, const std::vector<Operand>& in) {
    const detail::OpInfo& row = detail::info_of(op);
    const Result<DType> result = result_of(op, in);
    if (!result.ok()) return;
    const bool has_tensor =
        std::any_of(in.begin(), in.end(), [](auto& x) { return !x.is_scalar(); });
    Set dtypes = detail::gives_bool(row.family) ? 0 : set_of(result.value());
    bool needs_complex = false;
    int rank = 0;
    for (int i = 0; i < row.operands.count(); ++i) {
      const DType dtype = in[i].dtype();
      rank = std::max(rank, in[i].shape().rank);
      needs_complex |= detail::is_complex(dtype);
      const bool is_free =
          i == row.operands.mask ? dtype == DType::boolean : in[i].is_scalar() && has_tensor;
      if (!is_free) dtypes |= set_of(dtype);
    }
    Recorder recorder;
    char out[16];
    if (!apply_all_on(recorder, op, in, {out, result.value(), {kOne, rank}}).ok()) return;
    for (const DType complex : {DType::complex64, DType::complex128}) {
      detail::Selection selection{detail::op_set_of({op}), dtypes};
      // A wider square becomes a product only where there is one, as there is here.
      if (op == Op::pow && !detail::is_16_bit_float(result.value()))
        selection.ops = detail::op_set_of({op, Op::mul});
      if (needs_complex && !selection.has_any(detail::is_complex))
        selection.dtypes |= set_of(complex);
      // Beside nothing else, a double is not narrowed as it is here.
      if (holds(dtypes, DType::float64) && !selection.has_any(detail::is_integral) &&
          detail::gives_bool(row.family))
        selection.dtypes |= set_of(DType::float32);
      auto [known, is_new] = sets_.try_emplace({op, selection.dtypes});
      if (is_new) known->second = {selection.sources(), selection.targets()};
      ASSERT_EQ(recorder.sources & ~known->second.first, 0U) << described(op, in);
      ASSERT_EQ(recorder.targets & ~known->second.second, 0U) << described(op, in);
      for (const auto& [index, signature] : recorder.loops) {
        ASSERT_TRUE(holds(selection.loops(index), signature)) << described(op, in);
      }
      if (!needs_complex) return;
    }
  }

  // In most dtypes these are small, large and negative.
  static constexpr uint64_t kValues[] = {1, 0x7f7f7f7f7f7f7f7f, 0xbff00000bf80bfbf, 0};
  static constexpr int64_t kOne[] = {1};

  std::vector<Operand> operands_;
  std::map<std::pair<Op, Set>, std::pair<Set, Set>> sets_;
};

TEST_F(Selections, HaveAllThatTheirCallsNeed) {
  Random random(12);
  for (int index = 0; index < detail::kOpCount; ++index) {
    const Op op = any_op_at(index);
    const detail::OperandList& list = detail::info_of(op).operands;
    for (const Operand& a : operands_) {
      for (const Operand& b : operands_) {
        std::vector<Operand> in{a, b};
        if (list.count() == 1) in.pop_back();
        if (list.count() == 3) {
          const View mask{kValues, random() % 4 == 0 ? DType::uint8 : DType::boolean};
          in.insert(list.mask < 0 ? in.end() : in.begin() + list.mask,
                    list.mask < 0 ? operands_[random() % operands_.size()] : mask);
        }
        check(op, in);
        if (HasFailure()) return;
      }
    }
  }
}

}  // namespace
}  // namespace lanewise::test
