#include "core/params/wording.hpp"

#include <fmt/core.h>

#include "core/params/words.hpp"

namespace shardboost {
namespace {

FrontEnd own_front_end = FrontEnd::command;

}  // namespace

void set_front_end(FrontEnd front_end) noexcept { own_front_end = front_end; }

FrontEnd front_end() { return own_front_end; }

std::string option_name(std::string_view option) {
  return front_end() == FrontEnd::command ? "--" + replaced(option, '_', '-') : replaced(option, '-', '_');
}

std::string option_set_to(std::string_view option, std::string_view choice) {
  return front_end() == FrontEnd::command ? fmt::format("{} {}", option_name(option), choice)
                                          : fmt::format("{}=\"{}\"", option_name(option), choice);
}

std::string Advice::text() const {
  if (front_end() == FrontEnd::command) return std::string(command);
  return std::string(front_end() == FrontEnd::c ? c : python);
}

}  // namespace shardboost
