// Runs a .pte on inputs from files, and writes its outputs to a file, one after another. A tensor
// is stored as it lies in memory.
#include <executorch/extension/module/module.h>
#include <executorch/extension/tensor/tensor.h>
#include <lanewise_executorch.h>

#include <cstdio>
#include <fstream>
#include <sstream>

namespace {

using executorch::extension::TensorPtr;
using executorch::runtime::Error;

int fail(const char* what, const char* where, Error error = Error::InvalidArgument) {
  std::fprintf(stderr, "runner: %s %s (error 0x%x)\n", what, where, static_cast<unsigned>(error));
  return 1;
}

// `shape` is like 1x3x224x224. Null unless the file holds just such a tensor.
TensorPtr read_tensor(const executorch::runtime::TensorInfo& info, const char* shape,
                      const char* path) {
  std::vector<int32_t> sizes;
  double bytes = static_cast<double>(executorch::runtime::elementSize(info.scalar_type()));
  std::istringstream text(shape);
  for (int32_t size = 0; text >> size && size >= 0; text.ignore()) {
    sizes.push_back(size);
    bytes *= size;
  }
  std::ifstream file(path, std::ios::binary);
  std::ostringstream contents;
  contents << file.rdbuf();
  const std::string data = contents.str();
  if (sizes.size() != info.sizes().size() || bytes != static_cast<double>(data.size())) return {};
  return executorch::extension::make_tensor_ptr(
      sizes, std::vector<uint8_t>(data.begin(), data.end()),
      std::vector<uint8_t>(info.dim_order().begin(), info.dim_order().end()), {},
      info.scalar_type());
}

}  // namespace

int main(int count, char** arguments) {
  if (count < 3 || count % 2 == 0) {
    std::fputs("usage: runner MODEL.pte OUTPUT [SHAPE INPUT]...\n", stderr);
    return 2;
  }
  // This is all that Lanewise needs. Every other op keeps ExecuTorch's kernel.
  const Error registered = lanewise::et::register_drop_in();
  if (registered != Error::Ok) return fail("cannot register", "Lanewise", registered);

  const char* model = arguments[1];
  executorch::extension::Module module(model);
  const Error loaded = module.load_forward();
  if (loaded != Error::Ok) return fail("cannot load", model, loaded);

  std::vector<TensorPtr> tensors;
  std::vector<executorch::runtime::EValue> inputs;
  for (int i = 3; i < count; i += 2) {
    const auto info = module.method_meta("forward")->input_tensor_meta(inputs.size());
    if (!info.ok()) return fail("the model takes no tensor for", arguments[i + 1], info.error());
    tensors.push_back(read_tensor(*info, arguments[i], arguments[i + 1]));
    if (!tensors.back()) return fail("no input of that shape in", arguments[i + 1]);
    inputs.emplace_back(*tensors.back());
  }

  const auto outputs = module.forward(inputs);
  if (!outputs.ok()) return fail("cannot run", model, outputs.error());
  std::ofstream file(arguments[2], std::ios::binary);
  for (const auto& output : *outputs) {
    if (!output.isTensor()) continue;
    const auto& tensor = output.toTensor();
    file.write(tensor.const_data_ptr<char>(), static_cast<std::streamsize>(tensor.nbytes()));
  }
  return file.flush() ? 0 : fail("cannot write", arguments[2]);
}
