#include "core/boosting/job.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/boosting/row_margins.hpp"
#include "core/boosting/snapshot.hpp"
#include "core/tree/constraints.hpp"
#include "core/tree/feature_weights.hpp"
#include "shardboost/error.hpp"

namespace shardboost {
namespace {

// A level that the model did not know went the way of missing values, and must still do so now that it has a
// code.
void list_new_levels(Tree& tree, const Schema& before, const Schema& after) {
  for (const TreeNode& node : tree) {
    if (node.is_leaf() || node.kind != SplitKind::levels || node.missing_left == 0 || tree.unseen_right)
      continue;
    for (std::size_t code = before.types[node.feature].codes(); code < after.types[node.feature].codes();
         ++code)
      tree.level_sets[static_cast<std::size_t>(node.value)].push_back(code);
  }
}

template <class T>
void upload_or_drop(Backend& backend, T*& memory, const std::vector<T>& host) {
  upload<T>(backend, memory, host);
  if (host.empty()) memory = nullptr;
}

}  // namespace

void Job::start_model(const TrialRequest& request, std::size_t index, const Schema& schema,
                      const std::vector<double>& base_margins) {
  model = {
      request.params, request.keeps_trees() || request.initial_model ? schema : Schema(), base_margins, {}};
  best_constants = base_margins;
  if (const std::optional<double> score = request.params.base_score)
    std::ranges::fill(model.base_margins, margin_for(request.params.objective, *score));
  if (request.params.boosting != Boosting::dart) memory.dropped = nullptr;
  if (request.params.boosting != Boosting::rf && request.params.num_parallel_tree == 1)
    memory.fitted = nullptr;
  if (const Model* initial = request.initial_model.get()) {
    model.params.rounds += static_cast<int>(initial->rounds());
    model.base_margins = initial->base_margins;
    model.schema.had_missing = initial->schema.had_missing;
    model.trees = initial->trees;
    model.means = initial->means;
    for (Tree& tree : model.trees) list_new_levels(tree, initial->schema, schema);
  }
  if (request.resume && request.keeps_trees()) {
    const std::vector<Tree>& all = request.resume->progress.models[index].trees;
    trees.assign(all.begin() + std::ssize(model.trees), all.end());
    model.means = request.resume->progress.models[index].means;
    std::copy_n(all.begin(), model.trees.size(), model.trees.begin());  // their tables may have new numbers
  }
}

void Job::start_margins(Backend& backend, const TrialRequest& request, std::size_t index,
                        const Dataset& data) const {
  if (request.params.boosting == Boosting::rf)
    upload<double>(backend, memory.fitted,
                   replay_margins(data, {model.params, model.schema, model.base_margins, {}}));
  if (request.resume && !request.resume->margins.empty())
    return upload<double>(backend, memory.margins, request.resume->margins[index]);
  const Model& so_far = request.resume ? request.resume->progress.models[index] : model;
  if (!so_far.trees.empty() || data.offset_columns() != 0) {
    return fail_together(data.ranks(),
                         [&] { upload<double>(backend, memory.margins, replay_margins(data, so_far)); });
  }
  const std::size_t rows = data.training().size() + data.validation().size();
  for (std::size_t output = 0; output < model.outputs(); ++output)
    backend.fill(memory.margins + output * rows, rows, bits_as<std::uint64_t>(model.base_margins[output]));
}

void Job::upload_rules(Backend& backend, const Params& params, const Schema& schema,
                       const std::vector<double>& class_weights, const TargetMeans* means,
                       const ColumnStorage& storage) {
  std::vector<std::int8_t> directions = monotone_directions(params, schema);
  std::vector<std::uint64_t> masks = interaction_masks(params, schema);
  if (means != nullptr && !directions.empty()) directions.resize(means->table().schema().features.size());
  if (means != nullptr) means->add_masks(masks);
  upload_or_drop(backend, memory.class_weights, class_weights);
  upload_or_drop(backend, memory.directions, storage.in_table_order(directions));
  upload_or_drop(backend, memory.interaction_masks, storage.in_table_order(masks, interaction_words(params)));
}

void Job::upload_places(Backend& backend, std::span<const std::uint32_t> allowed,
                        const ColumnStorage& storage, std::uint32_t parts, std::uint32_t rank) {
  const std::uint32_t features = storage.features();
  allowed_features = allowed.empty() ? features : allowed.size();
  feature_places.assign(allowed.empty() ? 0 : features, features);
  for (std::uint32_t place = 0; place < allowed.size(); ++place) feature_places[allowed[place]] = place;
  allowed_places = feature_places;
  feature_places = storage.places(std::move(feature_places));
  upload_own_places(backend, feature_places, features, parts, rank);
}

std::vector<std::uint32_t> Job::draw_features(Backend& backend, FeatureSample& sample,
                                              const ColumnStorage& storage, std::uint32_t parts,
                                              std::uint32_t rank) {
  const std::vector<std::uint32_t> drawn = draw_weighted_features(sample, feature_weights, allowed_places);
  const auto chances = drawn.begin() + storage.features();
  std::vector<std::uint32_t> places = storage.places({drawn.begin(), chances});
  places.insert(places.end(), chances, drawn.end());
  upload_own_places(backend, places, storage.features(), parts, rank);
  sample.places = memory.feature_places;
  return places;
}

void Job::upload_own_places(Backend& backend, std::vector<std::uint32_t> places, std::uint32_t features,
                            std::uint32_t parts, std::uint32_t rank) {
  if (parts > 1 && places.empty()) {
    places.resize(features);
    std::iota(places.begin(), places.end(), 0);
  }
  for (std::uint32_t feature = 0; !places.empty() && feature < features; ++feature) {
    if (part_of(feature, parts) != rank % parts) places[feature] = features;
  }
  memory.feature_places = lent.feature_places;
  upload_or_drop(backend, memory.feature_places, places);
}

std::vector<double> Job::margins(Backend& backend, RowIndex rows) const {
  std::vector<double> host(model.outputs() * rows);
  backend.download(host.data(), memory.margins, host.size() * sizeof(double));
  return host;
}

void Job::begin_round(Backend& backend, const DeviceTable& table, const TreeRoom& room,
                      const Reweighting& change) {
  const std::size_t rows = table.view().rows;
  const std::size_t all = model.outputs() * rows;
  if (model.params.boosting == Boosting::rf)
    return backend.blend(memory.margins, change.kept, memory.fitted, change.own, all);
  if (!change.dropped.empty()) {
    while (binned_trees.size() < trees.size()) binned_trees.emplace_back(trees[binned_trees.size()], table);
    clear(backend, memory.dropped, all);
    for (std::size_t output = 0; output < model.outputs(); ++output) {
      TreeAdder adder(backend, table, room, memory.dropped + output * rows);
      for (std::size_t i = 0; i < change.dropped.size(); ++i) {
        for (std::size_t tree = output; tree < model.trees_per_round(); tree += model.outputs())
          adder.add(binned_trees[change.dropped[i] * model.trees_per_round() + tree],
                    change.dropped_scales[i]);
      }
      adder.finish();
    }
    backend.blend(memory.margins, 1, memory.dropped, -1, all);
  }
  if (memory.fitted != nullptr) backend.copy(memory.fitted, memory.margins, all * sizeof(double));
}

void Job::end_round(Backend& backend, RowIndex rows, const Reweighting& change) const {
  if (!change.dropped.empty())
    backend.blend(memory.margins, 1, memory.dropped, change.kept, model.outputs() * rows);
}

void Job::find_cox_derivatives(Backend& backend, const BinnedTable& table) {
  std::vector<double> own(table.training_rows);
  backend.download(own.data(), fitted(), own.size() * sizeof(double));
  given_derivatives = survival->cox_derivatives(own);
}

void Job::ask_derivatives(Backend& backend, const CustomObjective& objective, std::size_t index,
                          const BinnedTable& table) {
  const std::size_t rows = table.training_rows;
  std::vector<double> own(model.outputs() * rows);
  for (std::size_t output = 0; output < model.outputs(); ++output)
    backend.download(own.data() + output * rows, fitted() + output * table.rows, rows * sizeof(double));
  std::vector<double> gradients(own.size());
  std::vector<double> hessians(own.size());
  objective(index, own, gradients, hessians);
  given_derivatives.resize(own.size());
  for (std::size_t i = 0; i < own.size(); ++i) {
    if (!std::isfinite(gradients[i]) || !std::isfinite(hessians[i])) {
      throw InputError(
          fmt::format("the objective gave row {} the gradient {} and the hessian {}; both must be finite",
                      table.first_row + i % rows, gradients[i], hessians[i]));
    }
    given_derivatives[i] = {gradients[i], std::max(hessians[i], 0.0)};
  }
}

TreeOrder Job::order_tree(TreeTask task, const BinnedTable& table) const {
  task.follow_held_out = held_out != nullptr;
  task.roles = roles;
  task.features.places = memory.feature_places;
  task.interactions.masks = memory.interaction_masks;
  task.levels.feature_bins = table.feature_bins;
  task.directions = memory.directions;
  task.margins = memory.margins + std::size_t{task.output} * table.rows;
  task.fitted = fitted() + std::size_t{task.output} * table.rows;
  if (const auto shape_at = spec_of(task.loss.objective).shape_at)
    task.loss.shape = shape_at(best_constants[task.output]);
  task.normalizers = is_softmax(task.loss.objective) ? memory.normalizers : nullptr;
  task.class_weights = memory.class_weights;
  const std::size_t given = given_derivatives.size() / task.outputs;
  return {.task = task,
          .feature_places = feature_places.empty() ? nullptr : feature_places.data(),
          .derivatives = std::span(given_derivatives).subspan(task.output * given, given)};
}

void send_missing_as_zero(Model& model, std::size_t first_tree) {
  for (std::size_t tree = first_tree; !model.params.use_missing && tree < model.trees.size(); ++tree) {
    for (TreeNode& node : model.trees[tree].nodes) {
      if (!node.is_leaf() && node.kind == SplitKind::threshold) node.missing_left = node.value >= 0 ? 1 : 0;
    }
  }
}

}  // namespace shardboost
