// Starts a Cortex-M4 on the MPS2 board. newlib's semihosting library does the rest.
#include <cstdint>
#include <cstdio>
#include <cstdlib>

extern "C" void _start();  // NOLINT(bugprone-reserved-identifier): newlib's name.

namespace {

uint64_t first_stack[64];  // Until _start moves it.

void reset() {
  constexpr uintptr_t kCoprocessorAccess = 0xe000ed88;
  *reinterpret_cast<volatile uint32_t*>(kCoprocessorAccess) = 0xf << 20;  // NOLINT: the FPU.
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

}  // namespace

extern "C"
    [[gnu::section(".vectors")]] const Vectors vectors{first_stack + 64, {reset, fault, fault}};
