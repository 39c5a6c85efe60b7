#include "registration/torch/placement.h"

#include <ATen/Parallel.h>
#include <torch/csrc/stable/c/shim.h>

#include "kernels/compare_plan.h"
#include "kernels/cpu/select.h"
#include "kernels/program.h"
#include "ops/quantization.h"

namespace lanewise::torch_adapter {
namespace {

// at::parallel_for would be serial here, since this file is not built with OpenMP.
void run_on_torch_pool(void* /*pool*/, int64_t count, int64_t grain, Task task, void* argument) {
  TORCH_CHECK(torch_parallel_for(0, count, grain, task, argument) == AOTI_TORCH_SUCCESS,
              "lanewise: torch's thread pool failed");
}

// Room for the tiles of each thread of the pool, whose stacks may be small. Only the pages that a
// call stages into are ever touched.
const Memory* scratch_of_this_thread() {
  thread_local struct {
    std::unique_ptr<char[]> block;
    Memory memory;
  } scratch;
  auto& [block, memory] = scratch;
  const size_t bytes = kScratchBytesPerThread * at::get_num_threads();
  if (memory.bytes != bytes) {
    block = std::make_unique_for_overwrite<char[]>(bytes);
    memory = {block.get(), bytes};
  }
  return &memory;
}

// torch's allocator orders its memory by the current stream, which is the call's.
[[maybe_unused]] constexpr detail::ScratchPool kTorchScratch{
    [](size_t bytes, CUstream_st* /*stream*/, void*& scratch) {
      scratch = c10::GetAllocator(at::kCUDA)->raw_allocate(bytes);
      return Status();
    },
    [](void* scratch, CUstream_st* /*stream*/) {
      c10::GetAllocator(at::kCUDA)->raw_deallocate(scratch);
    }};

auto tensors_of(const Request& request) {
  std::array<Placement::Named, detail::kMaxOperands + 1> tensors{
      {{}, {}, {}, {"out", request.out}}};
  for (int i = 0; i < request.count(); ++i)
    tensors[i] = {request.argument(i).name, request.tensor(i)};
  return tensors;
}

}  // namespace

const Context kTorchPool{run_on_torch_pool};

CpuPaths cpu_paths() {
  Status status;
  const detail::KernelTable* chosen = detail::chosen_table(status);
  CpuPaths paths{{}, chosen != nullptr ? chosen->name : "", status.message()};
  while (const auto* next = detail::available_table(static_cast<int>(paths.available.size()))) {
    paths.available.emplace_back(next->name);
  }
  return paths;
}

Placement::Placement(const Request& request)
    : Placement(request.name(), tensors_of(request), detail::kMaxOperands) {}

Placement::Placement(const char* op, c10::ArrayRef<Named> tensors, size_t input_count) {
  const char* leader = nullptr;
  for (const auto& [name, tensor] : tensors) {
    if (leader != nullptr || tensor == nullptr || tensor->is_cpu()) continue;
    leader = name;
    where_ = tensor->device();
  }
  if (leader == nullptr) {
    Status status;
    const detail::KernelTable* chosen = detail::chosen_table(status);
    raise_if_error(op, status);
    device_ = &devices_.emplace<detail::CpuDevice>(*chosen, kTorchPool, scratch_of_this_thread());
    return;
  }

  for (size_t i = 0; i < tensors.size(); ++i) {
    const auto& [name, tensor] = tensors[i];
    if (tensor == nullptr) continue;
    const bool is_scalar = i < input_count && tensor->is_cpu() && tensor->dim() == 0;
    TORCH_CHECK(is_scalar || tensor->device() == where_, "lanewise::", op,
                ": Expected all tensors to be on the same device, but ", leader, " is on ", where_,
                " and ", name, " ", tensor->sizes(), " is on ", tensor->device());
    if (is_scalar) on_host_ |= 1U << i;
  }
#ifdef LANEWISE_WITH_CUDA
  guard_.reset_device(where_);
  const c10::Stream stream = c10::impl::getDeviceGuardImpl(at::kCUDA)->getStream(where_);
  device_ = &devices_.emplace<detail::CudaDevice>(static_cast<CUstream_st*>(stream.native_handle()),
                                                  kTorchScratch);
#else
  TORCH_CHECK_NOT_IMPLEMENTED(
      false, "lanewise::", op, ": ", leader, " is on ", where_,
      ", but Lanewise was built without CUDA; `python -m lanewise` says why");
#endif
}

Status Placement::compare(detail::ComparePlan& plan, lanewise_report* report) const {
#ifdef LANEWISE_WITH_CUDA
  plan.config.on_host[detail::kLeft] = is_on_host(0);
  plan.config.on_host[detail::kRight] = is_on_host(1);
  if (where_.is_cuda()) return std::get<detail::CudaDevice>(devices_).compare(plan, report);
#endif
  std::get<detail::CpuDevice>(devices_).compare(plan, *report);
  return {};
}

#ifdef LANEWISE_WITH_CUDA
static Status check_scales_on_host(const detail::ParsedProgram& program, const View* views) {
  Status status;
  for (int index = 0; index < program.count && status.ok(); ++index) {
    const detail::OpInfo& row = detail::info_of(program.steps[index].op);
    const detail::Source& scale = program.steps[index].source(detail::kRight);
    if (row.family == detail::Family::quantization && scale.kind == detail::Source::input &&
        detail::holds(program.on_host, scale.index) &&
        !detail::check_scales(views[1 + scale.index], status))
      detail::name_step(index, row.name, status);
  }
  return status;
}
#endif

Status Placement::run(detail::ParsedProgram program, const detail::FusedViews& views,
                      detail::Sink sink, detail::FusedSpace& space) const {
  program.on_host = on_host_;
#ifdef LANEWISE_WITH_CUDA
  if (where_.is_cuda()) {
    LANEWISE_RETURN_IF_ERROR(check_scales_on_host(program, views));
    return std::get<detail::CudaDevice>(devices_).run(program, views, sink, space);
  }
#endif
  return std::get<detail::CpuDevice>(devices_).run(program, views, sink, space);
}

}  // namespace lanewise::torch_adapter
