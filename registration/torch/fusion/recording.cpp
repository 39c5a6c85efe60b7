#include "registration/torch/fusion/recording.h"

#include <c10/core/AutogradState.h>
#include <c10/core/CPUAllocator.h>
#include <c10/core/DefaultDtype.h>
#include <c10/core/Event.h>
#include <c10/core/StreamGuard.h>

#include "registration/torch/buffer_cache.h"
#include "registration/torch/fusion/steps.h"
#include "registration/torch/policy.h"

namespace lanewise::torch_adapter::fusion {
namespace {

thread_local Recording* innermost = nullptr;

// Of the inputs that only pending values keep alive.
constexpr size_t kMostKeptInputs = 4;
constexpr size_t kMostKeptBytes = size_t{16} << 20;

c10::Stream current_stream(at::Device device) {
  return c10::impl::getDeviceGuardImpl(device.type())->getStream(device);
}

// The earliest source is the first. It leaves each node's answer in its `reads`.
bool depends_on(Node& node, c10::ArrayRef<const Node*> sources, uint64_t visit) {
  if (node.order < sources[0]->order) return false;
  if (std::exchange(node.visit, visit) != visit) {
    node.reads = std::ranges::count(sources, &node) > 0 ||
                 std::ranges::any_of(node.operands, [=](const Operand& x) {
                   return x.node && depends_on(*x.node, sources, visit);
                 });
  }
  return node.reads != 0;
}

}  // namespace

// Backward has to run on this thread, since no other can compute a deferred tensor.
Recording::Recording(Log* log)
    : log_(log),
      outer_(std::exchange(innermost, this)),
      outer_keys_(c10::impl::tls_local_dispatch_key_set()),
      had_threads_for_backward_(c10::AutogradState::get_tls_state().get_multithreading_enabled()) {
  c10::impl::tls_set_dispatch_key_included(kRecordingKey, true);
  c10::impl::tls_set_dispatch_key_excluded(kRecordingKey, false);
  c10::AutogradState::get_tls_state().set_multithreading_enabled(false);
}

Recording::~Recording() {
  innermost = outer_;
  c10::impl::tls_set_dispatch_key_included(kRecordingKey, outer_keys_.included_.has(kRecordingKey));
  c10::impl::tls_set_dispatch_key_excluded(kRecordingKey, outer_keys_.excluded_.has(kRecordingKey));
  c10::AutogradState::get_tls_state().set_multithreading_enabled(had_threads_for_backward_);
}

Recording* Recording::current() {
  return innermost == nullptr || c10::impl::tls_is_dispatch_key_excluded(kRecordingKey) ? nullptr
                                                                                        : innermost;
}

void Recording::begin_value(at::Device device) {
  const DType default_float =
      to_dtype({"fuse", "the default"}, c10::get_default_dtype_as_scalartype());
  if (default_float != default_float_) flush("a new default dtype");
  default_float_ = default_float;
  if (!device.is_cpu() && stream_ != current_stream(device)) {
    flush("another stream");
    stream_ = current_stream(device);
  }
  // This also bounds the recursion, the time of each walk and the temporaries of one flush.
  if (most_height_ >= detail::kMaxSteps) flush("a program's limits");
  if (buffers_.size() > most_buffers_ || unchecked_bytes_ > kMostKeptBytes / kMostKeptInputs)
    limit_kept_inputs();
}

void Recording::limit_kept_inputs() {
  forget_dead_buffers();
  size_t count = 0;
  size_t bytes = 0;
  for (const auto& [storage, buffer] : buffers_) {
    if (buffer.contents.expired() || buffer.storage.use_count() > 1) continue;
    ++count;
    bytes += storage->nbytes();
  }
  if (count > kMostKeptInputs && bytes > kMostKeptBytes) flush("the memory that it keeps alive");
  unchecked_bytes_ = 0;
  most_buffers_ = 2 * buffers_.size() + 64;
}

// To forget one value may leave another storage without an owner, which the next call finds.
void Recording::forget_dead_buffers() {
  for (auto entry = buffers_.begin(); entry != buffers_.end();) {
    Buffer& buffer = entry->second;
    if (buffer.value && buffer.storage.use_count() == (buffer.contents.expired() ? 0 : 1)) {
      if (const NodePtr contents = buffer.contents.lock()) {
        contents->is_overwritten = false;
        set_hidden(*entry->first, false);
      }
      buffer.value = nullptr;
    }
    entry = !buffer.value && buffer.contents.expired() ? buffers_.erase(entry) : std::next(entry);
  }
}

Recording::Buffer* Recording::find(const at::Tensor& x) {
  const auto found = buffers_.find(storage_of(x));
  return found != buffers_.end() ? &found->second : nullptr;
}

Recording::Buffer& Recording::buffer_of(const at::Tensor& x) {
  if (Buffer* known = find(x)) return *known;
  Buffer buffer{x.storage().getWeakStorageImpl(), {}, {}};
  return buffers_.emplace(storage_of(x), std::move(buffer)).first->second;
}

bool Recording::is_pending(const at::Tensor& x) const {
  const auto found = buffers_.find(storage_of(x));
  return found != buffers_.end() && found->second.value;
}

// This raises for a tensor that another thread has deferred.
bool Recording::is_shared(const at::Tensor& x) const {
  if (is_pending(x)) return false;
  const at::DataPtr& data = storage_of(x)->data_ptr();
  if (data.get() != data.get_context()) return true;
  // numpy() leaves that mark for good, but each array holds a reference to the storage.
  const auto found = buffers_.find(storage_of(x));
  const size_t own = found != buffers_.end() && !found->second.contents.expired() ? 2 : 1;
  return !storage_of(x)->resizable() && x.storage().use_count() > own;
}

Operand Recording::read(const at::Tensor& x) {
  const DType dtype = to_dtype({"fuse", "an operand"}, x.scalar_type());
  if (Buffer* buffer = find(x); buffer != nullptr && buffer->value) {
    const Node& value = *buffer->value;
    if (value.dtype == dtype) {
      Operand operand{buffer->value, Geometry::of(x), dtype};
      // What was only expanded is read where it is, so that its readers see which values repeat.
      const bool is_expansion = value.is_copy() && operand.geometry == value.layout &&
                                value.operands[0].geometry.distinct_count() < value.count();
      if (is_expansion) operand = value.operands[0];
      return operand;
    }
    settle(buffer, "a view as another dtype");
  }
  check_tensor({"fuse", "an operand"}, x);
  Buffer& buffer = buffer_of(x);
  NodePtr contents = buffer.contents.lock();
  if (!contents) {
    buffer.contents = contents = std::make_shared<Node>(x.storage(), node_count_++);
    unchecked_bytes_ += x.storage().nbytes();
  }
  return {std::move(contents), Geometry::of(x), dtype};
}

NodePtr Recording::new_node(Definition&& definition, Node::Operands&& operands, Geometry layout) {
  definition.order = node_count_++;
  for (const Operand& x : operands)
    recorded_bytes_ = std::max(recorded_bytes_, x.geometry.distinct_count() * size_of(x.dtype));
  return std::make_shared<Node>(std::move(definition), std::move(operands), std::move(layout));
}

at::Tensor Recording::give(NodePtr value) {
  at::Tensor x = tensor_on(new_storage(*value), value->layout, value->dtype);
  overwrite(x, std::move(value));
  return x;
}

void Recording::overwrite(const at::Tensor& x, NodePtr value) {
  Buffer& buffer = buffer_of(x);
  if (const NodePtr contents = buffer.contents.lock()) contents->is_overwritten = true;
  set_hidden(*(value->home = storage_of(x)), true);
  most_height_ = std::max(most_height_, value->height);
  buffer.value = std::move(value);
}

void Recording::write_now(const at::Tensor& x, NodePtr value) {
  value->storage = x.storage();
  value->place = std::make_unique<Geometry>(Geometry::of(x));
  forget_dead_buffers();
  compute({std::move(value)}, "a write to a part of a tensor, or to shared memory");
}

void Recording::release_memory(const at::Tensor& x) {
  c10::StorageImpl& storage = *storage_of(x);
  if (!is_pending(x) || storage.allocator() != c10::GetCPUAllocator()) return;
  storage.set_data_ptr_noswap({nullptr, x.device()});
  storage.set_allocator(result_allocator());
}

void Recording::prepare(c10::ArrayRef<Use> uses, const char* reason) {
  const auto needs_work = [this](const Use& use) {
    const Buffer* buffer = find(*use.tensor);
    return buffer != nullptr && (buffer->value || use.is_written);
  };
  if (std::ranges::none_of(uses, needs_work)) return;
  forget_dead_buffers();
  c10::SmallVector<Buffer*, 4> pending;
  c10::SmallVector<Buffer*, 4> written;
  for (const auto& [tensor, is_written] : uses) {
    Buffer* buffer = find(*tensor);
    if (buffer != nullptr && buffer->value) pending.push_back(buffer);
    if (buffer != nullptr && is_written) written.push_back(buffer);
  }
  settle(pending, reason);
  compute_readers(written, {}, reason);
}

void Recording::flush(const char* reason) {
  quotient = {};
  forget_dead_buffers();
  c10::SmallVector<Buffer*, 4> pending;
  for (auto& [storage, buffer] : buffers_) {
    if (buffer.value) pending.push_back(&buffer);
  }
  settle(pending, reason);
  buffers_.clear();
  recorded_bytes_ = most_height_ = 0;
}

// A value goes to a temporary while something still reads its storage. Then the next round copies
// it.
void Recording::settle(c10::ArrayRef<Buffer*> buffers, const char* reason) {
  while (std::ranges::any_of(buffers, [](const Buffer* x) { return x->value != nullptr; })) {
    std::vector<NodePtr> roots;
    for (Buffer* buffer : buffers) {
      NodePtr& value = buffer->value;
      if (buffer->storage.expired()) value = nullptr;  // Another thread may have let go of it.
      if (!value) continue;
      if (value->is_stored()) {
        const Node& old = *value;
        value =
            new_node(cast_to(old.dtype, old.device), {{value, old.layout, old.dtype}}, old.layout);
        value->home = old.home;
      }
      roots.push_back(value);
    }
    compute_readers(buffers, std::move(roots), reason);
  }
}

// Computes the roots, and the values that read what these buffers hold now.
void Recording::compute_readers(c10::ArrayRef<Buffer*> buffers, std::vector<NodePtr> roots,
                                const char* reason) {
  c10::SmallVector<const Node*, 4> contents;
  for (const Buffer* buffer : buffers) {
    if (!buffer->contents.expired()) contents.push_back(buffer->contents.lock().get());
  }
  std::ranges::sort(contents, {}, &Node::order);
  for (const NodePtr& root : roots) root->reason = reason;
  const uint64_t visit = new_visit();
  for (auto entry = buffers_.begin(); !contents.empty() && entry != buffers_.end(); ++entry) {
    const NodePtr& value = entry->second.value;
    if (value && value->reason == nullptr && depends_on(*value, contents, visit))
      roots.push_back(value);
  }
  compute(std::move(roots), "a write to one of its inputs");
}

void Recording::compute(std::vector<NodePtr> roots, const char* reason) {
  if (roots.empty()) return;
  for (const NodePtr& root : roots) {
    if (root->reason == nullptr) root->reason = reason;
  }
  // What overwrites an input comes last. Otherwise the deepest value's program may give others.
  std::ranges::sort(roots, {}, [this](const NodePtr& root) {
    const Buffer* home = home_of(*root);
    return std::tuple(home != nullptr && !home->contents.expired(), -root->height, ~root->order);
  });
  roots.erase(std::unique(roots.begin(), roots.end()), roots.end());

  const Pause pause;
  const PolicyPause checked_already;
  try {
    const c10::OptionalStreamGuard guard(stream_);
    const size_t count = roots.size();
    partition(std::move(roots), count, {}, [this](const Group& group) { run(group); });
  } catch (...) {
    buffers_.clear();  // What is pending stays hidden.
    throw;
  }
  if (stream_ && stream_ != current_stream(stream_->device())) {
    c10::Event done(stream_->device_type());
    done.record(*stream_);
    done.block(current_stream(stream_->device()));
  }
}

}  // namespace lanewise::torch_adapter::fusion
