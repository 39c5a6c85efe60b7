// Finds memory for the outputs of a group, and runs its program.
#include <ATen/record_function.h>
#include <c10/core/DeviceGuard.h>
#include <c10/util/ScopeExit.h>

#include "registration/torch/buffer_cache.h"
#include "registration/torch/fused_call.h"
#include "registration/torch/fusion/recording.h"
#include "registration/torch/fusion/text.h"

namespace lanewise::torch_adapter::fusion {
namespace {

// torch can set this flag of a storage, but torch 2.11 cannot clear it. An explicit
// instantiation may name a private member.
bool c10::StorageImpl::* raising_flag();

template <bool c10::StorageImpl::* kFlag>
struct Expose {
  friend bool c10::StorageImpl::* raising_flag() { return kFlag; }
};
template struct Expose<&c10::StorageImpl::throw_on_immutable_data_ptr_>;

void allocate(c10::StorageImpl& storage) {
  if (storage._mutable_data_ptr_no_checks()) return;
  c10::OptionalDeviceGuard guard;
  if (!storage.device().is_cpu()) guard.reset_device(storage.device());
  storage.set_data_ptr_noswap(storage.allocator()->allocate(storage.nbytes()));
}

}  // namespace

void set_hidden(c10::StorageImpl& storage, bool is_hidden) {
  if (!is_hidden) {
    storage.*raising_flag() = false;
  } else if (!(storage.*raising_flag())) {
    storage.release_data_and_set_meta_custom_data_ptr_error_msg_(
        "lanewise.fuse has not computed this tensor yet, and its memory was asked for without an "
        "op, or by another thread. Do that outside the fused function.");
  }
}

c10::Storage new_storage(const Node& node) {
  return {c10::Storage::use_byte_size_t(), static_cast<size_t>(node.bytes()),
          at::DataPtr(nullptr, node.device),
          node.device.is_cpu() ? result_allocator() : c10::GetAllocator(node.device.type()), true};
}

at::Tensor tensor_on(c10::Storage storage, const Geometry& geometry, DType dtype) {
  const c10::DispatchKeySet keys(storage.device().is_cpu() ? c10::DispatchKey::CPU
                                                           : c10::DispatchKey::CUDA);
  at::Tensor x = at::detail::make_tensor<c10::TensorImpl>(
      std::move(storage), keys, c10::scalarTypeToTypeMeta(to_scalar_type(dtype)));
  x.unsafeGetTensorImpl()->set_sizes_and_strides(geometry.sizes, geometry.strides, geometry.offset);
  return x;
}

Recording::Buffer* Recording::home_of(const Node& node) {
  const auto found = buffers_.find(node.home);
  const bool is_its = found != buffers_.end() && found->second.value.get() == &node;
  return is_its ? &found->second : nullptr;
}

// The node has let go of its operands. It may overwrite its home if nothing reads that any more,
// or only this program does, at the elements that it writes.
at::Tensor Recording::place(Node& node, const Group& group, at::TensorList inputs) {
  const Geometry geometry = (node.place ? *node.place : node.layout);
  Node& owner = node.whole != nullptr ? *node.whole : node;
  if (!owner.storage) {
    const Buffer* home = home_of(owner);
    const auto is_in_the_way = [&](const at::Tensor& x) {
      return storage_of(x) == owner.home &&
             (x.itemsize() != static_cast<size_t>(size_of(node.dtype)) ||
              Geometry::of(x) != geometry.expanded(group.shape));
    };
    if (home != nullptr && home->contents.expired() && std::ranges::none_of(inputs, is_in_the_way))
      owner.storage = home->storage.lock();
    if (!owner.storage) owner.storage = new_storage(owner);
    allocate(*owner.storage.unsafeGetStorageImpl());
  }
  return tensor_on(owner.storage, geometry, node.dtype);
}

void Recording::run(const Group& group) {
  // A value that has reached its home is what that holds from now on.
  const auto finish = [this](Node& node) {
    Buffer* home = home_of(node);
    if (home == nullptr || node.storage.unsafeGetStorageImpl() != node.home) return;
    set_hidden(*node.home, false);
    home->contents = std::exchange(home->value, nullptr);
  };
  const Node::Kind kind = group.outputs[0]->kind;
  if (kind == Node::cat) {
    group.outputs[0]->mark_stored();
    return finish(*group.outputs[0]);
  }

  RECORD_FUNCTION("lanewise::fused", c10::ArrayRef<const c10::IValue>());
  const std::string text = text_of(group, default_float_);
  if (log_ != nullptr) {
    Log::Program& program = log_->programs.emplace_back(Log::Program{{}, text, group.ended_by});
    for (const Node* step : group.steps) program.steps.emplace_back(step->name);
  }
  c10::SmallVector<c10::StorageImpl*, detail::kFusedSlots> hidden;
  c10::SmallVector<at::Tensor, detail::kMaxInputs> inputs;
  c10::SmallVector<at::Tensor, detail::kMaxOutputs> outputs;
  for (const Operand* x : group.inputs) {
    const Geometry& own = x->geometry;
    inputs.push_back(
        tensor_on(x->node->storage, own.sizes.empty() ? own : own.expanded(group.shape), x->dtype));
    if (x->node->is_overwritten) hidden.push_back(x->node->storage.unsafeGetStorageImpl());
  }
  for (Node* node : group.outputs) node->mark_stored();
  for (Node* node : group.outputs) {
    const at::Tensor& out = outputs.emplace_back(place(*node, group, inputs));
    if (kind == Node::step && out.sizes() != at::IntArrayRef(group.shape)) {
      const Geometry all = Geometry::of(out).expanded(group.shape);
      out.unsafeGetTensorImpl()->set_sizes_and_strides(all.sizes, all.strides);
    }
    c10::StorageImpl* storage = storage_of(out);
    if (storage->*raising_flag()) hidden.push_back(storage);
  }
  {
    for (c10::StorageImpl* storage : hidden) storage->*raising_flag() = false;
    const auto hide_again = c10::make_scope_exit([&] {
      for (c10::StorageImpl* storage : hidden) storage->*raising_flag() = true;
    });
    ProgramRun(inputs, text, static_cast<int>(outputs.size()), outputs).into(outputs);
  }
  for (Node* node : group.outputs) finish(*node);
}

}  // namespace lanewise::torch_adapter::fusion
