// The part of lanewise._C that runs fused functions and partitions graphs.
#pragma once

#include <pybind11/pybind11.h>

namespace lanewise::torch_adapter {

void define_fusion(pybind11::module_& module);

}  // namespace lanewise::torch_adapter
