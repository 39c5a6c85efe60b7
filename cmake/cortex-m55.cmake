# Cross-compiles for a Cortex-M55 with Helium and no operating system.
set(CMAKE_C_FLAGS_INIT "-mcpu=cortex-m55 -mthumb -mfloat-abi=hard")
set(LANEWISE_BOARD mps3-an547)
include(${CMAKE_CURRENT_LIST_DIR}/cortex-m.cmake)
