#include "core/model/shap.hpp"

#include <algorithm>
#include <map>
#include <numbers>
#include <span>
#include <utility>

#include "core/backend.hpp"
#include "core/data/sparse_rows.hpp"
#include "core/model/mean_tables.hpp"
#include "core/model/predict.hpp"
#include "core/util/parallel.hpp"
#include "shardboost/explain.hpp"

namespace shardboost {
namespace {

// For 0 to pi. The standard library's last bit differs between machines.
double series_cosine(double angle) {
  double sum = 0;
  double term = 1;
  for (int power = 2; power <= 32; power += 2) {
    sum += term;
    term *= -angle * angle / (power * (power - 1));
  }
  return sum;
}

// The value and the derivative.
std::pair<double, double> legendre(double degree, double x) {
  double lower = 1;
  double value = x;
  for (int n = 2; n <= degree; ++n)
    lower = std::exchange(value, ((2 * n - 1) * x * value - (n - 1) * lower) / n);
  return {value, degree * (x * value - lower) / ((x - 1) * (x + 1))};
}

// The Gauss-Legendre rule on [0, 1] with this many parts.
void append_quadrature(std::uint32_t parts, std::vector<QuadraturePart>& rule) {
  constexpr int kNewtonSteps = 6;
  const std::uint32_t points = parts * kPointsPerWalk;
  for (std::uint32_t i = 0; i < points; ++i) {
    double root = series_cosine(std::numbers::pi * (i + 0.75) / (points + 0.5));
    for (int step = 0; step < kNewtonSteps; ++step) {
      const auto [value, derivative] = legendre(points, root);
      root -= value / derivative;
    }
    const double derivative = legendre(points, root).second;
    if (i % kPointsPerWalk == 0) rule.emplace_back();
    rule.back().points.at[i % kPointsPerWalk] = (1 - root) / 2;
    rule.back().weights.at[i % kPointsPerWalk] = 1 / ((1 - root) * (1 + root) * derivative * derivative);
  }
}

// XGBoost's models have no counts of rows, and it goes by hessians.
double share_of_side(const Tree& tree, const TreeNode& split, std::uint32_t side) {
  const auto rows = [&](std::uint32_t child) {
    const TreeNode& node = tree[split.left + child];
    return tree[0].rows != 0 ? static_cast<double>(node.rows) : std::max(node.cover, 0.0);
  };
  return rows(0) + rows(1) > 0 ? rows(side) / (rows(0) + rows(1)) : 0.5;
}

struct EdgeList {
  std::vector<ShapEdge> edges;
  double mean = 0;
  std::uint32_t depth = 0;
  std::uint32_t features = 0;  // the most distinct ones on a path
};

// A pair of categories counts as one more feature, whose value its two share.
EdgeList list_edges(const Model& model, const Tree& tree, const ForestNode* splits) {
  struct Step {
    std::uint32_t split, side, parent, depth;
  };
  struct OnPath {
    std::uint32_t feature, partner, distinct_features;
    double share, share_of_all_rows;
  };
  EdgeList list;
  if (tree[0].is_leaf()) return {.edges = {}, .mean = tree[0].value};
  std::vector<OnPath> path = {{0, 0, 0, 1, 1}};  // by depth
  for (std::vector<Step> waiting = {{0, 1, 0, 1}, {0, 0, 0, 1}}; !waiting.empty();) {
    const Step step = waiting.back();
    waiting.pop_back();
    const TreeNode& split = tree[step.split];
    const std::uint32_t child = split.left + step.side;
    path.resize(step.depth);
    std::uint32_t previous = step.depth - 1;
    const std::optional<std::uint32_t> second = second_feature(model, tree, step.split);
    const std::uint32_t partner = second ? *second + 1 : 0;
    while (previous > 0 && (path[previous].feature != split.feature || path[previous].partner != partner))
      --previous;
    const double own_share = share_of_side(tree, split, step.side);
    path.push_back({split.feature, partner, path.back().distinct_features + (previous == 0 ? 1 : 0),
                    path[previous].share * own_share, path.back().share_of_all_rows * own_share});

    const bool is_leaf = tree[child].is_leaf();
    const auto edge = static_cast<std::uint32_t>(list.edges.size());
    list.edges.push_back({.split = {splits[step.split].threshold, splits[step.split].test, 0},
                          .own_share = own_share,
                          .share = path.back().share,
                          .leaf_value = is_leaf ? tree[child].value : 0,
                          .parent = step.parent,
                          .depth = step.depth,
                          .previous = previous,
                          .partner = partner,
                          .side = static_cast<std::uint8_t>(step.side),
                          .ends_in_leaf = is_leaf});
    list.mean += path.back().share_of_all_rows * list.edges.back().leaf_value;
    list.depth = std::max(list.depth, step.depth);
    list.features = std::max(list.features, path.back().distinct_features);
    if (!is_leaf)
      waiting.insert(waiting.end(), {{child, 1, edge, step.depth + 1}, {child, 0, edge, step.depth + 1}});
  }
  return list;
}

}  // namespace

ShapForest::ShapForest(const Model& model, std::size_t rounds) : means(model.outputs()) {
  Forest forest(model, rounds);
  const double scale = scale_for_rounds(model, rounds);
  level_lists = std::move(forest.level_lists);
  edges.reserve(forest.nodes.size());
  std::map<std::uint32_t, std::size_t> first_part_by_count;
  for (std::size_t tree = 0; tree < forest.roots.size(); ++tree) {
    const EdgeList list = list_edges(model, model.trees[tree], &forest.nodes[forest.roots[tree]]);
    const std::uint32_t count = divide_up(list.features, 2 * kPointsPerWalk);
    const auto [rule, is_new] = first_part_by_count.emplace(count, parts.size());
    if (is_new) append_quadrature(count, parts);
    trees.push_back({edges.size(), rule->second, static_cast<std::uint32_t>(list.edges.size()), count});
    for (const ShapEdge& edge : list.edges) edges.emplace_back(edge).leaf_value *= scale;
    means[tree % means.size()] += scale * list.mean;
    frames = std::max<std::size_t>(frames, list.depth);
  }
}

Explainer::Explainer(const Model& model, std::size_t rounds, Backend* backend, std::size_t device_bytes)
    : model_(&model),
      backend_(backend),
      device_bytes_(device_bytes),
      forest_(model, rounds),
      copies_(backend),
      placed_{.trees = copies_(forest_.trees),
              .edges = copies_(forest_.edges),
              .parts = copies_(forest_.parts),
              .level_lists = copies_(forest_.level_lists),
              .tree_count = forest_.trees.size(),
              .outputs = model.outputs(),
              .frames = forest_.frames} {}

std::vector<double> Explainer::shap(const MatrixView& features, const MatrixView& offsets) const {
  return explain(placed_, features, offsets);
}

std::vector<double> Explainer::interactions(const MatrixView& features, const MatrixView& offsets) const {
  ShapView view = placed_;
  view.interactions = true;
  std::vector<double> values = explain(view, features, offsets);
  const std::size_t side = features.columns + 1;
  parallel_for(values.size() / (side * side), default_threads(), [&](std::size_t item, int) {
    double* square = &values[item * side * side];
    for (std::size_t i = 0; i < features.columns; ++i) {
      for (std::size_t j = 0; j < i; ++j) {
        const double half = (square[i * side + j] + square[j * side + i]) / 2;
        square[i * side + j] = square[j * side + i] = half;
        square[i * side + i] -= half;
        square[j * side + j] -= half;
      }
    }
  });
  return values;
}

std::vector<double> Explainer::explain(const ShapView& view, const MatrixView& features,
                                       const MatrixView& offsets) const {
  const std::vector<double> starts = starting_margins(*model_, features, offsets);
  const std::size_t width = view.width(features.columns);
  std::vector<double> values(starts.size() * width);
  if (values.empty()) return values;
  if (backend_ != nullptr) {
    explain_on_backend(view, features, values.data());
  } else {
    add_shap_on_host(view, features, values.data(), default_threads());
  }
  for (std::size_t i = 0; i < starts.size(); ++i)
    values[(i + 1) * width - 1] = starts[i] + forest_.means[i % placed_.outputs];
  return values;
}

void Explainer::explain_on_backend(const ShapView& view, const MatrixView& features, double* values) const {
  const std::size_t row_values = view.outputs * view.width(features.columns);
  const std::size_t row_frames = placed_.outputs * placed_.frames;
  const std::size_t rows_at_once = std::clamp<std::size_t>(
      device_bytes_ / (row_values * sizeof(double) + row_frames * sizeof(ShapFrame)), 1, features.rows);
  const DeviceMemory frames = backend_->allocate(rows_at_once * row_frames * sizeof(ShapFrame));
  const DeviceMemory memory = backend_->allocate(rows_at_once * row_values * sizeof(double));
  auto* sums = reinterpret_cast<double*>(memory.get());
  for (std::size_t first = 0; first < features.rows; first += rows_at_once) {
    const std::size_t rows = std::min(rows_at_once, features.rows - first);
    clear(*backend_, sums, rows * row_values);
    backend_->add_shap(view, slice_of_rows(features, first, rows), reinterpret_cast<ShapFrame*>(frames.get()),
                       sums);
    backend_->download(values + first * row_values, sums, rows * row_values * sizeof(double));
  }
}

void add_shap_on_host(const ShapView& view, const MatrixView& features, double* values, int threads) {
  constexpr std::size_t kRowsPerTreeInCache = 32;
  const std::size_t columns = features.columns;
  parallel_ranges(features.rows, kRowsPerTreeInCache, threads, [&](std::size_t begin, std::size_t end, int) {
    std::vector<ShapFrame> frames(view.frames);
    std::vector<double> rows((end - begin) * columns);
    for (std::size_t row = begin; row < end; ++row) copy_row(features, row, &rows[(row - begin) * columns]);
    for (std::size_t tree = 0; tree < view.tree_count; ++tree) {
      for (std::size_t row = begin; row < end; ++row) {
        double* own = values + (row * view.outputs + tree % view.outputs) * view.width(columns);
        const double* cells = &rows[(row - begin) * columns];
        const auto add = [own](std::size_t cell, double amount) { own[cell] += amount; };
        if (view.interactions) {
          add_tree_shap<true>(view, view.trees[tree], cells, columns, {frames.data(), 0, 1}, add);
        } else {
          add_tree_shap<false>(view, view.trees[tree], cells, columns, {frames.data(), 0, 1}, add);
        }
      }
    }
  });
}

std::vector<double> predict_shap(const Model& model, const MatrixView& features,
                                 const PredictOptions& options) {
  return Explainer(model, options.rounds).shap(features, options.offsets);
}

std::vector<double> predict_shap_interactions(const Model& model, const MatrixView& features,
                                              const PredictOptions& options) {
  return Explainer(model, options.rounds).interactions(features, options.offsets);
}

}  // namespace shardboost
