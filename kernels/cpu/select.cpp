#include "kernels/cpu/select.h"

#include <atomic>
#include <cstdlib>
#include <cstring>

#if defined(__x86_64__)
#include <cpuid.h>
#endif

LANEWISE_DECLARE_ISA(baseline)
LANEWISE_DECLARE_ISA(avx2)
LANEWISE_DECLARE_ISA(avx512)
LANEWISE_DECLARE_ISA(neon)

namespace lanewise::detail {
namespace {

constexpr auto by_signature(const std::array<const LoopPart*, kLoopPartCount>& parts) {
  std::array<const LoopPart*, kSignatureCount> all{};
  for (int signature = 0; signature < kSignatureCount; ++signature)
    all[signature] = parts[part_of_signature(signature)];
  return all;
}

#define LANEWISE_TABLE(path, streaming_bytes)                                                      \
  KernelTable {                                                                                    \
    #path,                                                                                         \
        by_signature(                                                                              \
            {&path::kLoops1, &path::kLoops2, &path::kLoops4, &path::kLoops8, &path::kMixedLoops}), \
        &path::kConverters, &path::kCopyKernels, &path::kScans, &path::kCompareKernels,            \
        streaming_bytes                                                                            \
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

#if defined(__x86_64__)

// The largest cache that this core reaches. sysconf would add up those of a whole AMD socket.
Index last_cache_bytes() {
  Index largest = 0;
  for (const unsigned leaf : {4U, 0x8000001dU}) {  // Intel's and AMD's, in one format.
    unsigned kind = 0;
    unsigned shape = 0;
    unsigned sets = 0;
    unsigned unused = 0;
    for (unsigned level = 0; level < 8; ++level) {
      if (!__get_cpuid_count(leaf, level, &kind, &shape, &sets, &unused) || kind % 32 == 0) break;
      const Index ways = (shape >> 22) + 1;
      largest = larger(largest, ways * (shape % 4096 + 1) * (Index{sets} + 1));
    }
  }
  return largest > 0 ? largest : PTRDIFF_MAX;
}

constexpr KernelTable kTables[] = {LANEWISE_TABLE(baseline, once<last_cache_bytes>),
                                   LANEWISE_TABLE(avx2, once<last_cache_bytes>),
                                   LANEWISE_TABLE(avx512, once<last_cache_bytes>)};

// Tests for the extensions that cmake/cpu_isas.cmake enables, and that the system saves their
// registers. __builtin_cpu_supports would bring a static constructor.
int count_available() {
  const auto has = [](unsigned bits, unsigned wanted) { return (bits & wanted) == wanted; };
  unsigned basic = 0;
  unsigned extended = 0;
  unsigned unused = 0;
  __get_cpuid(1, &unused, &unused, &basic, &unused);
  __get_cpuid_count(7, 0, &unused, &extended, &unused, &unused);
  if (!has(basic, bit_OSXSAVE | bit_AVX | bit_FMA | bit_F16C) || !has(extended, bit_AVX2)) return 1;
  unsigned saved = 0;
  asm volatile("xgetbv" : "=a"(saved), "=d"(unused) : "c"(0));
  if (!has(saved, 0x06)) return 1;
  constexpr unsigned kAvx512 = bit_AVX512F | bit_AVX512BW | bit_AVX512DQ | bit_AVX512VL;
  return has(saved, 0xe0) && has(extended, kAvx512) ? 3 : 2;
}

#else

Index never() { return PTRDIFF_MAX; }

constexpr KernelTable kTables[] = {
    LANEWISE_TABLE(baseline, never),
#if defined(__aarch64__)
    LANEWISE_TABLE(neon, never),
#endif
};

int count_available() { return std::size(kTables); }

#endif

constexpr char kVariable[] = "LANEWISE_CPU";

const KernelTable* choose_path() {
  const int count = once<count_available>();
  const char* wanted = std::getenv(kVariable);
  if (wanted == nullptr || *wanted == '\0') return &kTables[count - 1];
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
