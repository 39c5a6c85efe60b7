// On an Arm processor with no unit for doubles, the compiler adds them by a call to libgcc. That
// rounds some differences wrongly: where the exponents are about 33 apart, and the result falls
// just under a power of two. A file that includes this one calls a sum that is mended instead.
#pragma once

#if defined(__arm__) && !(__ARM_FP & 8)
asm(".set __aeabi_dadd, lanewise_add_doubles\n"
    ".set __aeabi_dsub, lanewise_subtract_doubles");
#endif
