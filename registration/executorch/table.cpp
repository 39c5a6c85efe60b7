// The table of kernels, which the compiler makes from the op table and the overloads' names.
#include <array>

#include "lanewise_executorch.h"
#include "registration/executorch/aten_list.h"
#include "registration/executorch/invoke.h"
#include "registration/variants.h"

namespace lanewise::et {
namespace {

using executorch::runtime::Kernel;
using executorch::runtime::OpFunction;
using executorch::runtime::Span;

// One function serves all of an op's overloads, since each argument carries its type. ExecuTorch's
// Inspector knows a kernel's event by that prefix.
#define LANEWISE_FUNCTION(name, ...)                                                     \
  [](KernelRuntimeContext& context, Arguments stack) {                                   \
    invoke_boxed(context, Op::name, Form::plain, "native_call_lanewise::" #name, stack); \
  },
constexpr OpFunction kFunctions[] = {LANEWISE_FOR_EACH_OP(LANEWISE_FUNCTION)};

void cast(KernelRuntimeContext& context, Arguments stack) {
  invoke_boxed(context, Op::copy, Form::cast, "native_call_lanewise::copy", stack);
}

struct Entry {
  const char* space;
  const char* name;
  const char* overload;
  OpFunction function;
};

template <class Visit>
constexpr void visit_all(const Visit& visit) {
  for (int index = 0; index < detail::kOpCount; ++index) {
    const auto op = static_cast<Op>(index);
    const char* name = detail::row_of(op).name;
    const detail::Variants variants = detail::variants_of(op);
    for (int i = 0; i < variants.count; ++i) {
      visit(Entry{"lanewise", name, variants.all[i].out, kFunctions[index]});
      if (op == Op::div)
        visit(Entry{"lanewise", name, detail::kDivWithMode[i].out, kFunctions[index]});
    }
  }
#define LANEWISE_VISIT(op, overload, ...) \
  visit(Entry{"aten", #op, #overload, kFunctions[static_cast<int>(Op::op)]});
  LANEWISE_FOR_EACH_ATEN_KERNEL(LANEWISE_VISIT)
  visit(Entry{"aten", "_to_copy", "out", cast});
  visit(Entry{"dim_order_ops", "_to_dim_order_copy", "out", cast});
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
