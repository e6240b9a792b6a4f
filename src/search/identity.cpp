#include "search/identity.hpp"

#include <fmt/core.h>

#include <array>
#include <vector>

#include "core/params/convert.hpp"
#include "core/params/table.hpp"
#include "dist/world.hpp"
#include "search/packer.hpp"
#include "shardboost/error.hpp"

namespace shardboost {
namespace {

struct SearchSetting {
  std::string name;
  std::string value;
  bool matters = true;
};

std::vector<SearchSetting> search_settings(const SearchSpec& spec) {
  constexpr std::array kSamplers = {"grid", "random", "tpe"};
  constexpr std::array kPruners = {"none", "median", "asha"};
  const Pruner& pruner = spec.pruner;
  return {{"sampler", kSamplers.at(static_cast<std::size_t>(spec.sampler))},
          {"pruner", kPruners.at(static_cast<std::size_t>(pruner.kind))},
          {"the search's seed", std::to_string(spec.seed), spec.sampler != SamplerKind::grid},
          {"lookahead", std::to_string(spec.lookahead), spec.adapts()},
          {"first_rung", std::to_string(pruner.first_rung), pruner.kind != PrunerKind::none},
          {"reduction", std::to_string(pruner.reduction), pruner.kind == PrunerKind::asha}};
}

Identity default_settings(int rules_version) {
  Identity defaults = identity_of(default_params(rules_version));
  for (const SearchSetting& setting : search_settings({})) defaults[setting.name] = setting.value;
  return defaults;
}

// Calls phrase(name, one's value, the other's) for each name on which they differ, and joins the results.
template <class Phrase>
std::string list_differences(const Identity& one, const Identity& other, const Phrase& phrase) {
  Identity names = one;
  names.insert(other.begin(), other.end());
  std::string list;
  for (const auto& entry : names) {
    const auto value_in = [&](const Identity& identity) {
      return identity.contains(entry.first) ? identity.at(entry.first) : "unset";
    };
    if (value_in(one) == value_in(other)) continue;
    list += (list.empty() ? "" : "; ") + phrase(entry.first, value_in(one), value_in(other));
  }
  return list;
}

}  // namespace

std::string digest_text(std::uint64_t digest) { return fmt::format("#{:016x}", digest); }

std::string describe(const Dimension& dimension) {
  if (const Interval* interval = dimension.interval()) {
    std::string range = fmt::format("{} to {}", interval->low, interval->high);
    if (interval->log) return range + " on a log scale";
    // Integers have a step of 1 without being given one.
    const bool is_usual =
        !interval->step || (interval->step == 1 && find_param(dimension.parameter())->is_integer());
    return is_usual ? range : fmt::format("{} in steps of {}", range, *interval->step);
  }
  std::string list;
  for (std::int64_t i = 0; i < dimension.size(); ++i)
    list += (i == 0 ? "" : ", ") + to_text(dimension.nth(i));
  return "[" + list + "]";
}

Identity identity_of(const Params& params) {
  Identity identity;
  for (const Setting& setting : settings_of(params)) identity[setting.name] = to_text(setting.value);
  return identity;
}

Identity identity_of(const Strategy& strategy) {
  Identity identity = strategy.space().corner_values();
  for (const Dimension& dimension : strategy.space().dimensions()) {
    identity[std::string(dimension.parameter())] = describe(dimension);
    std::string& order = identity["the list of searched parameters"];
    order.append(order.empty() ? "" : ", ").append(dimension.parameter());
  }
  for (const SearchSetting& setting : search_settings(strategy.spec())) {
    if (setting.matters) identity[setting.name] = setting.value;
  }
  return identity;
}

int rules_of(const Identity& identity) {
  const auto found = identity.find("rules_version");
  return found == identity.end() ? 1 : static_cast<int>(as_integer(found->second).value_or(kNewestRules));
}

std::string differences(Identity stored, const Identity& now) {
  const Identity defaults = default_settings(rules_of(stored));
  if (now.contains("rules_version")) stored.emplace("rules_version", "1");
  for (const auto& [name, value] : now) {
    if (value == (defaults.contains(name) ? defaults.at(name) : digest_text(0))) stored.emplace(name, value);
  }
  return list_differences(stored, now,
                          [](const std::string& name, const std::string& was, const std::string& is) {
                            return was.starts_with('#') || is.starts_with('#')
                                       ? name + " changed"
                                       : fmt::format("{} was {} and is now {}", name, was, is);
                          });
}

void check_ranks_agree(Communicator& ranks, const Identity& identity) {
  const std::string mine = pack(identity);
  const std::string first = gather_text(ranks, ranks.rank() == 0 ? mine : "").front();
  const auto phrase = [](const std::string& name, const std::string& here, const std::string& there) {
    if (here.starts_with('#') && there.starts_with('#')) return name + " has other contents";
    const auto shown = [](const std::string& value) { return value.starts_with('#') ? "present" : value; };
    return fmt::format("{} is {} there, and {} on rank 0", name, shown(here), shown(there));
  };
  fail_together(ranks, [&] {
    if (mine == first) return;
    throw InputError(fmt::format(
        "rank {} on {} differs from rank 0: {}. Give every host the same program, options and files",
        ranks.rank(), host_name(), list_differences(identity, unpack_identity(first), phrase)));
  });
}

std::string pack(const Identity& identity) {
  Packer packer;
  for (const auto& [name, value] : identity) packer.text(name).text(value);
  return packer.take();
}

Identity unpack_identity(std::string_view bytes) {
  Identity identity;
  for (Unpacker unpacker(bytes); !unpacker.done();) {
    const std::string name(unpacker.text());
    identity[name] = unpacker.text();
  }
  return identity;
}

}  // namespace shardboost
