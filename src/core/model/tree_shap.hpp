#pragma once

#include <cstddef>
#include <cstdint>

#include "core/model/forest.hpp"
#include "core/util/portable.hpp"

// Exact TreeSHAP for one row and one tree.
//
// For a feature on a leaf's path, let `share` be the part of the training rows that its splits there let
// through, and `follows` be 1 if they let this row through, else 0. With its factor
//   f(t) = share + (follows - share) t,
// the leaf adds value * (the integral over [0, 1] of f'/f * the product of all the path's factors) to the
// feature's SHAP value. The integrand is a polynomial, so Gauss-Legendre quadrature with half as many points
// as the path has features is exact. Every factor is positive, so rounding errors do not grow with depth.
// One depth-first walk passes the products down and the leaves' sums up. Where a feature is split again,
// the lower edge adds only its change to f'/f.
//
// Two features' interaction is the same integral with both their f'/f, so an edge pairs with each edge above
// it.
namespace shardboost {

// A walk serves this many points, which fill a vector register or a sector of GPU memory.
inline constexpr std::uint32_t kPointsPerWalk = 4;

struct alignas(16) AtPoints {
  double at[kPointsPerWalk];
};

struct QuadraturePart {
  AtPoints points;
  AtPoints weights;
};

// From a split to one of its children. A tree's edges are in depth-first order, left before right.
struct ShapEdge {
  ForestNode split;            // with `left` 0, so that next() gives a side
  double own_share = 0;        // of the split's rows
  double share = 0;            // that times the own shares of the edges above with the same feature
  double leaf_value = 0;       // of the child
  std::uint32_t parent = 0;    // the edge into the split
  std::uint32_t depth = 0;     // of the child
  std::uint32_t previous = 0;  // the depth of the nearest edge above with the same feature, or 0
  std::uint32_t partner = 0;   // if it splits a pair, the second feature plus one
  std::uint8_t side = 0;       // 0 left, 1 right
  bool ends_in_leaf = false;
};

struct ShapTree {
  std::size_t first_edge = 0;
  std::size_t first_part = 0;
  std::uint32_t edges = 0;
  std::uint32_t parts = 0;
};

// What a walk keeps for the edge that it is in at one depth.
struct ShapFrame {
  AtPoints product;  // of the quadrature weight and the factors down to here
  AtPoints slope;    // f'/f of the edge's feature, which is negative exactly if the row does not follow
  AtPoints sum;      // of value * product, over the leaves below that have been visited
};

struct ShapView {
  const ShapTree* trees = nullptr;
  const ShapEdge* edges = nullptr;
  const QuadraturePart* parts = nullptr;
  const std::uint16_t* level_lists = nullptr;
  std::size_t tree_count = 0;
  std::size_t outputs = 1;
  std::size_t frames = 1;  // that a walk needs
  bool interactions = false;

  // The values for one row and output.
  [[nodiscard]] SHARDBOOST_HD std::size_t width(std::size_t features) const {
    return interactions ? (features + 1) * (features + 1) : features + 1;
  }
};

// One walker's frames, by depth. They lie among other walkers' in pieces of 16 bytes, so that a warp's
// accesses are contiguous.
class ShapStack {
 public:
  enum Part : std::uint8_t { product, slope, sum };

  SHARDBOOST_HD ShapStack(ShapFrame* frames, std::size_t walker, std::size_t walkers)
      : first_(reinterpret_cast<Piece*>(frames) + walker), stride_(walkers) {}

  [[nodiscard]] SHARDBOOST_HD AtPoints get(std::uint32_t depth, Part part) const {
    const Piece low = piece(depth, part, 0);
    const Piece high = piece(depth, part, 1);
    return {{low.first, low.second, high.first, high.second}};
  }

  SHARDBOOST_HD void set(std::uint32_t depth, Part part, const AtPoints& values) const {
    piece(depth, part, 0) = {values.at[0], values.at[1]};
    piece(depth, part, 1) = {values.at[2], values.at[3]};
  }

  SHARDBOOST_HD void set(std::uint32_t depth, const ShapFrame& frame) const {
    set(depth, product, frame.product);
    set(depth, slope, frame.slope);
    set(depth, sum, frame.sum);
  }

 private:
  struct alignas(16) Piece {
    double first;
    double second;
  };

  [[nodiscard]] SHARDBOOST_HD Piece& piece(std::uint32_t depth, Part part, std::uint32_t half) const {
    return first_[(depth * std::uint32_t{sizeof(ShapFrame) / sizeof(Piece)} + 2 * part + half) * stride_];
  }

  Piece* first_;
  std::size_t stride_;
};

SHARDBOOST_HD ShapFrame enter_edge(const ShapEdge& edge, bool taken, const AtPoints& points,
                                   const AtPoints& product, const AtPoints& previous_slope) {
  ShapFrame frame{};
  if (previous_slope.at[0] < 0) {
    for (std::uint32_t k = 0; k < kPointsPerWalk; ++k) frame.product.at[k] = product.at[k] * edge.own_share;
    frame.slope = previous_slope;
  } else {
    // Where the row does not follow, f'/f is the same for any share, and so for a share of 0 too.
    const double start = taken ? edge.share : 1;
    const double rise = taken ? 1 - edge.share : -1;
    const double scale = taken ? 1 : edge.share;
    for (std::uint32_t k = 0; k < kPointsPerWalk; ++k) {
      const double factor = start + rise * points.at[k];
      const double over_previous_factor = 1 + (1 - points.at[k]) * previous_slope.at[k];
      frame.product.at[k] = product.at[k] * (scale * factor * over_previous_factor);
      frame.slope.at[k] = rise / factor;
    }
  }
  for (std::uint32_t k = 0; k < kPointsPerWalk; ++k) frame.sum.at[k] = frame.product.at[k] * edge.leaf_value;
  return frame;
}

// Passes an edge's sum up, and returns what the edge adds to its feature's value. `sum` becomes its parent's.
SHARDBOOST_HD double leave_edge(const ShapEdge& edge, const ShapStack& stack, AtPoints& sum,
                                const AtPoints& slope, const AtPoints& previous_slope) {
  const AtPoints above = stack.get(edge.depth - 1, ShapStack::sum);
  double added = 0;
  for (std::uint32_t k = 0; k < kPointsPerWalk; ++k) {
    added += sum.at[k] * (slope.at[k] - previous_slope.at[k]);
    sum.at[k] += above.at[k];
  }
  return added;
}

// Calls add(cell, amount) with what `edge` adds to its feature's interaction with each other one on its path.
// The two of a pair of categories share theirs.
template <class Add>
SHARDBOOST_HD void add_interactions(const ShapEdge* edges, const ShapEdge& edge, const ShapStack& stack,
                                    const ShapFrame& frame, const AtPoints& previous_slope, std::size_t side,
                                    Add add) {
  const std::uint32_t own[2] = {edge.split.reading<true>() / 2 + 1, edge.partner};
  for (const ShapEdge* above = &edge; above->depth > 1;) {
    above = edges + above->parent;
    const std::uint32_t other[2] = {above->split.reading<true>() / 2 + 1, above->partner};
    if (own[0] == other[0] && own[1] == other[1]) continue;
    const AtPoints slope = stack.get(above->depth, ShapStack::slope);
    const AtPoints before = stack.get(above->previous, ShapStack::slope);
    double amount = 0;
    for (std::uint32_t k = 0; k < kPointsPerWalk; ++k)
      amount += frame.sum.at[k] * (frame.slope.at[k] - previous_slope.at[k]) * (slope.at[k] - before.at[k]);
    amount *= (own[1] != 0 ? 0.5 : 1) * (other[1] != 0 ? 0.5 : 1);
    for (const std::uint32_t i : own) {
      for (const std::uint32_t j : other) {
        if (i != 0 && j != 0 && i != j) add((i - 1) * side + j - 1, amount);
      }
    }
  }
}

// Calls add(cell, amount). A cell is a feature, or with kInteractions one of a square: the diagonal gets the
// SHAP values, and a pair's interaction is the sum of its two cells. `row` is by feature. An edge into a leaf
// needs no frame on the stack.
template <bool kInteractions, class Value, class Add>
SHARDBOOST_HD void add_tree_shap(const ShapView& view, const ShapTree tree, const Value* row,
                                 std::size_t features, const ShapStack stack, Add add) {
  const ShapEdge* edges = view.edges + tree.first_edge;
  for (std::uint32_t i = 0; i < tree.parts; ++i) {
    const QuadraturePart part = view.parts[tree.first_part + i];
    stack.set(0, {part.weights, {}, {}});
    for (const ShapEdge* next = edges; next != edges + tree.edges; ++next) {
      ShapEdge edge = *next;
      const std::uint32_t reading = edge.split.reading<true>();
      const double value = reading_of(row[reading / 2], reading);
      const bool taken = edge.split.next<true>(value, view.level_lists, [row](std::uint32_t feature) {
        return row[feature];
      }) == edge.side;
      AtPoints previous_slope = stack.get(edge.previous, ShapStack::slope);
      ShapFrame frame =
          enter_edge(edge, taken, part.points, stack.get(edge.depth - 1, ShapStack::product), previous_slope);
      if (!edge.ends_in_leaf) {
        stack.set(edge.depth, frame);
        continue;
      }
      while (true) {
        if constexpr (kInteractions)
          add_interactions(edges, edge, stack, frame, previous_slope, features + 1, add);
        const std::size_t stride = kInteractions ? features + 2 : 1;
        double amount = leave_edge(edge, stack, frame.sum, frame.slope, previous_slope);
        if (edge.partner != 0) add((edge.partner - 1) * stride, amount /= 2);
        add(edge.split.reading<true>() / 2 * stride, amount);
        if (edge.side == 0 || edge.depth == 1) break;
        edge = edges[edge.parent];
        frame.slope = stack.get(edge.depth, ShapStack::slope);
        previous_slope = stack.get(edge.previous, ShapStack::slope);
      }
      stack.set(edge.depth - 1, ShapStack::sum, frame.sum);
    }
  }
}

}  // namespace shardboost
