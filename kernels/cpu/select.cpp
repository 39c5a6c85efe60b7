#include "kernels/cpu/select.h"

#include <cstdlib>
#include <cstring>

#if defined(__x86_64__)
#include <cpuid.h>
#endif

LANEWISE_DECLARE_PATH(baseline)
LANEWISE_DECLARE_PATH(avx2)
LANEWISE_DECLARE_PATH(avx512)
LANEWISE_DECLARE_PATH(neon)

namespace lanewise::detail {
namespace {

#define LANEWISE_BACKEND(path, streaming_bytes)                                              \
  Backend {                                                                                  \
    #path, &path::kLoops, &path::kConverters, &path::kMovers, &path::kScans, streaming_bytes \
  }

struct Machine {
  Backend backends[3];  // Narrowest first.
  int count;
};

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

// Tests for the extensions that cmake/cpu_paths.cmake enables. Every CPU with AVX2 has F16C.
Machine probe() {
  __builtin_cpu_init();
  const bool has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  const bool has_avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                          __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
  const Index cache = last_cache_bytes();
  return {{LANEWISE_BACKEND(baseline, cache), LANEWISE_BACKEND(avx2, cache),
           LANEWISE_BACKEND(avx512, cache)},
          has_avx2 ? (has_avx512 ? 3 : 2) : 1};
}

#elif defined(__aarch64__)

Machine probe() {
  return {{LANEWISE_BACKEND(baseline, PTRDIFF_MAX), LANEWISE_BACKEND(neon, PTRDIFF_MAX)}, 2};
}

#else

Machine probe() { return {{LANEWISE_BACKEND(baseline, PTRDIFF_MAX)}, 1}; }

#endif

const Machine& machine() {
  static const Machine probed = probe();
  return probed;
}

Result<const Backend*> choose() {
  const auto& [backends, count] = machine();
  const char* wanted = std::getenv("LANEWISE_CPU");
  if (wanted == nullptr || *wanted == '\0') return &backends[count - 1];
  char names[64] = "";
  for (int i = 0; i < count; ++i) {
    if (std::strcmp(wanted, backends[i].name) == 0) return &backends[i];
    std::strncat(names, " ", sizeof(names) - std::strlen(names) - 1);
    std::strncat(names, backends[i].name, sizeof(names) - std::strlen(names) - 1);
  }
  return Status(Code::invalid_argument, "LANEWISE_CPU is '", wanted,
                "', but the paths that this machine runs are:", names);
}

}  // namespace

const Result<const Backend*>& chosen_backend() {
  static const Result<const Backend*> chosen = choose();
  return chosen;
}

const Backend* available_backend(int index) {
  return index < machine().count ? &machine().backends[index] : nullptr;
}

}  // namespace lanewise::detail
