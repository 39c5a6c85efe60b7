// Starts a Cortex-M on one of Arm's MPS boards. newlib's semihosting library does the rest.
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>

extern "C" void _start();  // NOLINT(bugprone-reserved-identifier): newlib's name.

namespace {

uint64_t first_stack[64];  // Until _start moves it.

void reset() {
  constexpr uintptr_t kCoprocessorAccess = 0xe000ed88;
  *reinterpret_cast<volatile uint32_t*>(kCoprocessorAccess) = 0xf << 20;  // NOLINT: the FPU.
#ifndef __ARM_FEATURE_UNALIGNED
  // The board's processor may be a larger one, which has to be told to fault as ours would.
  constexpr uintptr_t kConfiguration = 0xe000ed14;
  *reinterpret_cast<volatile uint32_t*>(kConfiguration) |= 1 << 3;  // NOLINT
#endif
  asm volatile("dsb; isb");
  _start();
}

void fault() {
  std::fputs("the processor faulted\n", stderr);
  std::_Exit(EXIT_FAILURE);
}

struct Vectors {
  void* stack;
  void (*handlers[3])();  // Reset, the non-maskable interrupt, and every fault.
};

alignas(8) char heap[4096];  // For newlib's streams.

}  // namespace

// newlib's own wants the heap below the stack, which on some boards is in another memory.
extern "C" void* _sbrk(ptrdiff_t bytes) {  // NOLINT(bugprone-reserved-identifier): newlib's name.
  static ptrdiff_t used = 0;
  if (bytes > ptrdiff_t{sizeof(heap)} - used) fault();
  used += bytes;
  return heap + used - bytes;
}

extern "C"
    [[gnu::section(".vectors")]] const Vectors vectors{first_stack + 64, {reset, fault, fault}};
