#include "kernels/cpu/select.h"

#include <cstdlib>
#include <cstring>

LANEWISE_DECLARE_PATH(baseline)
LANEWISE_DECLARE_PATH(avx2)
LANEWISE_DECLARE_PATH(avx512)
LANEWISE_DECLARE_PATH(neon)

namespace lanewise::detail {
namespace {

#define LANEWISE_BACKEND(path) Backend{#path, &path::kLoops, &path::kConverters, &path::kMovers}

#if defined(__x86_64__)

constexpr Backend kBackends[] = {LANEWISE_BACKEND(baseline), LANEWISE_BACKEND(avx2),
                                 LANEWISE_BACKEND(avx512)};

// Tests for the extensions that cmake/cpu_paths.cmake enables. Every CPU with AVX2 has F16C.
int available_count() {
  __builtin_cpu_init();
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return 1;
  const bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
  return avx512 ? 3 : 2;
}

#elif defined(__aarch64__)

constexpr Backend kBackends[] = {LANEWISE_BACKEND(baseline), LANEWISE_BACKEND(neon)};
int available_count() { return 2; }

#else

constexpr Backend kBackends[] = {LANEWISE_BACKEND(baseline)};
int available_count() { return 1; }

#endif

Result<const Backend*> choose() {
  const int count = available_count();
  const char* wanted = std::getenv("LANEWISE_CPU");
  if (wanted == nullptr || *wanted == '\0') return &kBackends[count - 1];
  char names[64] = "";
  for (int i = 0; i < count; ++i) {
    if (std::strcmp(wanted, kBackends[i].name) == 0) return &kBackends[i];
    std::strncat(names, " ", sizeof(names) - std::strlen(names) - 1);
    std::strncat(names, kBackends[i].name, sizeof(names) - std::strlen(names) - 1);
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
  return index < available_count() ? &kBackends[index] : nullptr;
}

}  // namespace lanewise::detail
