// The values that are waiting to be computed. A node owns its operands until it is stored, so a
// value is freed after its last use, and its reference count says whether anything else needs it.
#pragma once

#include <ATen/core/Tensor.h>

#include <memory>
#include <string>

#include "registration/torch/overloads.h"

namespace lanewise::torch_adapter::fusion {

// Where the elements of a tensor are in its storage.
struct Geometry {
  static Geometry of(const at::Tensor& x) {
    return {at::DimVector(x.sizes()), at::DimVector(x.strides()), x.storage_offset()};
  }

  // No strides stand for row-major ones.
  LANEWISE_SHARED static Geometry dense(at::IntArrayRef sizes, at::IntArrayRef strides = {});

  // An expanded dimension counts as 1.
  int64_t distinct_count() const;

  // Every dimension of size 1 gets the stride 0. The shape may lack leading ones.
  Geometry expanded(at::IntArrayRef shape) const;

  bool operator==(const Geometry&) const = default;

  at::DimVector sizes, strides;
  int64_t offset = 0;
};

struct Node;
using NodePtr = std::shared_ptr<Node>;

struct Operand {
  Operand(const Scalar& value) : number(value), dtype(value.dtype()) {}
  LANEWISE_SHARED Operand(NodePtr source, Geometry where, DType type);

  // Whether it reads a pending value in another way than by broadcasting it.
  bool is_view() const;

  bool is_same(const Operand& other) const {
    return node == other.node && dtype == other.dtype && geometry == other.geometry;
  }

  NodePtr node;       // Null for a number.
  Geometry geometry;  // Within the node's layout, or its storage once it has one.
  Scalar number = false;
  DType dtype;

 private:
  bool broadcasts_ = true;
};

inline constexpr char kCast[] = "cast";

// What a node is, apart from its operands.
struct Definition {
  enum Kind : uint8_t {
    stored,
    step,
    reduction,
    cat,  // Each operand is a step that is stored in a slice of it.
  };

  Kind kind = stored;
  const char* name = "";
  std::string options;  // As a program has them, each after a space.
  int cost = 1;         // Of one element, in additions.
  DType dtype{};
  at::Device device = at::kCPU;
  uint64_t order = 0;  // Greater than that of its operands.
  int steps = 1;       // In a program. Between several, one result may wait.
};

struct Node : Definition, std::enable_shared_from_this<Node> {
  using Operands = c10::SmallVector<Operand, detail::kMaxOperands>;

  // What a storage holds.
  LANEWISE_SHARED Node(c10::Storage memory, uint64_t position);
  LANEWISE_SHARED Node(Definition definition, Operands&& read, Geometry&& own);

  bool is_stored() const { return kind == stored; }
  bool is_copy() const { return kind == step && name == kCast && dtype == operands[0].dtype; }
  int64_t count() const { return c10::multiply_integers(layout.sizes); }
  int64_t bytes() const { return count() * size_of(dtype); }

  // Whether computing it once more costs less than to store it and read it back.
  bool is_cheap() const;

  // For one element, with the pending steps behind it.
  bool costs_at_most(int64_t most) const;

  // It lets go of its operands.
  void mark_stored() {
    kind = stored;
    operands.clear();
    height = 0;
  }

  Operands operands;
  Geometry layout;  // It is dense, and has the strides that eager mode would give.
  int height = 0;
  uint64_t inputs = 0;  // A Bloom filter of the stored values that it depends on.
  bool has_views = false;
  int64_t viewed_count = 0;  // Elements that views have computed for themselves.

  // It has to be stored, for this reason.
  const char* reason = nullptr;

  c10::Storage storage;
  bool is_overwritten = false;  // A pending value is bound for its storage.

  // Where it is to be stored: in the storage of a tensor, in a slice of a cat, or in a part of
  // `storage`. The last two have a geometry of their own.
  c10::StorageImpl* home = nullptr;
  Node* whole = nullptr;
  std::unique_ptr<Geometry> place;

  // The partitioner's.
  int slot = -1, index = 0, reads = 0;
  uint64_t visit = 0;
};

// A number that no walk over this thread's nodes has had.
uint64_t new_visit();

LANEWISE_SHARED int cost_of(Op op);

// Makes each view of a pending step a step on views of its operands, where that saves time.
void move_views_to_inputs(c10::ArrayRef<NodePtr> roots);

}  // namespace lanewise::torch_adapter::fusion
