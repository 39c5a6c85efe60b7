#include "kernels/cpu/select.h"

#include <atomic>
#include <cstdlib>
#include <cstring>

#include "kernels/cpu/processor.h"

LANEWISE_DECLARE_ISA(baseline)
LANEWISE_DECLARE_ISA(avx2)
LANEWISE_DECLARE_ISA(avx512)

namespace lanewise::detail {
namespace {

constexpr auto by_signature(const std::array<const LoopPart*, kLoopPartCount>& parts) {
  std::array<const LoopPart*, kSignatureCount> all{};
  for (int signature = 0; signature < kSignatureCount; ++signature)
    all[signature] = parts[part_of_signature(signature)];
  return all;
}

// Finds a value other than 0 on first use. Threads that race find the same, so this needs neither a
// lock nor the C++ runtime, as a local static would.
template <auto kFind>
auto once() {
  static std::atomic<decltype(kFind())> known{};
  if (const auto value = known.load(std::memory_order_relaxed)) return value;
  const auto value = kFind();
  known.store(value, std::memory_order_relaxed);
  return value;
}

#define LANEWISE_TABLE(name, isa, loops2)                                                    \
  KernelTable {                                                                              \
    name,                                                                                    \
        by_signature(                                                                        \
            {&isa::kLoops1, &isa::loops2, &isa::kLoops4, &isa::kLoops8, &isa::kMixedLoops}), \
        &isa::kConverters, &isa::kCopyKernels, &isa::kScans, &isa::kCompareKernels,          \
        once<last_cache_bytes>                                                               \
  }

constexpr KernelTable kTables[] = {
#if defined(__aarch64__)
    LANEWISE_TABLE("neon", baseline, kLoops2),
    LANEWISE_TABLE("neon_fp16", baseline, kNativeLoops2),
#else
    LANEWISE_TABLE("baseline", baseline, kLoops2),
#endif
#if defined(LANEWISE_HAS_AVX2)
    LANEWISE_TABLE("avx2", avx2, kLoops2),
#endif
#if defined(LANEWISE_HAS_AVX512)
    LANEWISE_TABLE("avx512", avx512, kLoops2),
#endif
};

int count_available() { return smaller<int>(count_runnable(), std::size(kTables)); }

constexpr char kVariable[] = "LANEWISE_CPU";

const KernelTable* choose_path() {
  const int count = once<count_available>();
  const char* wanted = std::getenv(kVariable);
  if (wanted == nullptr || *wanted == '\0') return &kTables[count - 1];
  if (std::strcmp(wanted, "baseline") == 0) return &kTables[0];
  for (int i = 0; i < count; ++i) {
    if (std::strcmp(wanted, kTables[i].name) == 0) return &kTables[i];
  }
  return nullptr;
}

[[gnu::cold, gnu::noinline]] void refuse_choice(Status& status) {
  status = Status(Code::invalid_argument, kVariable, " is '", std::getenv(kVariable),
                  "', but the paths that this machine runs are:");
  for (int i = 0; i < once<count_available>(); ++i) {
    status = Status(status.code(), status.message(), " ", kTables[i].name);
  }
}

}  // namespace

const KernelTable* chosen_table(Status& status) {
  const KernelTable* chosen = once<choose_path>();
  if (chosen == nullptr) refuse_choice(status);
  return chosen;
}

const KernelTable* available_table(int index) {
  return index < once<count_available>() ? &kTables[index] : nullptr;
}

}  // namespace lanewise::detail
