#pragma once

#include <cstdint>
#include <string>
#include <string_view>

// Messages name an option as the user would write it. Options are given here with underscores.
namespace shardboost {

enum class FrontEnd : std::uint8_t { command, c, python };

// Each front end has its own copy of the engine. The libraries call this when they are loaded.
void set_front_end(FrontEnd front_end) noexcept;
FrontEnd front_end();

std::string option_name(std::string_view option);                             // --max-bin, or max_bin
std::string option_set_to(std::string_view option, std::string_view choice);  // --device cpu, or device="cpu"

// Advice that takes more than another spelling.
struct Advice {
  // NOLINTNEXTLINE(google-explicit-constructor): a table gives most advice as plain text
  constexpr Advice(const char* for_all = "") : Advice(for_all, for_all, for_all) {}
  constexpr Advice(const char* for_command, const char* for_c, const char* for_python)
      : command(for_command), c(for_c), python(for_python) {}

  [[nodiscard]] std::string text() const;

  std::string_view command;
  std::string_view c;
  std::string_view python;
};

}  // namespace shardboost
