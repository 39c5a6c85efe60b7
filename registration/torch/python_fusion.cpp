#include "registration/torch/python_fusion.h"

#include <pybind11/stl.h>
#include <torch/csrc/Exceptions.h>
#include <torch/csrc/utils/pybind.h>

#include "registration/torch/fusion/interception.h"
#include "registration/torch/fusion/recording.h"

namespace lanewise::torch_adapter {
namespace fusion {
namespace {

PyObject* reflected_division = nullptr;  // Its code object.

bool is_in_reflected_division() {
  const py::gil_scoped_acquire locked;
  PyFrameObject* frame = PyEval_GetFrame();
  return frame != nullptr &&
         py::reinterpret_steal<py::object>(reinterpret_cast<PyObject*>(PyFrame_GetCode(frame)))
                 .ptr() == reflected_division;
}

// What the function did before it raised has to take effect too.
py::object call_deferring(py::handle function, py::handle args, py::handle kwargs, Log* log) {
  const auto call = [&] {
    PyObject* result = PyObject_Call(function.ptr(), args.ptr(), kwargs.ptr());
    return py::reinterpret_steal<py::object>(result);
  };
  Recording* outer = Recording::current();
  if (outer != nullptr && log == nullptr) return call();
  if (outer != nullptr) outer->flush("lanewise.explain");
  Recording recording(log);
  py::object result = call();
  const py::error_scope keeps_the_error;
  std::optional<py::gil_scoped_release> unlocked;
  if (!recording.is_brief()) unlocked.emplace();
  recording.flush("the function's end");
  return result;
}

// call_fusing(function, args, kwargs)
PyObject* call_fusing(PyObject* /*module*/, PyObject* const* arguments, Py_ssize_t count) {
  HANDLE_TH_ERRORS
  TORCH_CHECK_TYPE(count == 3 && PyTuple_Check(arguments[1]) && PyDict_Check(arguments[2]),
                   "call_fusing takes a function, a tuple and a dict");
  return call_deferring(arguments[0], arguments[1], arguments[2], nullptr).release().ptr();
  END_HANDLE_TH_ERRORS
}

py::tuple call_and_log(const py::object& function, const py::tuple& args, const py::dict& kwargs) {
  Log log;
  const py::object result = call_deferring(function, args, kwargs, &log);
  if (!result) throw py::error_already_set();
  py::list programs;
  for (const auto& [steps, text, ended_by] : log.programs)
    programs.append(py::make_tuple(steps, text, ended_by));
  return py::make_tuple(result, programs, log.deferred_ops, log.other_ops);
}

// The same elements as all of a storage, which does not own them. Only a write to such a tensor can
// be deferred. Inside a fused function, the two could not be told to be one.
at::Tensor as_whole_storage(const at::Tensor& x) {
  if (Recording::current() != nullptr || x.nbytes() == x.storage().nbytes() ||
      !x.is_non_overlapping_and_dense())
    return x;
  void* data = x.mutable_data_ptr();
  c10::Storage part({}, x.nbytes(), {data, data, c10::detail::deleteNothing, x.device()});
  auto alias = c10::make_intrusive<c10::TensorImpl>(std::move(part), x.key_set(), x.dtype());
  alias->set_sizes_and_strides(x.sizes(), x.strides());
  if (!x.is_inference()) x.unsafeGetTensorImpl()->bump_version();
  return at::Tensor(std::move(alias));
}

// A value of a stored graph is known by its position there, which is its `order`.
NodePtr input_node(uint64_t position, const std::vector<int64_t>& sizes, int dtype) {
  auto node = std::make_shared<Node>(c10::Storage(), position);
  node->layout = Geometry::dense(sizes);
  node->dtype = static_cast<DType>(dtype);
  return node;
}

NodePtr step_node(uint64_t position, const std::vector<int64_t>& sizes, int dtype,
                  const std::vector<NodePtr>& sources, bool reduces, int cost, int steps,
                  bool is_needed) {
  Node::Operands operands;
  for (const NodePtr& x : sources) operands.emplace_back(x, x->layout, x->dtype);
  auto node =
      std::make_shared<Node>(Definition{reduces ? Node::reduction : Node::step, "", "", cost,
                                        static_cast<DType>(dtype), at::kCPU, position, steps},
                             std::move(operands), Geometry::dense(sizes));
  if (is_needed) node->reason = "";
  return node;
}

// The steps, the outputs and the reason of each program. That is empty for one that is needed.
py::list partition_graph(std::vector<NodePtr> roots, size_t count, size_t inputs, size_t steps) {
  for (const NodePtr& root : roots) root->reason = "";
  const auto positions = [](c10::ArrayRef<Node*> nodes) {
    py::list all;
    for (const Node* node : nodes) all.append(node->order);
    return all;
  };
  py::list programs;
  partition(std::move(roots), count, {inputs, steps}, [&](const Group& group) {
    programs.append(
        py::make_tuple(positions(group.steps), positions(group.outputs), group.ended_by));
    for (Node* output : group.outputs) output->mark_stored();
  });
  return programs;
}

}  // namespace
}  // namespace fusion

void define_fusion(py::module_& module) {
  using namespace fusion;
  register_interception(is_in_reflected_division);
  module.def("set_reflected_division",
             [](py::object code) { reflected_division = code.release().ptr(); });
  static PyMethodDef methods[] = {
      {"call_fusing", reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(call_fusing)),
       METH_FASTCALL, nullptr},
      {}};
  if (PyModule_AddFunctions(module.ptr(), methods) != 0) throw py::error_already_set();
  module.def("call_and_log", torch::wrap_pybind_function(call_and_log));

  module.def("as_whole_storage", torch::wrap_pybind_function(as_whole_storage));

  py::class_<Node, NodePtr>(module, "Pending")
      .def_property_readonly("height", [](const Node& node) { return node.height; });
  module.def("input_node", input_node);
  module.def("step_node", step_node);
  module.def("partition", partition_graph);
}

}  // namespace lanewise::torch_adapter
