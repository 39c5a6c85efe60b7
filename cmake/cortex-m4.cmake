# Cross-compiles for a Cortex-M4 with its FPU and no operating system.
set(CMAKE_C_FLAGS_INIT "-mcpu=cortex-m4 -mthumb -mfpu=fpv4-sp-d16 -mfloat-abi=hard")
set(LANEWISE_BOARD mps2-an386)
include(${CMAKE_CURRENT_LIST_DIR}/cortex-m.cmake)
