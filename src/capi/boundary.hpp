#pragma once

#include <cxxabi.h>
#include <fmt/core.h>

#include <exception>

#include "core/params/setting.hpp"
#include "run/observer.hpp"
#include "shardboost/c_api.h"
#include "shardboost/error.hpp"
#include "shardboost/model.hpp"

struct shardboost_model {
  shardboost::Model model;
};

// What every function of the C API does with its arguments and its exceptions.
namespace shardboost::capi {

// Leaves the message for shardboost_last_error().
shardboost_status report(shardboost_status status, const char* message, const char* code = "",
                         const char* option = "") noexcept;

// For shardboost_last_warnings().
void clear_warnings() noexcept;
void add_warning(const std::string& line);
void add_warnings(StoredLog& log);

template <class Work>
shardboost_status guarded(Work work) {
  try {
    clear_warnings();
    work();
    return SHARDBOOST_OK;
  } catch (const InputError& error) {
    return report(SHARDBOOST_BAD_INPUT, error.what(), name_of(error.code()).data(), error.option().c_str());
  } catch (const std::exception& error) {
    return report(SHARDBOOST_FAILED, error.what());
  } catch (const abi::__forced_unwind&) {  // the thread is being cancelled
    throw;
  } catch (...) {
    return report(SHARDBOOST_FAILED, "a callback threw an exception");
  }
}

template <class T>
T& needed(T* pointer, const char* name) {
  if (pointer == nullptr) throw InputError(fmt::format("{} is NULL", name));
  return *pointer;
}

Settings read_settings(const shardboost_setting* list);

}  // namespace shardboost::capi
