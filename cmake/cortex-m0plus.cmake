# Cross-compiles for a Cortex-M0+ with no FPU and no operating system.
set(CMAKE_C_FLAGS_INIT "-mcpu=cortex-m0plus -mthumb -mfloat-abi=soft")
set(LANEWISE_BOARD mps2-an385)  # A Cortex-M3: qemu's only Cortex-M0 has 16 KiB of RAM.
include(${CMAKE_CURRENT_LIST_DIR}/cortex-m.cmake)
