#include "core/objective/survival.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <numeric>
#include <tuple>

namespace shardboost {
namespace {

// Hazards count only in ratios, and these cannot overflow.
std::vector<double> below_largest(std::vector<double> margins) {
  constexpr double kLowest = -300;  // so that a hazard's square is still a number
  const double largest = margins.empty() ? 0 : std::ranges::max(margins);
  for (double& margin : margins) margin = std::max(margin - largest, kLowest);
  return margins;
}

template <class Key>
std::vector<std::size_t> places_in_order(std::size_t count, Key key) {
  std::vector<std::size_t> places(count);
  std::iota(places.begin(), places.end(), 0);
  std::ranges::stable_sort(places, {}, key);
  return places;
}

// A Fenwick tree.
class PrefixSums {
 public:
  explicit PrefixSums(std::size_t count) : sums_(count + 1) {}

  void add(std::size_t place, double amount) {
    for (++place; place < sums_.size(); place += place & -place) sums_[place] += amount;
  }
  [[nodiscard]] double before(std::size_t place) const {
    double sum = 0;
    for (; place > 0; place &= place - 1) sum += sums_[place];
    return sum;
  }

 private:
  std::vector<double> sums_;
};

}  // namespace

SurvivalRows::SurvivalRows(Communicator& ranks, const LabeledRows& rows, const Fold* fold, Role role)
    : ranks_(&ranks) {
  std::vector<Row> mine;
  for (RowIndex row = 0; row < rows.size(); ++row) {
    if (fold != nullptr && (*fold)[row] != role) continue;
    const double label = rows.labels.at(row);
    own_.push_back(row);
    mine.push_back({rows.labels.columns == 2 ? SurvivalTime{label, rows.labels.at(row, 1)}
                                             : SurvivalTime::of_signed(label),
                    rows.weight(row)});
  }
  first_own_ = sum_over_earlier_ranks(ranks, std::array<std::int64_t, 1>{std::ssize(mine)}).front();
  all_ = concatenate_over_ranks<Row>(ranks, mine);
  by_lower_ = places_in_order(all_.size(), [&](std::size_t row) {
    return std::tuple(all_[row].time.lower, !all_[row].time.is_observed());
  });
}

std::vector<double> SurvivalRows::gather(std::span<const double> margins) const {
  std::vector<double> mine(own_.size());
  std::ranges::transform(own_, mine.begin(), [&](RowIndex row) { return margins[row]; });
  return concatenate_over_ranks<double>(*ranks_, mine);
}

std::vector<SurvivalRows::Moment> SurvivalRows::moments(std::span<const double> log_hazards) const {
  std::vector<Moment> found;
  double at_risk = 0;
  for (std::size_t end = by_lower_.size(), first = end; end > 0; end = first) {
    double events = 0;
    for (; first > 0 && all_[by_lower_[first - 1]].time.lower == all_[by_lower_[end - 1]].time.lower;
         --first) {
      const std::size_t row = by_lower_[first - 1];
      at_risk += all_[row].weight * portable_exp(log_hazards[row]);
      if (all_[row].time.is_observed()) events += all_[row].weight;
    }
    found.push_back({std::span(by_lower_).subspan(first, end - first), events, at_risk});
  }
  std::ranges::reverse(found);
  return found;
}

std::vector<Derivatives> SurvivalRows::cox_derivatives(std::span<const double> margins) const {
  const std::vector<double> log_hazards = below_largest(gather(margins));
  std::vector<Derivatives> found(margins.size());
  double exposure = 0;  // over the events so far, the sum of their weights over the hazard at risk
  double squared = 0;   // and over its square
  for (const Moment& moment : moments(log_hazards)) {
    exposure += moment.events / moment.at_risk;
    squared += moment.events / moment.at_risk / moment.at_risk;
    for (const std::size_t row : moment.rows) {
      if (row < first_own_ || row - first_own_ >= own_.size()) continue;
      const double weight = all_[row].weight;
      const double hazard = weight * portable_exp(log_hazards[row]);
      found[own_[row - first_own_]] = {hazard * exposure - (all_[row].time.is_observed() ? weight : 0),
                                       std::max(hazard * (exposure - hazard * squared), kLeastHessian)};
    }
  }
  return found;
}

double SurvivalRows::cox_loss(std::span<const double> margins) const {
  const std::vector<double> log_hazards = below_largest(gather(margins));
  double loss = 0;
  double events = 0;
  for (const Moment& moment : moments(log_hazards)) {
    events += moment.events;
    for (const std::size_t row : moment.rows) {
      if (all_[row].time.is_observed())
        loss += all_[row].weight * (portable_log(moment.at_risk) - log_hazards[row]);
    }
  }
  return events > 0 ? loss / events : std::numeric_limits<double>::quiet_NaN();
}

double SurvivalRows::concordance(std::span<const double> margins, bool higher_is_sooner) const {
  std::vector<double> lateness = gather(margins);
  if (higher_is_sooner) std::ranges::transform(lateness, lateness.begin(), std::negate());
  if (std::ranges::any_of(lateness, [](double value) { return value != value; }))
    return std::numeric_limits<double>::quiet_NaN();
  std::vector<double> sorted = lateness;
  std::ranges::sort(sorted);
  const auto place_of = [&](std::size_t row) -> std::size_t {
    return std::ranges::lower_bound(sorted, lateness[row]) - sorted.begin();
  };
  const auto by_upper = places_in_order(all_.size(), [&](std::size_t row) { return all_[row].time.upper; });

  // Each row meets those whose events are known to have come before its own.
  PrefixSums earlier(all_.size());
  double pairs = 0;
  double in_order = 0;
  auto next = by_upper.begin();
  for (const std::size_t row : by_lower_) {
    const SurvivalTime time = all_[row].time;
    for (; next != by_upper.end(); ++next) {
      const double upper = all_[*next].time.upper;
      if (upper > time.lower || (upper == time.lower && time.is_observed())) break;
      earlier.add(place_of(*next), all_[*next].weight);
    }
    const std::size_t place = place_of(row);
    pairs += all_[row].weight * earlier.before(all_.size());
    in_order += all_[row].weight * (earlier.before(place) + earlier.before(place + 1)) / 2;
  }
  return pairs > 0 ? in_order / pairs : std::numeric_limits<double>::quiet_NaN();
}

}  // namespace shardboost
