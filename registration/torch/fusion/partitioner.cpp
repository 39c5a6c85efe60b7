#include "registration/torch/fusion/partitioner.h"

namespace lanewise::torch_adapter::fusion {
namespace {

using Roots = c10::SmallVector<Node*, detail::kMaxOutputs>;

// The time of a call, in additions.
constexpr int64_t kCall = 32768;

at::DimVector broadcast_of(const Node::Operands& operands) {
  at::DimVector shape;
  for (const Operand& x : operands) {
    const at::DimVector& own = x.geometry.sizes;
    if (own.size() > shape.size()) shape.insert(shape.begin(), own.size() - shape.size(), 1);
    std::transform(own.rbegin(), own.rend(), shape.rbegin(), shape.rbegin(), std::ranges::max);
  }
  return shape;
}

// Whether that many more elements of a step cost less than a call of its own.
bool is_worth_repeating(const Node& node, int64_t repeats) {
  if (node.cost == 0 || repeats < kCall / 256) return true;
  // The core computes a row or a column only once for each tile.
  const at::DimVector& sizes = node.layout.sizes;
  const bool is_line = sizes.empty() || sizes.back() == 1 || sizes.back() == node.count();
  return is_line ? repeats / 8 * node.height <= kCall : node.costs_at_most(kCall / repeats);
}

// A group, and what has to be stored before it can run.
class Draft : public Group {
 public:
  struct Barrier {
    Node* node;
    const char* reason;
  };

  // Several roots are steps of one shape.
  explicit Draft(c10::ArrayRef<Node*> roots) : visit_(new_visit()) {
    const Node& first = *roots[0];
    ended_by = first.kind == Node::reduction ? "a reduction" : first.reason;
    shape = first.layout.sizes;
    if (first.kind == Node::reduction) shape = broadcast_of(first.operands);
    count_ = c10::multiply_integers(shape);
    for (Node* root : roots) add(*root);
    if (barriers.empty()) choose_outputs(roots);
  }

  bool fits(Limits limits) const {
    if (!barriers.empty() || step_count_ > limits.steps ||
        inputs.size() + outputs.size() > limits.inputs + 1)
      return false;
    if (step_count_ <= detail::kMaxHeld) return true;
    c10::SmallVector<size_t, detail::kMaxSteps> last_use(steps.size());
    for (size_t i = 0; i < steps.size(); ++i) {
      const size_t end = steps[i]->steps > 1 ? i + 1 : i;
      last_use[i] = end + 1;
      for (const Operand& x : steps[i]->operands) {
        if (x.node && !x.node->is_stored())
          last_use[x.node->index] = std::max(last_use[x.node->index], end);
      }
    }
    for (const Node* output : outputs) last_use[output->index] = steps.size();
    std::array<size_t, detail::kMaxHeld> held_until{};
    for (size_t i = 0; i < steps.size(); ++i) {
      if (last_use[i] <= i + 1) continue;
      size_t& holder = *std::ranges::min_element(held_until);
      if (std::exchange(holder, last_use[i]) > i) return false;
    }
    return true;
  }

  // Two groups share something if this is less for both together than for each alone.
  size_t work() const {
    return steps.size() + std::ranges::count_if(inputs, [this](const Operand* x) {
             return x->geometry.distinct_count() == count_;
           });
  }

  c10::SmallVector<Barrier, 4> barriers;

 private:
  void add(Node& node) {
    if (std::exchange(node.visit, visit_) == visit_) return;
    node.reads = 0;
    // With the deepest operand first, the fewest results wait.
    c10::SmallVector<const Operand*, detail::kMaxOperands> operands;
    for (const Operand& x : node.operands) {
      if (!x.node) continue;
      const auto is_lower = [&](const Operand* y) { return y->node->height < x.node->height; };
      operands.insert(std::ranges::find_if(operands, is_lower), &x);
    }
    for (const Operand* x : operands) {
      if (x->node->is_stored()) {
        add_input(*x);
      } else if (const char* reason = reason_to_store(*x, node)) {
        barriers.push_back({x->node.get(), reason});
      } else {
        add(*x->node);
      }
    }
    node.index = static_cast<int>(steps.size());
    steps.push_back(&node);
    step_count_ += node.steps;
  }

  void add_input(const Operand& x) {
    if (inputs.size() <= detail::kMaxInputs &&
        std::ranges::none_of(inputs, [&](const Operand* known) { return known->is_same(x); }))
      inputs.push_back(&x);
  }

  const char* reason_to_store(const Operand& x, const Node& reader) const {
    const Node& node = *x.node;
    if (reader.kind == Node::cat || node.kind == Node::cat) return "a cat";
    if (node.kind == Node::reduction) return "a reduction";
    if (x.is_view()) return "a view";
    if (node.device != reader.device) return "another device";
    const int64_t repeats = count_ - node.count();
    const bool is_better_alone =
        repeats > 0 && (node.reason != nullptr || !is_worth_repeating(node, repeats));
    return is_better_alone ? "a broadcast" : nullptr;
  }

  // Counts the reads of each step by those that will be done with their operands.
  void choose_outputs(c10::ArrayRef<Node*> roots) {
    for (auto step = steps.rbegin(); step != steps.rend(); ++step) {
      Node& node = **step;
      const bool is_root = std::ranges::find(roots, &node) != roots.end();
      if (is_root || node.weak_from_this().use_count() > node.reads) {
        if (!is_root && node.reason == nullptr && (node.count() < count_ || node.is_cheap()))
          continue;
        if (is_root || roots[0]->kind == Node::step) {
          outputs.insert(outputs.begin(), &node);
        } else {
          barriers.push_back({&node, "a reduction, beside another use"});
        }
      }
      for (const Operand& x : node.operands) {
        if (x.node) ++x.node->reads;
      }
    }
  }

  uint64_t visit_;
  int64_t count_;
  size_t step_count_ = 0;
};

class Partitioner {
 public:
  Partitioner(std::vector<NodePtr> roots, Limits limits, c10::function_ref<void(const Group&)> run)
      : wanted_(std::move(roots)), limits_(limits), run_(run) {
    for (size_t slot = 0; slot < wanted_.size(); ++slot)
      wanted_[slot]->slot = static_cast<int>(slot);
  }

  ~Partitioner() {
    for (const NodePtr& node : wanted_) {
      if (node) node->slot = -1;
    }
  }

  Partitioner(const Partitioner&) = delete;

  void compute(size_t slot) {
    while (Node* root = wanted_[slot].get()) {
      Draft draft(root);
      if (!draft.barriers.empty()) {
        // The program of a later one may give the earlier ones too.
        std::ranges::sort(draft.barriers, std::greater(), [](auto& x) { return x.node->order; });
        c10::SmallVector<size_t, 4> slots;
        for (const auto& [node, reason] : draft.barriers) slots.push_back(want(*node, reason));
        for (const size_t barrier : slots) compute(barrier);
      } else if (root->kind == Node::cat) {
        run(draft);
      } else if (!draft.fits(limits_)) {
        const Roots ends = cut(root, draft);
        for (Node* end : ends) want(*end, "a program's limits");
        run(Draft(ends));
      } else {
        run(with_siblings(root, std::move(draft)));
      }
    }
  }

 private:
  size_t want(Node& node, const char* reason) {
    if (node.reason == nullptr) node.reason = reason;
    if (node.slot < 0) {
      node.slot = static_cast<int>(wanted_.size());
      wanted_.push_back(node.shared_from_this());
    }
    return node.slot;
  }

  static bool may_join(const Node& root, const NodePtr& other, uint64_t inputs) {
    return other && (other->inputs & inputs) != 0 && root.kind == Node::step &&
           other->kind == Node::step && other->layout.sizes == root.layout.sizes &&
           other->device == root.device;
  }

  // The earliest steps behind this root and its like, in the order in which they were recorded.
  std::vector<Node*> earliest_steps(const Node& root) const {
    Roots roots;
    for (const NodePtr& other : wanted_) {
      if (may_join(root, other, root.inputs)) roots.push_back(other.get());
    }
    if (roots.size() < 2) return {};
    const Draft all(roots);
    std::vector<Node*> steps(all.steps.begin(), all.steps.end());
    std::ranges::sort(steps, {}, [](const Node* x) { return std::pair(x->order, x->index); });
    steps.resize(std::min(steps.size(), limits_.steps));
    return steps;
  }

  // What is to be stored first, when not all steps fit one program. Of the longer parts that do, it
  // ends the one with the most steps for the bytes that it writes.
  Roots cut(Node* root, const Draft& all) const {
    Roots best{all.steps[0]};
    size_t best_steps = 0;
    size_t best_bytes = 1;
    const auto consider = [&](c10::ArrayRef<Node*> ends) {
      const Draft part(ends);
      size_t bytes = 0;
      for (const Node* output : part.outputs) bytes += size_of(output->dtype);
      if (part.steps.size() * best_bytes <= best_steps * bytes || !part.fits(limits_)) return;
      best.assign(ends.begin(), ends.end());
      best_steps = part.steps.size();
      best_bytes = bytes;
    };
    for (size_t count = std::min(all.steps.size() - 1, limits_.steps); 2 * count > best_steps;
         --count)
      consider(all.steps[count - 1]);

    // The values of a loop advance together, or else each round's would have to be stored.
    Roots ends;
    for (Node* step : earliest_steps(*root)) {
      for (const Operand& x : step->operands)
        ends.erase(std::remove(ends.begin(), ends.end(), x.node.get()), ends.end());
      if (step->layout.sizes == root->layout.sizes && step->device == root->device)
        ends.push_back(step);
      if (!ends.empty() && ends.size() <= detail::kMaxOutputs) consider(ends);
    }
    return best;
  }

  Draft with_siblings(Node* root, Draft draft) const {
    Roots roots{root};
    uint64_t inputs = root->inputs;
    bool is_current = true;  // Whether the nodes have their indices from `draft`.
    for (const NodePtr& other : wanted_) {
      if (draft.outputs.size() == detail::kMaxOutputs) break;
      if (!may_join(*root, other, inputs) || std::ranges::count(draft.outputs, other.get()) > 0)
        continue;
      const size_t apart = draft.work() + Draft(other.get()).work();
      roots.push_back(other.get());
      Draft both(roots);
      is_current = both.work() < apart && both.fits(limits_);
      if (is_current) {
        draft = std::move(both);
        inputs |= other->inputs;
      } else {
        roots.pop_back();
      }
    }
    return is_current ? std::move(draft) : Draft(roots);
  }

  void run(const Group& group) {
    c10::SmallVector<NodePtr, detail::kMaxOutputs> outputs;
    for (Node* output : group.outputs) outputs.push_back(output->shared_from_this());
    run_(group);
    for (const NodePtr& output : outputs) {
      if (output->slot >= 0) wanted_[std::exchange(output->slot, -1)] = nullptr;
    }
  }

  std::vector<NodePtr> wanted_;  // Null once it is stored.
  Limits limits_;
  c10::function_ref<void(const Group&)> run_;
};

}  // namespace

void partition(std::vector<NodePtr> roots, size_t count, Limits limits,
               c10::function_ref<void(const Group&)> run) {
  move_views_to_inputs(roots);
  Partitioner partitioner(std::move(roots), limits, run);
  for (size_t slot = 0; slot < count; ++slot) partitioner.compute(slot);
}

}  // namespace lanewise::torch_adapter::fusion
