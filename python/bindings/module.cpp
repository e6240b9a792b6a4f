// shardboost._core, whose types are written out in _core.pyi.
#include <exception>

#include "bindings.hpp"
#include "core/metric/metric_traits.hpp"
#include "core/params/convert.hpp"
#include "core/params/names.hpp"
#include "core/params/wording.hpp"
#include "dist/nccl_communicator.hpp"
#include "run/pool/labels.hpp"
#include "run/pool/process.hpp"
#include "run/runner.hpp"
#include "shardboost/error.hpp"

namespace shardboost::python {

Settings settings_from(const NamedValues& values) {
  Settings settings;
  for (const auto& [name, value] : values) settings.push_back({name, value});
  return settings;
}

nb::str text_of(std::string_view bytes) {
  return nb::steal<nb::str>(PyUnicode_DecodeUTF8(bytes.data(), std::ssize(bytes), "replace"));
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
    const nb::object raised = nb::handle(static_cast<PyObject*>(type))(text_of(error.what()));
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
  module.def("canonical_name", [](const std::string& name) { return canonical_library_name({name, {}}); });
  module.def("is_option", [](const std::string& name) {
    const OptionSpec* spec = find_option(name);
    return spec != nullptr && spec->is_for_libraries();
  });
  module.def("round_limit_warning", [](const Config& config, int best_round) {
    return round_limit_warning(config.params, best_round);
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
                   [](const Config& self) { return wants_classes(self.params, self.switches); })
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
  module.def("look_for_nccl_in", [](const std::vector<nb::bytes>& folders) {
    std::vector<std::filesystem::path> paths;
    paths.reserve(folders.size());
    for (const nb::bytes& folder : folders) paths.emplace_back(folder.c_str());
    look_for_nccl_in(paths);
  });
  module.def(
      "rank_and_size",
      [] {
        const World* world = launched_processes();
        return world != nullptr ? std::pair(world->rank(), world->size()) : std::pair(0, 1);
      },
      WithoutGil());
  module.def(
      "gather_text",
      [](const std::string& mine) {
        World* world = launched_processes();
        return world != nullptr ? gather_text(*world, mine) : std::vector{mine};
      },
      WithoutGil());
  module.def("limit_threads", [](const Config& config) { limit_threads(config.switches.threads); });
  module.def("leave_processes", &leave_processes, WithoutGil());
  module.def("release_devices", &release_idle_workers, WithoutGil());
  module.def(
      "has_gpu", [] { return has_gpu_for({}); }, WithoutGil());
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
  python::bind_data(module);
  python::bind_model(module);
  python::bind_process(module);
  python::bind_pool(module);
}
