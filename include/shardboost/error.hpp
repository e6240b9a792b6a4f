#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

namespace shardboost {

enum class ErrorCode : std::uint8_t {
  bad_input,       // data or files, or anything that has no code of its own
  unknown_option,  // or one that the call does not take
  bad_value,
  missing_option,
  conflict,   // between two options
  too_large,  // for the memory that may be taken
};

// The enumerator's name, which ends in a null character.
constexpr std::string_view name_of(ErrorCode code) {
  switch (code) {
    case ErrorCode::unknown_option:
      return "unknown_option";
    case ErrorCode::bad_value:
      return "bad_value";
    case ErrorCode::missing_option:
      return "missing_option";
    case ErrorCode::conflict:
      return "conflict";
    case ErrorCode::too_large:
      return "too_large";
    default:
      return "bad_input";
  }
}

// Bad data, options or files: something that the user can mend. Commands exit with status 2.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
  InputError(const std::string& message, ErrorCode code, std::string option)
      : std::runtime_error(message), code_(code), option_(std::move(option)) {}

  [[nodiscard]] ErrorCode code() const { return code_; }
  // The option or parameter that it concerns, such as "fold_kind"; empty if there is no single one.
  [[nodiscard]] const std::string& option() const { return option_; }

 private:
  ErrorCode code_ = ErrorCode::bad_input;
  std::string option_;
};

// A GPU had too little free memory, which another process may yet release.
class OutOfDeviceMemory : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace shardboost
