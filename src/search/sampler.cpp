#include "search/sampler.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "core/util/random.hpp"

namespace shardboost {

GridSampler::GridSampler(const Space& space) : space_(&space) {
  const std::vector<Dimension>& dimensions = space.dimensions();
  for (std::size_t i = dimensions.size(); i-- > 0;) {
    const auto values = dimensions[i].size();
    if (!values) {
      refuse(dimensions[i].setting(),
             fmt::format("a grid cannot try every real value of {}; give it a step, list its values, or use "
                         "the random sampler",
                         dimensions[i].name()));
    }
    if (size_ && *size_ > std::numeric_limits<std::int64_t>::max() / *values) size_.reset();
    if (size_) *size_ *= *values;
    fastest_first_.push_back(i);
  }
  std::stable_partition(fastest_first_.begin(), fastest_first_.end(),
                        [&](std::size_t i) { return dimensions[i].parameter() != "max_bin"; });
}

Point GridSampler::propose(std::int64_t trial) const {
  Point point(fastest_first_.size());
  for (const std::size_t i : fastest_first_) {
    const Dimension& dimension = space_->dimensions()[i];
    const std::int64_t values = dimension.size().value();
    point[i] = dimension.nth(trial % values);
    trial /= values;
  }
  return point;
}

Point RandomSampler::draw(std::int64_t trial, std::uint64_t attempt) const {
  Point point;
  for (const Dimension& dimension : space_->dimensions()) {
    std::uint64_t key = mix(static_cast<std::uint64_t>(seed_));
    for (const char letter : dimension.parameter()) key = hash_of(key, static_cast<unsigned char>(letter));
    key = hash_of(key, static_cast<std::uint64_t>(trial));
    point.push_back(dimension.at(unit_interval(attempt == 0 ? key : hash_of(key, attempt))));
  }
  return point;
}

Point RandomSampler::propose(std::int64_t trial, const PointSet& tried) const {
  constexpr std::uint64_t kMostDraws = 100;
  for (std::uint64_t attempt = 0; attempt < kMostDraws; ++attempt) {
    if (Point point = draw(trial, attempt); !tried.contains(point)) return point;
  }
  if (space_->size()) {  // so few points are left that it is quicker to look for one
    const GridSampler grid(*space_);
    for (std::int64_t place = 0; place < grid.size(); ++place) {
      if (Point point = grid.propose(place); !tried.contains(point)) return point;
    }
  }
  return draw(trial, 0);
}

}  // namespace shardboost
