#include "registration/torch/fused_call.h"

#include <ATen/EmptyTensor.h>

#include "registration/torch/known_programs.h"
#include "registration/torch/layout.h"
#include "registration/torch/output.h"
#include "registration/torch/policy.h"

namespace lanewise::torch_adapter {
namespace {

constexpr char kFused[] = "fused";

Argument input_at(size_t i) { return {kFused, detail::name_of_input(static_cast<int>(i))}; }

auto named_tensors(at::TensorList inputs, at::TensorList outs) {
  c10::SmallVector<Placement::Named, detail::kFusedSlots> all;
  for (size_t i = 0; i < inputs.size(); ++i) all.emplace_back(input_at(i).name, &inputs[i]);
  for (const at::Tensor& out : outs) all.emplace_back("out", &out);
  return all;
}

}  // namespace

ProgramReading::ProgramReading(at::TensorList inputs, std::string_view program, int output_count)
    : inputs_(inputs.slice(0, std::min<size_t>(inputs.size(), detail::kMaxInputs))),
      call_(views_, static_cast<int>(std::min<size_t>(inputs.size(), INT_MAX)), status_) {
  static constexpr auto kOnes = [] {
    std::array<int64_t, kMaxRank + 1> ones{};
    ones.fill(1);
    return ones;
  }();
  const size_t count = inputs_.size();
  for (size_t i = 0; i < count; ++i) {
    const at::Tensor& x = inputs[i];
    if (!x.defined() || x.is_nested()) check_tensor(input_at(i), x);
    const Shape ones(kOnes.data(), static_cast<int>(std::min<size_t>(x.dim(), kOnes.size())));
    const bool is_symbolic = x.unsafeGetTensorImpl()->has_symbolic_sizes_strides();
    views_[i] = {nullptr, to_dtype(input_at(i), x.scalar_type()),
                 is_symbolic ? ones : to_shape(x.sizes())};
  }
  check(KnownPrograms::read(call_, {views_, count}, program) &&
        (output_count == kAnyCount || call_.check_output_count(output_count)));
  for (size_t i = 0; i < count && !gives_equality(); ++i) {
    for (size_t j = i + 1; j < count; ++j) {
      const char* names[] = {input_at(i).name, input_at(j).name};
      check_policy(kFused, names, {{views_[i].shape, views_[j].shape}});
    }
  }
}

void ProgramReading::check(bool passed) const {
  if (!passed) raise(kFused, status_);
}

void ProgramReading::check_out_type(int output, const at::Tensor& out) const {
  TORCH_CHECK(out.scalar_type() == result_type(output),
              "lanewise::fused: ", output_count() == 1 ? "" : c10::str("outputs[", output, "]: "),
              "out must be ", c10::getDtypeNames(result_type(output)).first, ", but is ",
              c10::getDtypeNames(out.scalar_type()).first);
}

c10::SymDimVector ProgramReading::symbolic_shape() const {
  c10::SymDimVector whole;
  for (size_t i = 0; i < inputs_.size() && !gives_equality(); ++i)
    broadcast_with(input_at(i), inputs_[i].sym_sizes(), whole);
  c10::SymDimVector shape;
  for (size_t d = 0; d < whole.size() && !gives_verdict(); ++d) {
    const bool is_reduced = (call_.reduced_dims() >> d & 1) != 0;
    if (!is_reduced || program().ending.keeps_dims) shape.push_back(is_reduced ? 1 : whole[d]);
  }
  return shape;
}

at::Tensor ProgramReading::meta_result(int output) const {
  for (size_t i = 0; i < inputs_.size(); ++i) check_beside_meta(input_at(i), inputs_[i]);
  const c10::SymDimVector shape = symbolic_shape();
  const at::TensorList followed = call_.ends_in_reduction() ? at::TensorList() : inputs_;
  return at::detail::empty_strided_symint_meta(shape, strides_following(followed, shape),
                                               result_type(output));
}

std::optional<BareReduction> ProgramReading::reduction() const {
  if (!call_.ends_in_reduction()) return std::nullopt;
  int64_t rank = 0;
  for (const at::Tensor& x : inputs_) rank = std::max(rank, x.dim());
  return BareReduction(program().ending, call_.reduced_dims(), rank);
}

ProgramRun::ProgramRun(at::TensorList inputs, std::string_view program, int output_count,
                       at::TensorList outs)
    : ProgramReading(inputs, program, output_count),
      placement_(kFused, named_tensors(inputs, outs), inputs.size()) {
  point_at_inputs();
  check(call_.check_data(placement_.device()));
}

at::IntArrayRef ProgramRun::shape() {
  const Shape result = call_.result_shape(sizes_);
  return {result.sizes, static_cast<size_t>(result.rank)};
}

// As in ATen, the result of a reduction is row-major.
at::DimVector ProgramRun::strides_for(at::IntArrayRef shape) const {
  return call_.ends_in_reduction() ? at::DimVector() : strides_following(inputs_, shape);
}

void ProgramRun::point_at_inputs() {
  for (size_t i = 0; i < inputs_.size(); ++i)
    views_[i] = to_view(input_at(i), copies_.empty() ? inputs_[i] : copies_[i]);
}

void ProgramRun::into_new(at::Tensor* results) {
  const at::IntArrayRef sizes = shape();
  const at::DimVector strides = strides_for(sizes);
  MutableView views[detail::kMaxOutputs];
  for (int i = 0; i < output_count(); ++i) {
    results[i] = new_output(sizes, strides, result_type(i), placement_.where());
    views[i] = to_mutable_view(results[i], call_.result_dtype(i));
  }
  check(call_.run(placement_, views, true));
}

void ProgramRun::into(at::TensorList outs) {
  const at::IntArrayRef sizes = shape();
  const auto fits = [&](const at::Tensor& out) {
    return gives_verdict() ? out.numel() != 0 : out.sizes() == sizes;
  };
  for (int output = 0; output < output_count(); ++output) {
    const at::Tensor& out = outs[output];
    check_out_type(output, out);
    for (size_t i = 0; i < inputs_.size(); ++i) {
      TORCH_CHECK(!inputs_[i].is_same(out) || fits(out), "lanewise::fused: out is also ",
                  input_at(i).name, ", and its shape ", out.sizes(),
                  " doesn't match the result's shape ", sizes);
    }
  }
  for (const at::Tensor& out : outs) {
    if (!fits(out)) resize_output(sizes, strides_for(sizes), out);
  }
  // A resize, or the first write to a lazy clone, moves a storage's data.
  MutableView views[detail::kMaxOutputs];
  for (int i = 0; i < output_count(); ++i)
    views[i] = to_mutable_view(outs[i], call_.result_dtype(i));
  for (point_at_inputs(); !call_.run(placement_, views); point_at_inputs()) {
    const int i = call_.overlapping_input();
    check(i >= 0);
    if (copies_.empty()) copies_.assign(inputs_.begin(), inputs_.end());
    copies_[i] = inputs_[i].detach().clone();
  }
}

}  // namespace lanewise::torch_adapter
