// lanewise._C: a short way from Python to the dispatcher, and the settings. The ops themselves are
// in a library that needs no Python.
#include <ATen/PythonTorchFunctionTLS.h>
#include <pybind11/stl.h>
#include <torch/csrc/Dtype.h>
#include <torch/csrc/Exceptions.h>
#include <torch/csrc/autograd/python_variable.h>

#include <span>

#include "lanewise_text.h"
#include "registration/torch/buffer_cache.h"
#include "registration/torch/fused.h"
#include "registration/torch/fusion/graph.h"
#include "registration/torch/placement.h"
#include "registration/torch/policy.h"
#include "registration/torch/python_fusion.h"
#include "registration/torch/takeover.h"

namespace lanewise::torch_adapter {
namespace {

// These live as long as the process.
PyObject* ops_by_name = nullptr;  // To the Op times two, plus one for its in-place form.
PyObject* long_way = nullptr;
PyObject* warn_at_users_line = nullptr;
PyObject* is_library_call = nullptr;

// Takes only what cannot override an op or be traced.
bool push(PyObject* object, c10::Stack& stack) {
  if (THPVariable_CheckExact(object)) {
    stack.emplace_back(THPVariable_Unpack(object));
  } else if (PyFloat_CheckExact(object)) {
    stack.emplace_back(PyFloat_AS_DOUBLE(object));
  } else if (PyLong_CheckExact(object)) {
    int overflows = 0;
    stack.emplace_back(static_cast<int64_t>(PyLong_AsLongLongAndOverflow(object, &overflows)));
    return overflows == 0;
  } else if (PyBool_Check(object)) {
    stack.emplace_back(object == Py_True);
  } else if (object == Py_None) {
    stack.emplace_back();
  } else if (PyUnicode_CheckExact(object) && PyUnicode_IS_ASCII(object)) {
    stack.emplace_back(PyUnicode_AsUTF8(object));
  } else {
    return false;
  }
  return true;
}

bool suits(const c10::Argument& declared, c10::IValue& option) {
  switch (declared.type()->kind()) {
    case c10::TypeKind::FloatType:
      if (option.isInt()) option = static_cast<double>(option.toInt());
      return option.isDouble();
    case c10::TypeKind::BoolType:
      return option.isBool();
    case c10::TypeKind::NumberType:
      return option.isScalar();
    case c10::TypeKind::OptionalType:
      if (*declared.type() == *c10::OptionalType::get(c10::IntType::get()))
        return option.isNone() || option.isInt();
      [[fallthrough]];
    default:
      return option.isString();
  }
}

// The overload and its arguments, or null if the call has to go the long way.
const Overload* prepare(PyObject* const* arguments, Py_ssize_t count, c10::Stack& stack) {
  PyObject* entry = count >= 2 ? PyDict_GetItem(ops_by_name, arguments[0]) : nullptr;
  if (entry == nullptr || at::impl::torch_function_mode_enabled()) return nullptr;
  const auto code = PyLong_AsLong(entry);
  PyObject* out = arguments[1];
  stack.reserve(count - 1);
  for (Py_ssize_t i = 2; i < count; ++i) {
    if (i >= 2 + detail::kMaxOperands && THPDtype_Check(arguments[i])) {
      stack.emplace_back(reinterpret_cast<THPDtype*>(arguments[i])->scalar_type);
    } else if (!push(arguments[i], stack)) {
      return nullptr;
    }
  }
  const Form form = code % 2 == 1 ? Form::in_place : out == Py_None ? Form::functional : Form::out;
  const Overload* overload = find_overload(static_cast<Op>(code / 2), form, stack);
  if (overload == nullptr) return nullptr;
  for (size_t i = overload->operand_count(); i < stack.size(); ++i) {
    if (!suits(overload->handle->schema().arguments()[i], stack[i])) return nullptr;
  }
  if (form == Form::out && !(THPVariable_CheckExact(out) && push(out, stack))) return nullptr;
  return stack.size() == overload->argument_count() ? overload : nullptr;
}

// For a call of a few microseconds, handing the GIL over and back would be a tenth of its time.
bool is_brief(const c10::TensorImpl& x) {
  return x.is_cpu() && !x.has_symbolic_sizes_strides() && x.numel() <= 128;
}

bool is_brief(const c10::Stack& stack) {
  return std::ranges::all_of(stack, [](const c10::IValue& argument) {
    return !argument.isTensor() || is_brief(*argument.unsafeToTensorImpl());
  });
}

// call(name, out, *operands_and_options)
PyObject* call_from_python(PyObject* /*module*/, PyObject* const* arguments, Py_ssize_t count) {
  HANDLE_TH_ERRORS
  c10::Stack stack;
  const Overload* overload = prepare(arguments, count, stack);
  if (overload == nullptr) return PyObject_Vectorcall(long_way, arguments, count, nullptr);
  {
    std::optional<py::gil_scoped_release> unlocked;
    if (!is_brief(stack)) unlocked.emplace();
    overload->handle->callBoxed(stack);
  }
  return THPVariable_Wrap(std::move(stack.back()).toTensor());
  END_HANDLE_TH_ERRORS
}

// The warnings filter may turn it into an exception.
void warn_through_python(const std::string& message) {
  const py::gil_scoped_acquire locked;
  py::handle{warn_at_users_line}(message);
}

bool ask_python_about_caller() {
  const py::gil_scoped_acquire locked;
  return py::handle{is_library_call}().cast<bool>();
}

std::vector<at::Tensor> tensors_in(const py::sequence& inputs) {
  std::vector<at::Tensor> tensors;
  for (const py::handle x : inputs) {
    TORCH_CHECK_TYPE(THPVariable_Check(x.ptr()), "lanewise::fused: an input is no tensor");
    tensors.push_back(THPVariable_Unpack(x.ptr()));
  }
  return tensors;
}

// Bytes of another length give one that is no report.
Report report_in(std::string_view words) {
  Report report{};
  report.rank = -1;
  if (words.size() == sizeof(report)) std::memcpy(&report, words.data(), sizeof(report));
  return report;
}

// The op table, as lanewise._table takes it.
py::list op_table() {
#define LANEWISE_WORDS(name, functor, kind, arity, family, domain, flags, operands, options, \
                       overloads, version, summary)                                          \
  {#kind, summary},
  constexpr const char* kWords[][2] = {LANEWISE_FOR_EACH_OP(LANEWISE_WORDS)};
#undef LANEWISE_WORDS
  py::list rows;
  for (const detail::OpInfo& row : std::span(detail::kOpInfos, detail::kOpCount)) {
    const std::vector<std::string> operands(row.operands.names,
                                            row.operands.names + row.operands.count());
    py::list options;
    for (int i = 0; i < row.options.count; ++i) {
      const detail::OptionInfo& option = info_of(row.options[i]);
      options.append(
          py::make_tuple(option.name, option.type, option.default_value, option.is_keyword_only));
    }
    const auto& [kind, summary] = kWords[static_cast<int>(row.op)];
    rows.append(py::make_tuple(row.name, kind, operands, options, row.version,
                               fusion::cost_of(row.op), summary));
  }
  return rows;
}

}  // namespace

PYBIND11_MODULE(_C, module) {
  py::dict names;
  py::list descriptions;
  for (const auto& of_op : overloads()) {
    for (const Overload& overload : of_op) {
      names[PyUnicode_InternFromString(overload.name.c_str())] =
          2 * static_cast<int>(overload.op) + (overload.form == Form::in_place ? 1 : 0);
      descriptions.append(py::make_tuple(overload.name, overload.overload_name, overload.kinds,
                                         overload.option_count, overload.form == Form::out));
    }
  }
  ops_by_name = names.release().ptr();
  module.attr("OVERLOADS") = descriptions;
  module.attr("OPS") = op_table();

  static PyMethodDef methods[] = {
      {"call", reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(call_from_python)),
       METH_FASTCALL, nullptr},
      {}};
  if (PyModule_AddFunctions(module.ptr(), methods) != 0) throw py::error_already_set();
  long_way = py::none().release().ptr();
  module.def("set_long_way", [](py::function function) { long_way = function.release().ptr(); });

  module.def("cpu_paths", [] {
    const CpuPaths paths = cpu_paths();
    return py::make_tuple(paths.available, paths.chosen, py::bytes(paths.error));
  });

  module.def("exchange_policy", [](std::pair<uint8_t, bool> policy) {
    const Policy before =
        exchange_policy({static_cast<Policy::Level>(policy.first), policy.second});
    return std::pair<int, bool>(before.level, before.checks_libraries);
  });
  module.def("set_policy_hooks", [](py::function warn, py::function is_library) {
    warn_at_users_line = warn.release().ptr();
    is_library_call = is_library.release().ptr();
    set_policy_hooks({warn_through_python, ask_python_about_caller});
  });

  py::list dtypes;
  for (const detail::DTypeInfo& dtype : detail::kDTypes) dtypes.append(dtype.name);
  module.attr("DTYPES") = dtypes;
  module.def("is_report",
             [](std::string_view words) { return detail::is_sound(report_in(words)); });
  module.def("describe", [](std::string_view words) { return describe(report_in(words)); });
  module.def("pattern_of", [](std::string_view words) { return pattern_of(report_in(words)); });

  module.def("needs_of_fused", [](const py::sequence& inputs, std::string_view program) {
    return needs_of(tensors_in(inputs), program);
  });
  module.def("run_step_by_step", [](const py::sequence& inputs, std::string_view program) {
    HANDLE_TH_ERRORS
    py::list results;
    for (const at::Tensor& x : run_step_by_step(tensors_in(inputs), program))
      results.append(py::reinterpret_steal<py::object>(THPVariable_Wrap(x)));
    return results;
    END_HANDLE_TH_ERRORS_PYBIND
  });

  set_takeover(false);
  module.def("set_takeover", set_takeover);
  define_fusion(module);

  module.def("cache_info", [] {
    const CacheInfo info = cache_info();
    return py::make_tuple(info.limit, info.bytes, info.serves_all_ops, info.hits, info.misses);
  });
  module.def("configure_cache", configure_cache);
  module.def("empty_cache", empty_cache);

  module.def("clear_takeover_tallies", clear_takeover_tallies);
  module.def("takeover_tallies", [] {
    py::list rows;
    for (const Tally& tally : takeover_tallies())
      rows.append(py::make_tuple(tally.op, tally.taken, tally.left));
    return rows;
  });
}

}  // namespace lanewise::torch_adapter
