// The native part of the Python package. python/anydnn/_core.pyi declares it.
#include <nanobind/nanobind.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "operation.hpp"

namespace nb = nanobind;
using binding::Operation;
using binding::Request;

namespace {

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const anydnn::error& failure) {
    PyObject* kind = failure.status == anydnn_invalid_arguments ? PyExc_ValueError
                     : failure.status == anydnn_unimplemented   ? PyExc_NotImplementedError
                     : failure.status == anydnn_out_of_memory   ? PyExc_MemoryError
                                                                : PyExc_RuntimeError;
    PyErr_SetString(kind, failure.what());
  }
}

}  // namespace

NB_MODULE(_core, module) {       // NOLINT(performance-unnecessary-value-param): the macro copies it.
  nb::set_leak_warnings(false);  // The package keeps its operations until the process ends.
  nb::register_exception_translator(translate);
  nb::class_<binding::Launch>(module, "Launch").def("run", &binding::Launch::run);
  nb::class_<Operation>(module, "Operation")
      .def("__init__",
           [](Operation* self, std::string kind, decltype(Request::options) options,
              decltype(Request::post_ops) post_ops) {
             new (self) Operation({std::move(kind), std::move(options), std::move(post_ops)});
           })
      .def("run", &Operation::run)
      .def("bind", &Operation::bind)
      .def("pack", &Operation::pack)
      .def("candidates", [](const Operation& self, const nb::dict& inputs, const nb::dict& outputs) {
        std::vector<std::tuple<std::string, double, size_t, std::string>> all;
        for (const anydnn::candidate& c : self.candidates(inputs, outputs))
          all.emplace_back(c.name, c.score_us, c.scratchpad_bytes, c.reason);
        return all;
      });
}
