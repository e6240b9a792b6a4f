// shardboost._core, whose types are written out in _core.pyi.
#include <exception>

#include "api/labels.hpp"
#include "api/process.hpp"
#include "bindings.hpp"
#include "core/metric/metric_traits.hpp"
#include "core/params/convert.hpp"
#include "core/params/names.hpp"
#include "core/params/wording.hpp"
#include "shardboost/error.hpp"

namespace shardboost::python {

Settings settings_from(const NamedValues& values) {
  Settings settings;
  for (const auto& [name, value] : values) settings.push_back({name, value});
  return settings;
}

NamedValues values_of(const Params& params) {
  NamedValues values;
  for (Setting& setting : settings_of(params)) values.emplace_back(setting.name, std::move(setting.value));
  return values;
}

namespace {

void raise_input_error(const std::exception_ptr& thrown, void* type) {
  try {
    std::rethrow_exception(thrown);
  } catch (const InputError& error) {
    // A path, or a file's text, need not be UTF-8.
    const std::string message = error.what();
    const nb::object text = nb::steal(PyUnicode_DecodeUTF8(message.data(), std::ssize(message), "replace"));
    const nb::object raised = nb::handle(static_cast<PyObject*>(type))(text);
    raised.attr("code") = name_of(error.code()).data();
    raised.attr("option") = error.option();
    PyErr_SetObject(static_cast<PyObject*>(type), raised.ptr());
  }
}

void bind_errors(nb::module_& module) {
  PyObject* type = PyErr_NewExceptionWithDoc(
      "shardboost.InputError", "Bad data, parameters or files: something that the caller can mend.",
      PyExc_ValueError, nullptr);
  nb::handle(type).attr("code") = name_of(ErrorCode::bad_input).data();
  nb::handle(type).attr("option") = "";
  module.attr("InputError") = nb::handle(type);
  nb::register_exception_translator(raise_input_error, type);
}

void bind_params(nb::module_& module) {
  module.def("canonical_name", [](const std::string& name) {
    return std::string(canonical_name({name, {}}));
  });
  nb::class_<Config>(module, "Config")
      .def("__init__",
           [](Config* self, const NamedValues& values) {
             const Settings settings = settings_from(values);
             new (self) Config{normalized(params_from(settings)), switches_from(settings)};
           })
      .def_prop_ro("values", [](const Config& self) { return values_of(self.params); })
      .def_prop_ro("objective",
                   [](const Config& self) { return std::string(name_of(self.params.objective)); })
      .def_prop_ro("rounds", [](const Config& self) { return self.params.rounds; })
      .def_prop_ro("early_stopping", [](const Config& self) { return self.params.early_stopping; })
      .def_prop_ro("metrics",
                   [](const Config& self) {
                     std::vector<std::pair<std::string, bool>> metrics;
                     for (const Metric metric : metrics_of(self.params))
                       metrics.emplace_back(name_of(metric), higher_is_better(metric));
                     return metrics;
                   })
      .def_prop_ro("wants_classes",
                   [](const Config& self) { return api::wants_classes(self.params, self.switches); })
      .def_prop_ro("classes", [](const Config& self) { return self.switches.classes; })
      .def_prop_ro("quiet", [](const Config& self) { return self.switches.quiet; })
      .def_prop_ro("placement", [](const Config& self) {
        const DeviceChoice& device = self.switches.device;
        std::vector<int> key{static_cast<int>(device.kind), device.cpu_workers, self.switches.threads};
        key.insert(key.end(), device.ordinals.begin(), device.ordinals.end());
        return key;
      });
}

void bind_process(nb::module_& module) {
  module.def(
      "rank_and_size",
      [] {
        const World* world = api::launched_processes();
        return world != nullptr ? std::pair(world->rank(), world->size()) : std::pair(0, 1);
      },
      WithoutGil());
  module.def(
      "gather_text",
      [](const std::string& mine) {
        World* world = api::launched_processes();
        return world != nullptr ? gather_text(*world, mine) : std::vector{mine};
      },
      WithoutGil());
  module.def("leave_processes", &api::leave_processes, WithoutGil());
  module.def("release_devices", &api::release_idle_teams, WithoutGil());
  module.def(
      "has_gpu", [] { return api::has_gpu_for({}); }, WithoutGil());
}

}  // namespace
}  // namespace shardboost::python

NB_MODULE(_core, module) {
  namespace python = shardboost::python;
  nanobind::set_leak_warnings(false);  // other libraries keep estimators until the interpreter is gone
  shardboost::set_front_end(shardboost::FrontEnd::python);
  module.attr("__version__") = SHARDBOOST_VERSION;
  python::bind_errors(module);
  python::bind_params(module);
  python::bind_schema(module);
  python::bind_rows(module);
  python::bind_model(module);
  python::bind_process(module);
  python::bind_pool(module);
}
