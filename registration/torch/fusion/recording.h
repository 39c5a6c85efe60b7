// The state of one call of a fused function: which storages are waiting for their values.
//
// Note [Deferred tensors]
// A deferred result is an ordinary tensor with its final sizes and strides. Its storage has no
// memory yet, and raises if it is asked for its data. So views, autograd and Python need to know
// nothing of it, and code that goes behind the dispatcher's back gets an error. A storage that an
// op in place is yet to overwrite raises in the same way. The recording holds such storages weakly:
// a value that nothing refers to any more is never stored.
#pragma once

#include <c10/core/Stream.h>

#include <unordered_map>

#include "registration/torch/fusion/partitioner.h"

namespace lanewise::torch_adapter::fusion {

// torch registers nothing on it, and it is above autograd and the transforms.
inline constexpr auto kRecordingKey = c10::DispatchKey::TESTING_ONLY_GenericMode;

// What a call did.
struct Log {
  struct Program {
    std::vector<std::string> steps;
    std::string text, ended_by;
  };

  std::vector<Program> programs;
  int deferred_ops = 0, other_ops = 0;
};

class Recording {
 public:
  // It is this thread's while it lives.
  LANEWISE_SHARED explicit Recording(Log* log);
  LANEWISE_SHARED ~Recording();
  Recording(const Recording&) = delete;

  // Null during a Pause.
  LANEWISE_SHARED static Recording* current();

  // Before the operands of a value on this device are read.
  void begin_value(at::Device device);

  // The tensor's value as it is now.
  Operand read(const at::Tensor& x);

  bool is_pending(const at::Tensor& x) const;

  // Whether code outside torch may use its memory, as that of a NumPy array.
  bool is_shared(const at::Tensor& x) const;

  NodePtr new_node(Definition&& definition, Node::Operands&& operands, Geometry layout);

  // A new tensor that will have the value.
  at::Tensor give(NodePtr value);

  // The value has the tensor's layout, and the tensor is all of its storage.
  void overwrite(const at::Tensor& x, NodePtr value);

  // Computes the value into a tensor that is ready to be written.
  void write_now(const at::Tensor& x, NodePtr value);

  // Of a tensor that was only just made, and that is pending.
  void release_memory(const at::Tensor& x);

  // Brings the memory of these tensors up to date. What still reads those that will be written is
  // computed too.
  struct Use {
    const at::Tensor* tensor;
    bool is_written;
  };
  void prepare(c10::ArrayRef<Use> uses, const char* reason);

  // Computes all that is pending.
  LANEWISE_SHARED void flush(const char* reason);

  bool is_idle() const { return buffers_.empty(); }

  // Whether handing the GIL over would be a noticeable part of a flush.
  bool is_brief() const { return recorded_bytes_ <= 1024; }

  void count_op(bool is_deferred) {
    if (log_ != nullptr) ++(is_deferred ? log_->deferred_ops : log_->other_ops);
  }

  // The operand and the result of the reciprocal in torch's `number / tensor`.
  std::pair<at::Tensor, at::Tensor> quotient;

 private:
  struct Buffer {
    c10::weak_intrusive_ptr<c10::StorageImpl> storage;
    NodePtr value;                 // Null unless it is pending.
    std::weak_ptr<Node> contents;  // What its memory holds now, while something reads that.
  };

  Buffer* find(const at::Tensor& x);
  Buffer& buffer_of(const at::Tensor& x);
  void forget_dead_buffers();
  void limit_kept_inputs();
  void settle(c10::ArrayRef<Buffer*> buffers, const char* reason);
  void compute_readers(c10::ArrayRef<Buffer*> buffers, std::vector<NodePtr> roots,
                       const char* reason);
  void compute(std::vector<NodePtr> roots, const char* reason);

  // In execution.cpp.
  void run(const Group& group);
  Buffer* home_of(const Node& node);
  at::Tensor place(Node& node, const Group& group, at::TensorList inputs);

  std::unordered_map<c10::StorageImpl*, Buffer> buffers_;
  uint64_t node_count_ = 0;
  int64_t recorded_bytes_ = 0;
  int most_height_ = 0;
  size_t unchecked_bytes_ = 0;
  size_t most_buffers_ = 64;
  DType default_float_ = DType::float32;
  std::optional<c10::Stream> stream_;  // Of the values on a GPU.
  Log* log_;
  Recording* outer_;
  c10::impl::LocalDispatchKeySet outer_keys_;
  bool had_threads_for_backward_;
};

// While it lives, ops run as they do outside a fused function.
struct Pause {
  c10::impl::ExcludeDispatchKeyGuard guard{kRecordingKey};
};

// Tensor::is_alias_of would ask for the data.
inline c10::StorageImpl* storage_of(const at::Tensor& x) {
  return x.unsafeGetTensorImpl()->unsafe_storage().unsafeGetStorageImpl();
}

// Whether the storage raises if it is asked for its data.
void set_hidden(c10::StorageImpl& storage, bool is_hidden);

// With no memory yet.
c10::Storage new_storage(const Node& node);

at::Tensor tensor_on(c10::Storage storage, const Geometry& geometry, DType dtype);

}  // namespace lanewise::torch_adapter::fusion
