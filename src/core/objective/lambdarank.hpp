#pragma once

#include <cstdint>

#include "core/objective/query.hpp"
#include "core/tree/tree_rules.hpp"

namespace shardboost {

// LambdaRank's derivatives for one query. A pair is an upper row, from the top places, and a lower row after
// it.
//
// Each pair is worked out once. The distances between a pair's places are cut into bands, and in each step
// every band pairs each top row with the row one further on than in the step before. No two pairs of a step
// share a lower row, and a top row has sums of its own in each band. So no sum needs an atomic, and each has
// the same order in a team of any size.
class LambdaRank {
 public:
  // `query` is ranked, and has rows. Unless `for_ndcg`, every pair of unequal rows has the same stake.
  SHARDBOOST_HD LambdaRank(const RankedQuery& query, std::uint32_t top_places, bool for_ndcg)
      : query_(query),
        for_ndcg_(for_ndcg),
        top_places_(top_places),
        tops_(lesser(top_places, query.rows)),
        band_(greater(tops_, kNarrowestBand)),
        margins_(query.spare(0)),
        odds_(query.spare(1)),
        lower_gradients_(query.spare(2)),
        lower_hessians_(query.spare(3)),
        upper_gradients_(query.spare(4)),
        upper_hessians_(query.spare(5)),
        forces_(query.spare(6)) {}

  template <class Team>
  SHARDBOOST_HD void store(const Team& team, const BinnedTable& table, Derivatives* by_row) const {
    const double highest = from_sort_key(~query_.order[0].key);
    team.for_each(query_.rows, [&](std::uint32_t place) {
      margins_[place] = from_sort_key(~query_.order[place].key);
      odds_[place] = portable_exp(margins_[place] - highest);
      lower_gradients_[place] = lower_hessians_[place] = 0;
      upper_gradients_[place] = upper_hessians_[place] = forces_[place] = 0;
    });
    constexpr double kWidestOdds = 600;  // beyond it a top row's would underflow
    if (highest - margins_[tops_ - 1] > kWidestOdds) {
      add_pairs<true, false>(team);
    } else if (for_ndcg_) {
      add_pairs<false, true>(team);
    } else {
      add_pairs<false, false>(team);
    }
    join_bands(team);
    team.once([&] { forces_[0] = normalizer(); });
    team.for_each(query_.rows, [&](std::uint32_t place) {
      const RowIndex row = query_.order[place].row;
      const double weight = forces_[0] * table.weight(row);
      by_row[row] = {lower_gradients_[place] * weight, lower_hessians_[place] * weight};
    });
  }

 private:
  static constexpr std::uint32_t kNarrowestBand = 32;

  template <bool kOwnOdds, bool kSurelyNdcg, class Team>
  SHARDBOOST_HD void add_pairs(const Team& team) const {
    const std::uint32_t rows = query_.rows;
    const double least_gap = margins_[0] == margins_[rows - 1] ? 1 : 0.01;
    for (std::uint32_t step = 1; step <= lesser(band_, rows - 1); ++step) {
      team.for_each_cell(
          divide_up(rows - step, band_),
          [&](std::uint32_t band) { return lesser(tops_, rows - step - band * band_); },
          [&](std::size_t band, std::size_t upper) {
            add_pair<kOwnOdds, kSurelyNdcg>(upper, upper + band * band_ + step, band * tops_ + upper,
                                            least_gap);
          });
    }
  }

  // The chance of the wrong order is a ratio of the rows' odds, so a pair costs one division and no
  // exponential.
  template <bool kOwnOdds, bool kSurelyNdcg>
  SHARDBOOST_HD void add_pair(std::size_t upper, std::size_t lower, std::size_t sums,
                              double least_gap) const {
    const double lead = margins_[upper] - margins_[lower];
    const double upper_odds = kOwnOdds ? 1 : odds_[upper];
    const double lower_odds = kOwnOdds ? portable_exp(-lead) : odds_[lower];
    const double gain_gap = query_.gains[upper] - query_.gains[lower];
    const double gap = least_gap + lead;
    const double inverse = 1 / ((upper_odds + lower_odds) * gap);
    const double upper_share = upper_odds * inverse;
    const double lower_share = lower_odds * inverse;
    const double stake = kSurelyNdcg || for_ndcg_
                             ? gain_gap * (query_.discounts[upper] - query_.discounts[lower])
                             : clamped(gain_gap, -1.0, 1.0);
    const double push = stake * (gain_gap > 0 ? lower_share : upper_share);
    const double hessian = magnitude(stake) * upper_share * lower_share * gap;
    upper_gradients_[sums] -= push;
    upper_hessians_[sums] += hessian;
    forces_[sums] += magnitude(push);
    lower_gradients_[lower] += push;
    lower_hessians_[lower] += hessian;
  }

  // Leaves each row's whole sums in those that it has as a lower row.
  template <class Team>
  SHARDBOOST_HD void join_bands(const Team& team) const {
    team.for_each(tops_, [&](std::uint32_t place) {
      double force = 0;
      for (std::uint32_t band = 0; place + band * band_ + 1 < query_.rows; ++band) {
        lower_gradients_[place] += upper_gradients_[band * tops_ + place];
        lower_hessians_[place] += upper_hessians_[band * tops_ + place];
        force += forces_[band * tops_ + place];
      }
      forces_[place] = force;
    });
  }

  // The logarithm keeps a query with many pairs from outweighing the rest.
  [[nodiscard]] SHARDBOOST_HD double normalizer() const {
    double force = 0;
    for (std::uint32_t place = 0; place < tops_; ++place) force += 2 * forces_[place];
    return force > 0 ? binary_log(1 + force / (for_ndcg_ ? query_.ideal_gain(top_places_) : 1)) / force : 0;
  }

  RankedQuery query_;
  bool for_ndcg_;
  std::uint32_t top_places_;
  std::uint32_t tops_;
  std::uint32_t band_;
  double* margins_;
  double* odds_;  // against the first row
  double* lower_gradients_;
  double* lower_hessians_;
  double* upper_gradients_;  // these three are [band][top place]
  double* upper_hessians_;
  double* forces_;
};

// Stores the derivatives of one query's training rows.
template <class Team>
SHARDBOOST_HD void store_lambdarank(const Team& team, const BinnedTable& table, const TreeTask& task,
                                    RowRange range, RankedQuery query) {
  query.rank(team, table, range, task.roles, Role::train, task.fitted);
  if (query.rows == 0) return;
  LambdaRank(query, task.top_places, task.loss.objective != Objective::pairwise)
      .store(team, table, task.stored);
}

}  // namespace shardboost
