// Runs a .pte that takes no inputs, and writes the bytes of its outputs to stdout. Its kernels are
// those that ExecuTorch's generated code has registered, and with one more argument:
//
//   table      lanewise::et::kernels(), for this method alone
//   register   the lanewise:: ops too
#include <executorch/extension/module/module.h>
#include <lanewise_executorch.h>

#include <cstdio>
#include <string_view>

int main(int count, char** arguments) {
  using executorch::runtime::Error;
  if (count < 2) return 2;
  const std::string_view route = count > 2 ? arguments[2] : "";
  std::vector<executorch::runtime::Kernel> table;
  if (route == "table")
    table.assign(lanewise::et::kernels().begin(), lanewise::et::kernels().end());
  for (int twice = 0; route == "register" && twice < 2; ++twice) {
    if (lanewise::et::register_kernels() != Error::Ok) return 1;
  }

  executorch::extension::Module module(arguments[1]);
  if (module.load_forward(nullptr, nullptr, nullptr, table) != Error::Ok) return 1;
  const auto outputs = module.forward();
  if (!outputs.ok()) return 1;
  for (const auto& output : *outputs) {
    std::fwrite(output.toTensor().const_data_ptr(), 1, output.toTensor().nbytes(), stdout);
  }
  return 0;
}
