// One search for tpe.py: prints each trial's point on a line, and reads its loss.
//
// Usage: tpe_driver tpe|gp SEED TRIALS LOOKAHEAD [NAME LOW HIGH linear|log]...

#include <algorithm>
#include <deque>
#include <exception>
#include <iostream>
#include <string>
#include <vector>

#include "search/sampler.hpp"

namespace shardboost {
namespace {

void search(const std::vector<std::string>& words) {
  const auto propose = words.at(0) == "gp" ? propose_by_gp : propose_by_tpe;
  const std::int64_t seed = std::stoll(words.at(1));
  const std::int64_t trials = std::stoll(words.at(2));
  const std::int64_t lookahead = std::stoll(words.at(3));
  std::vector<Dimension> dimensions;
  for (std::size_t i = 4; i < words.size(); i += 4) {
    dimensions.emplace_back(words[i], Interval{.low = std::stod(words.at(i + 1)),
                                               .high = std::stod(words.at(i + 2)),
                                               .log = words.at(i + 3) == "log"});
  }
  const Space space({}, dimensions);

  std::deque<Point> points;
  PointSet tried;
  std::vector<Observation> observations;
  for (std::int64_t trial = 0; trial < trials; ++trial) {
    const auto known = static_cast<std::size_t>(std::max<std::int64_t>(trial - lookahead + 1, 0));
    points.push_back(propose(space, seed, trial, std::span(observations).first(known), tried));
    tried.insert(points.back(), trial);
    for (const ParamValue& value : points.back()) std::cout << to_text(value) << ' ';
    std::cout << '\n';  // flushed by the read
    double loss = 0;
    if (!(std::cin >> loss)) throw std::runtime_error("expected a loss");
    observations.push_back({.point = &points.back(), .loss = loss});
  }
}

}  // namespace
}  // namespace shardboost

int main(int count, char** words) try {
  shardboost::search({words + 1, words + count});
} catch (const std::exception& error) {
  std::cerr << "tpe_driver: " << error.what() << '\n';
  return 1;
}
