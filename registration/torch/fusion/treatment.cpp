#include "registration/torch/fusion/treatment.h"

#include <ranges>
#include <unordered_set>

#include "registration/torch/fusion/steps.h"
#include "registration/torch/takeover.h"

namespace lanewise::torch_adapter::fusion {
namespace {

// The overloads have self, and then perhaps dim, keepdim and dtype.
template <detail::Reduction kKind>
Results defer_reduction_of(Recording& recording, Arguments given) {
  const bool has_dim = given.size() > 1 && !given[1].isNone();
  const at::DimVector dims = !has_dim           ? at::DimVector()
                             : given[1].isInt() ? at::DimVector{given[1].toInt()}
                                                : given[1].toDimVector();
  // To any and all, an empty list means no dimension.
  if (has_dim && dims.empty() && kKind >= detail::Reduction::any) return {at::Tensor()};
  // ATen is quicker to sum long rows of floats that exist, since it does not widen them.
  const at::Tensor& self = given[0].toTensor();
  if (is_sum(kKind) && self.is_floating_point() && !recording.is_pending(self) && self.dim() > 0 &&
      self.is_contiguous() && self.size(-1) >= 16)
    return {at::Tensor()};
  return {defer_reduction(recording, kKind, self, dims, given.size() > 2 && given[2].toBool(),
                          given.size() > 3 ? given[3].toOptional<at::ScalarType>() : std::nullopt)};
}

// max and min along a dimension, or only their indices.
template <detail::Reduction kKind, bool kGivesValues>
Results defer_extreme_of(Recording& recording, Arguments given) {
  if (given[1].isNone()) return {at::Tensor()};
  auto [values, indices] =
      defer_extreme(recording, kKind, given[0].toTensor(), given[1].toInt(), given[2].toBool());
  return kGivesValues ? Results{values, indices} : Results{indices};
}

using OpNames = std::unordered_set<std::string_view>;

// These fill a new tensor through other ops.
const OpNames kMakers = {"_to_copy",   "clone",    "full_like", "ones_like",
                         "zeros_like", "new_full", "new_ones",  "new_zeros"};

// Like views, these touch no data themselves, and so run while their operands are pending.
// clang-format off
const OpNames kComposites = {
    "_unsafe_view", "broadcast_tensors", "meshgrid", "unsafe_chunk", "unsafe_split", "type_as",
    "atleast_1d", "atleast_2d", "atleast_3d", "empty_like", "new_empty", "new_empty_strided",
    "result_type", "is_same_size", "_has_compatible_shallow_copy_type",
    "stack", "concat", "concatenate", "hstack", "vstack", "dstack", "column_stack",
    "copy", "fill", "select_scatter", "slice_scatter", "select_backward", "slice_backward",
    "absolute", "absolute_", "arctan2", "arctan2_", "clip", "clip_", "divide", "divide_", "fix",
    "fix_", "greater", "greater_", "greater_equal", "greater_equal_", "less", "less_", "less_equal",
    "less_equal_", "multiply", "multiply_", "negative", "negative_", "not_equal", "not_equal_",
    "subtract", "subtract_", "true_divide", "true_divide_", "special_erf", "special_expit",
    "special_expm1", "special_log1p", "square", "square_", "__and__", "__iand__", "__or__",
    "__ior__", "__xor__", "__ixor__", "where", "max", "min", "sum", "mean", "sum_to_size", "outer",
    "binary_cross_entropy_with_logits"};
// clang-format on

// Their schemas call them views. numpy() and tolist() begin with the first two.
const OpNames kReaders = {"resolve_conj", "resolve_neg", "tensor_split"};

Treatment classify(const c10::OperatorHandle& op) {
  const c10::FunctionSchema& schema = op.schema();
  const std::string_view whole = schema.name();
  const std::string_view name = whole.substr(whole.find("::") + 2);
  if (whole.starts_with("lanewise::")) {
    for (const Overload& own : overloads() | std::views::join) {
      if (*own.handle == op) return {Treatment::deferred, nullptr, &own};
    }
    return {Treatment::opaque};
  }
  if (const Overload* twin = twin_of(op)) return {Treatment::deferred, twin, twin};
  if (const auto found = deferrers().find(c10::toString(op.operator_name()));
      found != deferrers().end())
    return {Treatment::deferred, nullptr, nullptr, found->second};
  // The norms update their running statistics, though their schemas do not say so.
  if (kReaders.contains(name) || name.find("batch_norm") != name.npos ||
      name.find("instance_norm") != name.npos)
    return {Treatment::writer};
  const auto has_alias = [](const c10::Argument& x) { return x.alias_info() != nullptr; };
  const bool is_view = !schema.is_mutable() && std::ranges::any_of(schema.returns(), has_alias);
  const bool reshapes =
      op.hasTag(at::Tag::inplace_view) && !name.starts_with("resize") && name != "set_";
  const bool is_composite =
      kComposites.contains(name) && !op.hasKernelForDispatchKey(c10::DispatchKey::CPU);
  if (is_view || reshapes || is_composite) return {Treatment::transparent};
  return {kMakers.contains(name) && !schema.is_mutable() ? Treatment::maker : Treatment::opaque};
}

}  // namespace

const std::unordered_map<std::string, Deferrer>& deferrers() {
  using R = detail::Reduction;
  static const auto& all = *new std::unordered_map<std::string, Deferrer>{
      {"aten::sum.dim_IntList", defer_reduction_of<R::sum>},
      {"aten::mean.dim", defer_reduction_of<R::mean>},
      {"aten::amax", defer_reduction_of<R::amax>},
      {"aten::amin", defer_reduction_of<R::amin>},
      {"aten::max", defer_reduction_of<R::amax>},
      {"aten::min", defer_reduction_of<R::amin>},
      {"aten::max.dim", defer_extreme_of<R::amax, true>},
      {"aten::min.dim", defer_extreme_of<R::amin, true>},
      {"aten::argmax", defer_extreme_of<R::amax, false>},
      {"aten::argmin", defer_extreme_of<R::amin, false>},
      {"aten::any", defer_reduction_of<R::any>},
      {"aten::any.dim", defer_reduction_of<R::any>},
      {"aten::any.dims", defer_reduction_of<R::any>},
      {"aten::all", defer_reduction_of<R::all>},
      {"aten::all.dim", defer_reduction_of<R::all>},
      {"aten::all.dims", defer_reduction_of<R::all>},
      {"aten::cat",
       [](Recording& recording, Arguments given) {
         return Results{defer_cat(recording, given[0].toTensorVector(), given[1].toInt())};
       }},
      {"aten::fill_.Scalar",
       [](Recording& recording, Arguments given) {
         return Results{defer_fill(recording, given[0].toTensor(), given[1].toScalar())};
       }},
      {"aten::zero_", [](Recording& recording, Arguments given) {
         return Results{defer_fill(recording, given[0].toTensor(), 0)};
       }}};
  return all;
}

// The ops of other libraries are not kept, since those can be removed.
Treatment treatment_of(const c10::OperatorHandle& op) {
  thread_local std::unordered_map<c10::OperatorHandle, Treatment> known;
  if (const auto found = known.find(op); found != known.end()) return found->second;
  const std::string& name = op.operator_name().name;
  if (!name.starts_with("aten::") && !name.starts_with("lanewise::")) return {Treatment::unknown};
  return known[op] = classify(op);
}

}  // namespace lanewise::torch_adapter::fusion
