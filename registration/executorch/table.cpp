// The table of kernels, which the compiler makes from the op table and the overloads' names.
#include <array>
#include <string_view>

#include "kernels/selected.h"
#include "lanewise_executorch.h"
#include "registration/executorch/aten_list.h"
#include "registration/executorch/decomposed.h"
#include "registration/executorch/invoke.h"
#include "registration/variants.h"

namespace lanewise::et {
namespace {

using executorch::runtime::Kernel;
using executorch::runtime::OpFunction;
using executorch::runtime::Span;

// One function serves all of an op's overloads, since each argument carries its type. ExecuTorch's
// Inspector knows a kernel's event by that prefix.
#define LANEWISE_FUNCTION(name, ...)                                                           \
  [](KernelRuntimeContext& context, Arguments stack) {                                         \
    invoke_boxed(context, Op::name, KernelKind::plain, "native_call_lanewise::" #name, stack); \
  },
constexpr OpFunction kFunctions[] = {LANEWISE_FOR_EACH_OP(LANEWISE_FUNCTION)};

#define LANEWISE_DROP_IN(op, form, name)                                            \
  [](KernelRuntimeContext& context, Arguments stack) {                              \
    invoke_boxed(context, Op::op, form, "native_call_lanewise::" #op, stack, name); \
  }

struct Entry {
  const char* space;
  const char* name;
  const char* overload;
  OpFunction function;
};

// Whether the build has an op that the overload can come to.
constexpr bool is_selected(Op op, std::string_view overload) {
  using Ops = detail::selected::Ops;
  const bool has_mode = overload.find("mode") != std::string_view::npos;
  return Ops::has(op) || (op == Op::gelu && Ops::has(Op::gelu_tanh)) ||
         (op == Op::clamp && (Ops::has(Op::clamp_min) || Ops::has(Op::clamp_max))) ||
         (has_mode && (Ops::has(Op::trunc_divide) || Ops::has(Op::floor_divide)));
}

// A selective build has no entry for what it leaves out, and so does not hide ExecuTorch's kernel.
template <class Visit>
constexpr void visit_all(const Visit& visit) {
  const auto offer = [&](const char* space, Op op, const char* overload, OpFunction function) {
    if (is_selected(op, overload))
      visit(Entry{space, detail::info_of(op).name, overload, function});
  };
  for (int index = 0; index < detail::kOpCount; ++index) {
    const auto op = static_cast<Op>(index);
    const detail::Variants variants = detail::variants_of(op);
    for (int i = 0; i < variants.count; ++i) {
      offer("lanewise", op, variants.all[i].out, kFunctions[index]);
      if (op == Op::div) offer("lanewise", op, detail::kDivWithMode[i].out, kFunctions[index]);
    }
  }
  if (detail::selected::kHasCompare) visit(Entry{"lanewise", "compare", "out", compare_boxed});
  if (detail::selected::kHasFused) {
    visit(Entry{"lanewise", "fused", "out", fused_boxed});
    visit(Entry{"lanewise", "fused_multi", "out", fused_multi_boxed});
  }
#define LANEWISE_OFFER(op, overload, ...) \
  offer("aten", Op::op, #overload,        \
        LANEWISE_DROP_IN(op, KernelKind::plain, "aten::" #op "." #overload));
  LANEWISE_FOR_EACH_ATEN_KERNEL(LANEWISE_OFFER)
#define LANEWISE_OFFER_DECOMPOSED(op, form, overload)             \
  if (is_selected(Op::op, #overload))                             \
    visit(Entry{"quantized_decomposed", #op "_" #form, #overload, \
                LANEWISE_DROP_IN(op, KernelKind::form,            \
                                 "quantized_decomposed::" #op "_" #form "." #overload)});
  LANEWISE_FOR_EACH_DECOMPOSED_KERNEL(LANEWISE_OFFER_DECOMPOSED)
  if (!detail::selected::Ops::has(Op::copy)) return;
  visit(Entry{"aten", "_to_copy", "out",
              LANEWISE_DROP_IN(copy, KernelKind::cast, "aten::_to_copy.out")});
  visit(Entry{"dim_order_ops", "_to_dim_order_copy", "out",
              LANEWISE_DROP_IN(copy, KernelKind::cast, "dim_order_ops::_to_dim_order_copy.out")});
}

// Passes on the characters of the entry's full name, and the 0 that ends it.
template <class Put>
constexpr void spell(const Entry& entry, const Put& put) {
  for (const char* part : {entry.space, "::", entry.name, ".", entry.overload}) {
    for (; *part != '\0'; ++part) put(*part);
  }
  put('\0');
}

struct Counts {
  size_t kernels = 0;
  size_t characters = 0;
};

constexpr Counts kCounts = [] {
  Counts counts;
  visit_all([&](const Entry& entry) {
    ++counts.kernels;
    spell(entry, [&](char) { ++counts.characters; });
  });
  return counts;
}();

constexpr auto kNames = [] {
  std::array<char, kCounts.characters> names{};
  size_t end = 0;
  visit_all([&](const Entry& entry) { spell(entry, [&](char next) { names[end++] = next; }); });
  return names;
}();

constexpr auto kKernels = [] {
  std::array<Kernel, kCounts.kernels> all;
  size_t count = 0;
  const char* name = kNames.data();
  visit_all([&](const Entry& entry) {
    all[count++] = Kernel(name, entry.function);
    spell(entry, [&](char) { ++name; });
  });
  return all;
}();

}  // namespace

Span<const Kernel> kernels() { return {kKernels.data(), kKernels.size()}; }

}  // namespace lanewise::et
