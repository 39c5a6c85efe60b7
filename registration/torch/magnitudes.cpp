#include "registration/torch/magnitudes.h"

#include <ATen/Dispatch.h>
#include <ATen/TensorSubclassLikeUtils.h>
#include <ATen/TracerMode.h>

#include <mutex>

#include "kernels/cpu/select.h"
#include "kernels/cpu/threads.h"
#include "registration/torch/fusion/recording.h"
#include "registration/torch/placement.h"

namespace lanewise::torch_adapter {
namespace measuring {
namespace {

Magnitudes between(double least, double most, bool has_zero) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  return {least == 0 || std::isnan(least) ? kInfinity : least, std::isnan(most) ? kInfinity : most,
          has_zero};
}

template <class T>
Magnitudes of_dense(const T* data, int64_t count) {
  Status status;
  const detail::KernelTable* table = detail::chosen_table(status);
  raise_if_error("a derivative", status);
  const auto scan = table->scans->size_bits_range[sizeof(T) / 4];
  const auto value_of = [](uint64_t bits) { return static_cast<double>(detail::load<T>(&bits)); };
  Magnitudes all = between(0, 0, false);
  std::mutex mutex;
  detail::in_parallel(kTorchPool, count, detail::kGrain, [&](int64_t begin, int64_t end) {
    const detail::SizeBitsRange bits =
        scan(reinterpret_cast<const char*>(data + begin), end - begin);
    const Magnitudes own = between(value_of(bits.least), value_of(bits.most), bits.has_zero);
    const std::lock_guard lock(mutex);
    all = {std::min(all.least, own.least), std::max(all.most, own.most),
           all.has_zero || own.has_zero};
  });
  return all;
}

}  // namespace
}  // namespace measuring

Magnitudes magnitudes_of(const c10::IValue& value) {
  if (value.isScalar()) {
    if (value.toScalar().isSymbolic()) return {};
    const double size = std::abs(value.toScalar().toDouble());
    return measuring::between(size, size, size == 0);
  }
  const at::Tensor& x = value.toTensor();
  if (!x.is_cpu() || at::isTensorSubclassLike(x) || x._is_zerotensor() ||
      at::tracer::impl::is_dispatch_enabled())
    return {};
  const at::Tensor floats = x.is_floating_point() ? x : x.to(at::kFloat);
  const at::Tensor dense = floats.is_non_overlapping_and_dense() ? floats : floats.contiguous();
  if (fusion::Recording* recording = fusion::Recording::current())
    recording->prepare({{&dense, false}}, "a derivative");
  return AT_DISPATCH_FLOATING_TYPES_AND2(
      at::kHalf, at::kBFloat16, dense.scalar_type(), "a derivative",
      [&] { return measuring::of_dense(dense.const_data_ptr<scalar_t>(), dense.numel()); });
}

}  // namespace lanewise::torch_adapter
