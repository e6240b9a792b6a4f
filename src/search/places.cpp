#include "search/places.hpp"

namespace shardboost {
namespace {

// A journal may hold 1 where another front end lists 1.0.
bool is_same(const ParamValue& one, const ParamValue& other) {
  return one.index() == other.index() ? one == other : to_text(one) == to_text(other);
}

}  // namespace

double position_of(const Dimension& dimension, const ParamValue& value) {
  const auto cells = static_cast<double>(dimension.size().value_or(0));
  if (dimension.interval() == nullptr) {
    std::int64_t index = 0;
    while (index + 1 < dimension.size() && !is_same(dimension.nth(index), value)) ++index;
    return (static_cast<double>(index) + 0.5) / cells;
  }
  const auto [low, high, step, log] = *dimension.interval();
  const double number = as_real(value).value();
  if (log) {
    const double margin = step ? 0.5 : 0;
    const double start = portable_log(low - margin);
    const double length = portable_log(high + margin) - start;
    return length > 0 ? (portable_log(number) - start) / length : 0.5;
  }
  if (step) return ((number - low) / *step + 0.5) / cells;
  return high > low ? (number - low) / (high - low) : 0.5;
}

Place place_of(const Space& space, const Point& point) {
  Place place;
  for (const Dimension& dimension : space.dimensions())
    place.push_back(position_of(dimension, point.at(place.size())));
  return place;
}

Point point_at(const Space& space, const Place& place) {
  Point point;
  for (const Dimension& dimension : space.dimensions()) point.push_back(dimension.at(place[point.size()]));
  return point;
}

}  // namespace shardboost
