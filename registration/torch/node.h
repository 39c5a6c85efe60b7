// Makes a node of autograd's graph. The pointer that holds one differs between versions of torch.
#pragma once

#include <torch/csrc/autograd/functions/utils.h>

namespace lanewise::torch_adapter {

template <class Node, class Pointer = decltype(torch::autograd::Edge::function), class... Arguments>
auto make_node(const Arguments&... arguments) {
  if constexpr (std::is_same_v<Pointer, std::shared_ptr<torch::autograd::Node>>) {
    // Its deleter takes a long chain apart without recursion.
    const auto destroy = [](typename Pointer::element_type* node) { deleteNode(node); };
    return std::shared_ptr<Node>(new Node(arguments...), destroy);
  } else {
    return c10::make_intrusive<Node>(arguments...);
  }
}

}  // namespace lanewise::torch_adapter
