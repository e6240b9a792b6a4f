#include <algorithm>
#include <cmath>

#include "bindings.hpp"
#include "core/model/missing_values.hpp"
#include "core/objective/objective.hpp"
#include "core/util/interruption.hpp"
#include "io/model/export.hpp"
#include "io/model/import.hpp"
#include "io/output_file.hpp"
#include "run/pool/prediction.hpp"
#include "shardboost/error.hpp"
#include "shardboost/explain.hpp"
#include "shardboost/model_file.hpp"

namespace shardboost::python {
namespace {

NumPyArray predict(const Model& model, const HeldFeatures& features, Output output,
                   const OptionalArray& offsets, const Config& config, const Predictor* on_host) {
  std::vector<double> values;
  {
    const Unlocked unlocked;
    const Interruption interruption([] { Locked().handle_signals(); });
    values = predict(model, features.views, output, view_if_any(offsets), config.switches, on_host);
  }
  return to_numpy(std::move(values), {features.views.rows(), columns_of(model, output)});
}

void predict_on_gpu(const Model& model, const Array& features, Output output,
                    const nb::ndarray<double, nb::c_contig>& results, bool has_offsets) {
  const MatrixView view = view_of(features);
  if (results.size() != view.rows * model.outputs()) throw nb::value_error("the results have another shape");
  const Unlocked unlocked;
  const Interruption interruption([] { Locked().handle_signals(); });
  predict_on_gpu(model, view, output, results.data(), has_offsets);
}

// For each tree, each node's number among the leaves.
std::vector<std::vector<int>> leaf_numbers(const Model& model) {
  std::vector<std::vector<int>> numbers;
  for (const Tree& tree : model.trees) {
    std::vector<int>& of_tree = numbers.emplace_back();
    int leaves = 0;
    for (const TreeNode& node : tree) of_tree.push_back(node.is_leaf() ? leaves++ : -1);
  }
  return numbers;
}

std::vector<double> leaves_of(const Model& model, std::size_t tree) {
  std::vector<double> values;
  for (const TreeNode& node : model.trees.at(tree)) {
    if (node.is_leaf()) values.push_back(node.value);
  }
  return values;
}

// `leaves` has a list for each tree from the `first` on.
Model with_leaves(Model model, std::size_t first, const std::vector<std::vector<double>>& leaves) {
  for (const std::vector<double>& values : leaves) {
    std::size_t leaf = 0;
    for (TreeNode& node : model.trees.at(first++).nodes) {
      if (node.is_leaf()) node.value = values.at(leaf++);
    }
    if (!std::ranges::all_of(values, [](double value) { return std::isfinite(value); }))
      throw InputError("a leaf's value must be finite");
  }
  return model;
}

// It has these rounds, in this order, and says so in its parameters.
Model with_rounds(Model model, const std::vector<std::size_t>& rounds) {
  const std::vector<Tree> trees = std::exchange(model.trees, {});
  for (const std::size_t round : rounds) {
    for (std::size_t tree = 0; tree < model.trees_per_round(); ++tree)
      model.trees.push_back(trees.at(round * model.trees_per_round() + tree));
  }
  model.params.rounds = std::max(static_cast<int>(rounds.size()), 1);
  return model;
}

// [gradient or hessian][row][output], of unweighted rows.
NumPyArray derivatives_at(const Config& config, const Array& labels,
                          const nb::ndarray<const double, nb::ndim<2>, nb::c_contig>& margins) {
  const Objective objective = config.params.objective;
  const MatrixView label = view_of(labels);
  const auto outputs = static_cast<std::uint32_t>(margins.shape(1));
  if (!is_pointwise(objective) || is_survival(objective) || spec_of(objective).shape_at != nullptr)
    throw InputError("leaves cannot be fitted again under the objective " + std::string(name_of(objective)));
  if (label.rows != margins.shape(0) || (label.columns != 1 && label.columns != outputs))
    throw nb::value_error("the labels have another shape");
  std::vector<double> values(2 * margins.size());
  for (std::size_t row = 0; row < label.rows; ++row) {
    const Margins own{margins.data() + row * outputs, 1, outputs};
    const double normalizer = is_softmax(objective) ? log_sum_exp(own) : 0;
    for (std::uint32_t output = 0; output < outputs; ++output) {
      const auto [gradient, hessian] = derivatives(loss_of(config.params, output), own[output] - normalizer,
                                                   label.at(row, output % label.columns), output, outputs);
      values[row * outputs + output] = gradient;
      values[margins.size() + row * outputs + output] = hessian;
    }
  }
  return to_numpy(std::move(values), {2, label.rows, outputs});
}

}  // namespace

void bind_model(nb::module_& module) {
  nb::enum_<Output>(module, "Output")
      .value("values", Output::values)
      .value("margins", Output::margins)
      .value("classes", Output::classes)
      .value("leaves", Output::leaves)
      .value("shap", Output::shap)
      .value("shap_interactions", Output::shap_interactions);
  nb::class_<Predictor>(module, "Predictor")
      .def(nb::init<const Model&>(), nb::keep_alive<1, 2>(), WithoutGil());
  module.attr("UNSEEN_LEVEL") = kUnseenLevel;
  module.def("missing_offset_warning", &missing_offset_warning);
  module.def("derivatives", &derivatives_at);
  module.def("write_file", [](const nb::bytes& path, const nb::bytes& content) {
    write_file(path.c_str(), {content.c_str(), content.size()});
  });
  nb::class_<MissingValueWatch>(module, "MissingValueWatch")
      .def(nb::init<const Model&>())
      .def_prop_ro("features", &MissingValueWatch::features)
      .def("count",
           [](const MissingValueWatch& self, const Array& rows) {
             std::vector<std::int64_t> counts(self.features().size());
             self.count(view_of(rows), counts);
             if (std::ranges::count(counts, 0) == std::ssize(counts)) counts.clear();
             return counts;
           })
      .def("warnings",
           [](const MissingValueWatch& self, const Schema& schema, const std::vector<std::int64_t>& counts,
              std::int64_t rows) { return self.warnings(schema, counts, rows); });
  nb::class_<Model>(module, "Model")
      .def_static(
          "from_json", [](const std::string& json) { return model_from_json(json, "the model"); },
          WithoutGil())
      .def_static("from_bytes",
                  [](const nb::bytes& bytes) {
                    ImportedModel imported = model_from_any({bytes.c_str(), bytes.size()}, "the model");
                    return std::pair(std::move(imported.model), std::move(imported.notes));
                  })
      .def_static("load", [](const nb::bytes& path) { return load_model(path.c_str()); })
      .def_static("constant",
                  [](const Config& config, const Schema& schema, const std::vector<double>& margins) {
                    return Model{config.params, schema, margins, {}};
                  })
      .def("to_json", &model_to_json, WithoutGil())
      .def("save", [](const Model& self, const nb::bytes& path) { save_model(self, path.c_str()); })
      .def("export",
           [](const Model& self, const nb::bytes& path, bool for_xgboost) {
             Export exported =
                 export_model(self, for_xgboost ? ExportFormat::xgboost : ExportFormat::lightgbm);
             save_export(exported, path.c_str());
             return std::move(exported.warnings);
           })
      .def("exported",
           [](const Model& self, bool for_xgboost) {
             Export exported =
                 export_model(self, for_xgboost ? ExportFormat::xgboost : ExportFormat::lightgbm);
             return std::pair(std::move(exported.model), std::move(exported.warnings));
           })
      .def_ro("schema", &Model::schema)
      .def_prop_ro("params", [](const Model& self) { return values_of(self.params); })
      .def_prop_ro("rounds", &Model::rounds)
      .def_prop_ro("outputs", &Model::outputs)
      .def_prop_ro("trees_per_round", &Model::trees_per_round)
      .def("slice", &rounds_of)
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
      .def("with_schema",
           [](Model model, const Schema& schema) {
             model.schema = schema;
             return model;
           })
      .def_ro("base_margins", &Model::base_margins)
      .def("leaves", &leaves_of)
      .def("with_leaves", &with_leaves)
      .def("with_rounds", &with_rounds)
      .def("leaf_numbers", &leaf_numbers)
      .def("importance",
           [](const Model& self) {
             std::vector<double> values;
             for (const FeatureImportance& each : feature_importance(self))
               values.insert(values.end(), {each.gain, static_cast<double>(each.splits), each.cover});
             return to_numpy(std::move(values), {self.schema.features.size(), 3});
           })
      .def("predict", &predict, nb::arg(), nb::arg(), nb::arg().none(), nb::arg(), nb::arg().none())
      .def("predict_on_gpu", &predict_on_gpu);
}

}  // namespace shardboost::python
