// shardboost._core, whose types are written out in _core.pyi.
#include <algorithm>
#include <memory>
#include <span>
#include <unordered_map>

#include "api/labels.hpp"
#include "api/prediction.hpp"
#include "api/process.hpp"
#include "bindings.hpp"
#include "core/levels.hpp"
#include "core/metric_traits.hpp"
#include "core/params/convert.hpp"
#include "core/params/names.hpp"
#include "core/predict.hpp"
#include "io/class_map.hpp"
#include "io/export.hpp"
#include "shardboost/error.hpp"
#include "shardboost/explain.hpp"
#include "shardboost/model_file.hpp"

namespace shardboost::python {

MatrixView view_of(const Array& array) {
  const bool is_float = array.dtype() == nb::dtype<float>();
  const bool is_matrix = array.ndim() == 2;
  if ((!is_float && array.dtype() != nb::dtype<double>()) || (!is_matrix && array.ndim() != 1) ||
      array.stride(0) < 0 || array.stride(array.ndim() - 1) < 0) {
    throw nb::type_error(
        "an array must have floats or doubles, one or two dimensions and no negative stride");
  }
  const bool is_on_gpu = array.device_type() == nb::device::cuda::value ||
                         array.device_type() == nb::device::cuda_managed::value;
  return {.data = array.data(),
          .type = is_float ? ValueType::float32 : ValueType::float64,
          .rows = array.shape(0),
          .columns = is_matrix ? array.shape(1) : 1,
          .row_stride = static_cast<std::size_t>(array.stride(0)),
          .column_stride = is_matrix ? static_cast<std::size_t>(array.stride(1)) : 1,
          .gpu = is_on_gpu ? array.device_id() : -1};
}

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

using WithoutGil = nb::call_guard<nb::gil_scoped_release>;
using OptionalArray = std::optional<Array>;

template <class T>
using Vector = nb::ndarray<const T, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

MatrixView view_if_any(const OptionalArray& array) { return array ? view_of(*array) : MatrixView(); }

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

void bind_schema(nb::module_& module) {
  nb::enum_<FeatureType::Kind>(module, "Kind")
      .value("number", FeatureType::Kind::number)
      .value("category", FeatureType::Kind::category)
      .value("time", FeatureType::Kind::time);
  nb::class_<FeatureType>(module, "FeatureType")
      .def(nb::init<FeatureType::Kind, std::vector<std::string>>())
      .def_ro("kind", &FeatureType::kind)
      .def_ro("levels", &FeatureType::levels);
  nb::class_<Schema>(module, "Schema")
      .def(nb::init<>())
      .def_rw("features", &Schema::features)
      .def_rw("named_features", &Schema::named_features)
      .def_rw("label", &Schema::label)
      .def_rw("classes", &Schema::classes)
      .def_rw("types", &Schema::types)
      .def_rw("absent_is_missing", &Schema::absent_is_missing)
      .def_ro("offset", &Schema::offset);

  module.def("canonical_level",
             [](const std::string& text) { return canonical_level(std::string_view(text)); });
  module.def("canonical_number", [](double value) { return canonical_level(value); });
  module.def("order_levels", [](const std::vector<std::pair<std::string, std::int64_t>>& counted,
                                const std::vector<std::string>& known) {
    LevelCounts counts;
    for (const auto& [level, count] : counted) counts[level] += count;
    return std::pair(order_levels(counts, known), looks_like_identifier(counts));
  });
  module.def("find_levels", [](const FeatureType& type, const std::vector<std::string>& levels) {
    const LevelCodes codes(type.levels);
    std::vector<std::optional<std::uint16_t>> found;
    found.reserve(levels.size());
    for (const std::string& level : levels) found.push_back(codes.find(level));
    return found;
  });
  module.def("order_classes", [](const std::vector<std::string>& names) { return ClassMap(names).names(); });
  module.def("find_classes",
             [](const std::vector<std::string>& classes, const std::vector<std::string>& names) {
               const ClassMap map(classes);
               std::vector<std::optional<std::size_t>> found;
               found.reserve(names.size());
               for (const std::string& name : names) found.push_back(map.find(name));
               return found;
             });
  module.def("count_class_indexes",
             [](const Array& labels) { return api::count_class_indexes(view_of(labels)); });
}

void bind_rows(nb::module_& module) {
  nb::class_<HeldFeatures>(module, "Features")
      .def("__init__",
           [](HeldFeatures* self, const Array& dense) {
             new (self) HeldFeatures{api::Features(view_of(dense)), {dense}};
           })
      .def_static("sparse",
                  [](std::size_t columns, const Vector<std::int64_t>& starts,
                     const Vector<std::int32_t>& indexes, const Vector<double>& values, double absent) {
                    return HeldFeatures{
                        {starts.size() - 1, columns, {starts.data(), indexes.data(), values.data(), absent}},
                        {Array(starts), Array(indexes), Array(values)}};
                  });
  nb::class_<HeldRows>(module, "Rows")
      .def("__init__",
           [](HeldRows* self, const std::optional<HeldFeatures>& features, const Array& labels,
              const OptionalArray& weights, const OptionalArray& offsets, const OptionalArray& queries) {
             HeldRows rows{{features ? features->views : api::Features(), view_of(labels),
                            view_if_any(weights), view_if_any(offsets), view_if_any(queries)},
                           features ? features->arrays : std::vector<Array>()};
             for (const OptionalArray& array : {OptionalArray(labels), weights, offsets, queries}) {
               if (array) rows.arrays.push_back(*array);
             }
             new (self) HeldRows(std::move(rows));
           });
  module.def("score", [](const HeldRows& rows, const Schema& schema, const Config& config, bool local_rows,
                         const Vector<double>& margins) {
    const nb::gil_scoped_release unlocked;
    return api::score_rows(rows.views, schema, config.params, {margins.data(), margins.size()}, local_rows);
  });
  module.def("values_from",
             [](const Config& config, const nb::ndarray<const double, nb::ndim<2>, nb::c_contig>& margins) {
               const Model shape{config.params, {}, std::vector<double>(margins.shape(1)), {}};
               return to_numpy(values_from(shape, {margins.data(), margins.data() + margins.size()}),
                               {margins.shape(0), margins.shape(1)});
             });
}

NumPyArray predict(const Model& model, const HeldFeatures& features, api::Output output,
                   const OptionalArray& offsets, const Config& config) {
  std::vector<double> values;
  {
    const nb::gil_scoped_release unlocked;
    values = api::predict(model, features.views, output, view_if_any(offsets), config.switches);
  }
  return to_numpy(std::move(values), {features.views.rows(), api::columns_of(model, output)});
}

void predict_on_gpu(const Model& model, const Array& features, api::Output output,
                    const nb::ndarray<double, nb::c_contig>& results, bool has_offsets) {
  const MatrixView view = view_of(features);
  if (results.size() != view.rows * model.outputs()) throw nb::value_error("the results have another shape");
  const nb::gil_scoped_release unlocked;
  api::predict_on_gpu(model, view, output, results.data(), has_offsets);
}

void bind_model(nb::module_& module) {
  nb::enum_<api::Output>(module, "Output")
      .value("values", api::Output::values)
      .value("margins", api::Output::margins)
      .value("classes", api::Output::classes)
      .value("leaves", api::Output::leaves)
      .value("shap", api::Output::shap);
  nb::class_<Model>(module, "Model")
      .def_static(
          "from_json", [](const std::string& json) { return model_from_json(json, "the model"); },
          WithoutGil())
      .def_static("load", [](const nb::bytes& path) { return load_model(path.c_str()); })
      .def("to_json", &model_to_json, WithoutGil())
      .def("save", [](const Model& self, const nb::bytes& path) { save_model(self, path.c_str()); })
      .def("export",
           [](const Model& self, const nb::bytes& path, bool for_xgboost) {
             Export exported =
                 export_model(self, for_xgboost ? ExportFormat::xgboost : ExportFormat::lightgbm);
             save_export(exported, path.c_str());
             return std::move(exported.warnings);
           })
      .def_ro("schema", &Model::schema)
      .def_prop_ro("params", [](const Model& self) { return values_of(self.params); })
      .def_prop_ro("rounds", &Model::rounds)
      .def_prop_ro("outputs", &Model::outputs)
      .def("slice", &api::rounds_of)
      .def("without_base",
           [](Model model) {
             std::ranges::fill(model.base_margins, 0);
             return model;
           })
      .def("with_objective",
           [](Model model, const Config& config) {
             model.params.objective = config.params.objective;
             return model;
           })
      .def("importance",
           [](const Model& self) {
             std::vector<double> values;
             for (const FeatureImportance& each : feature_importance(self))
               values.insert(values.end(), {each.gain, static_cast<double>(each.splits), each.cover});
             return to_numpy(std::move(values), {self.schema.features.size(), 3});
           })
      .def("predict", &predict)
      .def("predict_on_gpu", &predict_on_gpu);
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
  module.attr("__version__") = SHARDBOOST_VERSION;
  const nanobind::exception<shardboost::InputError> input_error(module, "InputError", PyExc_ValueError);
  python::bind_params(module);
  python::bind_schema(module);
  python::bind_rows(module);
  python::bind_model(module);
  python::bind_process(module);
  python::bind_pool(module);
}
