// Runs the model that save_model.py wrote, on two pixels, with no Python.
#include <ATen/ops/tensor.h>
#include <torch/csrc/jit/serialization/import.h>

#include <iostream>

int main(int argc, char** argv) try {
  if (argc != 2) {
    std::cerr << "usage: run_model MODEL.pt\n";
    return 2;
  }
  torch::jit::Module model = torch::jit::load(argv[1]);
  const at::Tensor pixels = at::tensor({0, 128, 255, 64, 64, 64}, at::kByte).view({2, 3});
  const at::Tensor result = model.forward({pixels}).toTensor().flatten();
  for (int64_t i = 0; i < result.numel(); ++i) std::cout << result[i].item<float>() << "\n";
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << "\n";
  return 1;
}
