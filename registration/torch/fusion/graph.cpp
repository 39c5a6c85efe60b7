#include "registration/torch/fusion/graph.h"

#include <c10/util/strides.h>

namespace lanewise::torch_adapter::fusion {
namespace {

bool reads_as_broadcast(const Geometry& read, const Geometry& layout) {
  if (read.offset != 0 || read.sizes.empty() != layout.sizes.empty()) return false;
  const size_t rank = std::max(read.sizes.size(), layout.sizes.size());
  const auto dim = [](const Geometry& x, size_t back) {
    const size_t d = x.sizes.size() - back;
    return back > x.sizes.size() || x.sizes[d] == 1 || x.strides[d] == 0
               ? std::pair<int64_t, int64_t>(1, 0)
               : std::pair(x.sizes[d], x.strides[d]);
  };
  for (size_t back = 1; back <= rank; ++back) {
    if (dim(read, back) != dim(layout, back)) return false;
  }
  return true;
}

struct Budget {
  bool pays_for(const Node& node) {
    cost -= std::max(node.cost, 1);
    return cost >= 0 && std::ranges::all_of(node.operands, [this](const Operand& x) {
             if (!x.node) return true;
             if (x.node->kind == Node::step && x.node->reason == nullptr && !x.is_view())
               return pays_for(*x.node);
             bytes -= x.geometry.distinct_count() * size_of(x.dtype);
             return bytes >= 0 && !x.node->is_overwritten;
           });
  }

  int64_t cost, bytes;
};

}  // namespace

Geometry Geometry::dense(at::IntArrayRef sizes, at::IntArrayRef strides) {
  return {at::DimVector(sizes),
          strides.empty() ? c10::contiguous_strides(sizes) : at::DimVector(strides)};
}

int64_t Geometry::distinct_count() const {
  int64_t count = 1;
  for (size_t d = 0; d < sizes.size(); ++d) count *= strides[d] != 0 ? sizes[d] : 1;
  return count;
}

Geometry Geometry::expanded(at::IntArrayRef shape) const {
  Geometry all{at::DimVector(shape), at::DimVector(shape.size(), 0), offset};
  for (size_t back = 1; back <= std::min(shape.size(), sizes.size()); ++back) {
    if (sizes[sizes.size() - back] > 1)
      all.strides[shape.size() - back] = strides[sizes.size() - back];
  }
  return all;
}

Operand::Operand(NodePtr source, Geometry where, DType type)
    : node(std::move(source)),
      geometry(std::move(where)),
      dtype(type),
      broadcasts_(node->is_stored() || reads_as_broadcast(geometry, node->layout)) {}

bool Operand::is_view() const { return !broadcasts_ && !node->is_stored(); }

Node::Node(c10::Storage memory, uint64_t position)
    : inputs(uint64_t{1} << position % 64), storage(std::move(memory)) {
  order = position;
}

Node::Node(Definition definition, Operands&& read, Geometry&& own)
    : Definition(std::move(definition)), operands(std::move(read)), layout(std::move(own)) {
  for (const Operand& x : operands) {
    if (!x.node) continue;
    height = std::max(height, x.node->height + 1);
    if (!x.geometry.sizes.empty()) inputs |= x.node->inputs;
    has_views |= x.is_view() || (!x.node->is_stored() && x.node->has_views);
  }
}

bool Node::is_cheap() const { return Budget{4, 2 * bytes()}.pays_for(*this); }

bool Node::costs_at_most(int64_t most) const {
  Budget budget{most, INT64_MAX};
  return budget.pays_for(*this) || budget.cost >= 0;
}

uint64_t new_visit() {
  thread_local uint64_t count = 0;
  return ++count;
}

int cost_of(Op op) {
  const detail::OpInfo& row = detail::info_of(op);
  if (row.is_costly || row.has(detail::kDivides) || op == Op::isclose) return 16;
  if (op == Op::dequantize) return 0;  // Its operand is smaller than its result.
  const bool divides = op == Op::div || op == Op::addcdiv || op == Op::reciprocal;
  return divides || op == Op::sqrt || op == Op::rsqrt || op == Op::quantize ? 4 : 1;
}

}  // namespace lanewise::torch_adapter::fusion
