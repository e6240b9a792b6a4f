#include "core/params/switches.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <optional>

#include "core/params/names.hpp"
#include "core/params/words.hpp"

namespace shardboost {
namespace {

constexpr int kMostThreads = 4096;
constexpr int kMostGpus = 1024;
constexpr int kMostClasses = 1 << 30;

// The parsed value of the settings called `name`, which must agree.
template <class Parse>
auto read(std::span<const Setting> settings, std::string_view name, Parse parse) {
  std::optional<decltype(parse(settings.front()))> value;
  const Setting* previous = nullptr;
  for (const Setting& setting : settings) {
    if (canonical_name(setting) != name) continue;
    const auto parsed = parse(setting);
    if (previous != nullptr && value != parsed) refuse_conflict(*previous, setting);
    value = parsed;
    previous = &setting;
  }
  return value;
}

int integer_within(const Setting& setting, int low, int high) {
  const auto integer = as_integer(setting.value);
  if (!integer || *integer < low || *integer > high) {
    refuse_value(setting, fmt::format("an integer from {} to {}", low, high));
  }
  return static_cast<int>(*integer);
}

int parse_gpu_number(const Setting& setting) { return integer_within(setting, -1, kMostGpus); }
int parse_threads(const Setting& setting) { return std::max(integer_within(setting, -1, kMostThreads), 0); }
int parse_classes(const Setting& setting) { return integer_within(setting, 0, kMostClasses); }
bool is_gpu_method(const Setting& setting) { return as_word(setting.value) == "gpu_hist"; }

bool is_positive(const Setting& setting) {
  if (const auto level = as_integer(setting.value)) return *level > 0;
  if (const auto truth = as_boolean(setting.value)) return *truth;
  refuse_value(setting, "an integer, true or false");
}

DeviceChoice parse_device(const Setting& setting) {
  constexpr std::string_view kExpected =
      "auto, cpu, cuda, GPUs such as cuda:0,2, or CPU workers such as cpu:4";
  const std::string text = as_word(setting.value);
  if (text == "auto") return {};
  if (text == "cpu") return {DeviceKind::cpu};

  const std::size_t colon = text.find(':');
  if (text.starts_with("cpu:")) {
    const auto workers = as_integer(text.substr(colon + 1));
    if (!workers || *workers < 0 || *workers > kMostGpus) refuse_value(setting, kExpected);
    return {.kind = DeviceKind::cpu, .cpu_workers = std::max(static_cast<int>(*workers), 1)};
  }
  if (!is_one_of(text.substr(0, colon), "cuda gpu cuda_exp")) refuse_value(setting, kExpected);
  DeviceChoice choice{DeviceKind::cuda};
  if (colon == std::string::npos) return choice;
  for (const std::string_view piece : split(std::string_view(text).substr(colon + 1), ',')) {
    const auto ordinal = as_integer(std::string(piece));
    if (!ordinal || *ordinal < 0 || *ordinal > kMostGpus) refuse_value(setting, kExpected);
    choice.ordinals.push_back(static_cast<int>(*ordinal));
  }
  if (choice.ordinals.empty()) refuse_value(setting, kExpected);
  return choice;
}

DeviceChoice device_from(std::span<const Setting> settings) {
  const auto named = read(settings, "device", parse_device);
  const bool gpu_method = read(settings, "tree_method", is_gpu_method).value_or(false);
  const int first = read(settings, "gpu_id", parse_gpu_number).value_or(-1);
  const auto count = read(settings, "n_gpus", parse_gpu_number);

  if (!named && count == 0) return {DeviceKind::cpu};
  DeviceChoice choice = named.value_or(DeviceChoice{gpu_method ? DeviceKind::cuda : DeviceKind::automatic});
  if (choice.kind == DeviceKind::cpu || !choice.ordinals.empty()) return choice;
  choice.ordinals.resize(static_cast<std::size_t>(std::max(count.value_or(first >= 0 ? 1 : 0), 0)));
  std::iota(choice.ordinals.begin(), choice.ordinals.end(), std::max(first, 0));
  return choice;
}

}  // namespace

Switches switches_from(std::span<const Setting> settings) {
  const bool verbose = read(settings, "verbose", is_positive).value_or(true);
  const bool silent = read(settings, "silent", is_positive).value_or(false);
  return {.device = device_from(settings),
          .threads = read(settings, "threads", parse_threads).value_or(0),
          .quiet = silent || !verbose,
          .classes = read(settings, "num_class", parse_classes).value_or(0)};
}

}  // namespace shardboost
