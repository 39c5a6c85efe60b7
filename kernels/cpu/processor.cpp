#include "kernels/cpu/processor.h"

#include <initializer_list>

#if defined(LANEWISE_HAS_AVX2)
#include <cpuid.h>
#elif defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>
#elif defined(__aarch64__) && defined(__APPLE__)
#include <sys/sysctl.h>
#elif defined(__aarch64__) && defined(_WIN32)
#include <windows.h>
#endif

namespace lanewise::detail {

#if defined(LANEWISE_HAS_AVX2)

// sysconf would add up the caches of a whole AMD socket.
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

// Tests for the extensions that cmake/cpu_isas.cmake enables, and that the system saves their
// registers. __builtin_cpu_supports would bring a static constructor.
int count_runnable() {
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

Index last_cache_bytes() { return PTRDIFF_MAX; }

// On 64-bit Arm, the second path needs float16 arithmetic.
int count_runnable() {
#if !defined(__aarch64__)
  return 1;
#elif defined(__ARM_FEATURE_FP16_VECTOR_ARITHMETIC)
  return 2;
#elif defined(__linux__)
  return (getauxval(AT_HWCAP) & HWCAP_ASIMDHP) != 0 ? 2 : 1;
#elif defined(__APPLE__)
  int has = 0;
  size_t size = sizeof(has);
  return sysctlbyname("hw.optional.arm.FEAT_FP16", &has, &size, nullptr, 0) == 0 && has != 0 ? 2
                                                                                             : 1;
#elif defined(_WIN32)
  // Most releases of Windows cannot be asked for it. Processors with dot products have both.
  return IsProcessorFeaturePresent(PF_ARM_V82_DP_INSTRUCTIONS_AVAILABLE) ? 2 : 1;
#else
  return 1;
#endif
}

#endif

}  // namespace lanewise::detail
