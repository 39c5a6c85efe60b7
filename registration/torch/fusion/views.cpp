// A view of f(a, b) is f of the same view of a and of b, once they are expanded to its shape.
#include <map>
#include <numeric>

#include "registration/torch/fusion/graph.h"

namespace lanewise::torch_adapter::fusion {
namespace {

// In elements: what a copy of a step costs by itself, and what a call of its own would.
constexpr int64_t kCopyOfStep = 256;
constexpr int64_t kOwnCall = 4096;

// Steps that are computed this many times over are better stored, however cheap they are.
constexpr int64_t kMostRepeats = 3;

// The positions of the dimensions, by falling stride.
at::DimVector outermost_first(const Geometry& x) {
  at::DimVector order(x.sizes.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](int64_t d) { return std::pair(-x.strides[d], d); });
  return order;
}

// What a view of a dense layout reads of an operand. There is no such geometry if a dimension of
// the view runs across two that the operand cannot merge.
std::optional<Geometry> view_of(const Geometry& operand, const Geometry& layout,
                                const Geometry& view) {
  struct Dim {
    int64_t size, in_layout, in_operand, reach;
  };
  const Geometry read = operand.expanded(layout.sizes);
  c10::SmallVector<Dim, at::kDimVectorStaticSize> dims;
  for (const int64_t d : outermost_first(layout)) {
    Dim dim{layout.sizes[d], layout.strides[d], read.strides[d], 0};
    if (dim.size == 1) continue;
    if (!dims.empty() && dims.back().in_operand == dim.in_operand * dim.size)
      dim.size *= dims.pop_back_val().size;
    dims.push_back(dim);
  }
  // A distance in the layout, which is gone so many times, as one in the operand.
  const auto translate = [&](int64_t distance, int64_t times) {
    int64_t sum = 0;
    for (Dim& dim : dims) {
      sum += distance / dim.in_layout * dim.in_operand;
      dim.reach += distance / dim.in_layout * times;
      distance %= dim.in_layout;
    }
    return sum;
  };
  Geometry result{view.sizes, {}, read.offset + translate(view.offset, 1)};
  for (size_t d = 0; d < view.sizes.size(); ++d)
    result.strides.push_back(translate(view.strides[d], view.sizes[d] - 1));
  if (std::ranges::any_of(dims, [](const Dim& dim) { return dim.reach >= dim.size; })) return {};
  return result;
}

// The step on the elements that the view has, each of them once. Null if there is none.
NodePtr step_for(const Node& step, Geometry view) {
  for (size_t d = 0; d < view.sizes.size(); ++d) {
    if (view.strides[d] == 0) view.sizes[d] = 1;
  }
  Node::Operands operands;
  for (const Operand& x : step.operands) {
    // Promotion goes by whether an operand has dimensions, so that must not change.
    if (x.geometry.sizes.empty()) {
      operands.push_back(x);
    } else if (std::optional<Geometry> read = view_of(x.geometry, step.layout, view)) {
      operands.emplace_back(x.node, *std::move(read), x.dtype);
    } else {
      return nullptr;
    }
  }
  Geometry layout{view.sizes, view.strides};
  const at::DimVector order = outermost_first(view);
  int64_t stride = 1;
  for (auto d = order.rbegin(); d != order.rend(); stride *= view.sizes[*d++])
    layout.strides[*d] = stride;
  return std::make_shared<Node>(static_cast<const Definition&>(step), std::move(operands),
                                std::move(layout));
}

class ViewMover {
 public:
  // A node's turn comes when all of its readers are known.
  void run(c10::ArrayRef<NodePtr> roots) {
    for (const NodePtr& root : roots) waiting_[{root->order, root}];
    while (!waiting_.empty()) {
      const auto entry = waiting_.extract(std::prev(waiting_.end()));
      Node& node = *entry.key().second;
      const Readers& readers = entry.mapped();
      const bool is_read_whole = !std::ranges::all_of(readers, &Operand::is_view);
      if (!try_to_move(node, readers, is_read_whole) || is_read_whole) add_reads_of(node);
    }
  }

 private:
  using Readers = c10::SmallVector<Operand*, 4>;

  void add_reads_of(Node& node) {
    for (Operand& x : node.operands) {
      if (x.node && !x.node->is_stored()) waiting_[{x.node->order, x.node}].push_back(&x);
    }
  }

  bool try_to_move(Node& node, const Readers& readers, bool is_read_whole) {
    if (node.kind != Node::step || node.reason != nullptr || node.layout.sizes.empty())
      return false;
    c10::SmallVector<std::pair<Geometry, NodePtr>, 2> views;
    const auto find = [&](const Operand* x) {
      return std::ranges::find(views, x->geometry, &std::pair<Geometry, NodePtr>::first);
    };
    const int64_t most = node.count() * (node.is_cheap() ? kMostRepeats : 1) + kOwnCall;
    int64_t work = node.viewed_count + (is_read_whole ? node.count() : 0);
    for (const Operand* x : readers) {
      if (!x->is_view() || find(x) != views.end()) continue;
      work += x->geometry.distinct_count() + kCopyOfStep;
      if (work > most || x->geometry.sizes.empty() || views.size() == detail::kMaxInputs ||
          !views.emplace_back(x->geometry, step_for(node, x->geometry)).second)
        return false;
    }
    node.viewed_count = work;
    for (Operand* x : readers) {
      if (!x->is_view()) continue;
      const NodePtr& step = find(x)->second;
      *x = {step, step->layout.expanded(x->geometry.sizes), x->dtype};
    }
    for (const auto& [view, step] : views) add_reads_of(*step);
    return true;
  }

  std::map<std::pair<uint64_t, NodePtr>, Readers> waiting_;
};

}  // namespace

void move_views_to_inputs(c10::ArrayRef<NodePtr> roots) {
  if (std::ranges::any_of(roots, &Node::has_views)) ViewMover().run(roots);
}

}  // namespace lanewise::torch_adapter::fusion
