// What every processor of the target has: NEON on 64-bit Arm, and elsewhere no intrinsics.
#pragma once

#ifdef __aarch64__
#include "kernels/cpu/isa/neon.h"
#else
#include "kernels/cpu/isa/portable.h"
#endif
