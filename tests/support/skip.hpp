#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <string>

namespace shardboost::test {

// Whether SHARDBOOST_TEST_REQUIRE says that this host has the gpu, mpi or data.
inline bool is_required(const std::string& need) {
  const char* const given = std::getenv("SHARDBOOST_TEST_REQUIRE");
  const std::string list = std::string(",").append(given != nullptr ? given : "").append(",");
  return list == ",all," || list.find(std::string(",").append(need).append(",")) != std::string::npos;
}

}  // namespace shardboost::test

// Ends a test for want of something: as skipped, or as failed if the host should have it.
#define SKIP_FOR_WANT_OF(need, reason)                                                                     \
  do {                                                                                                     \
    if (::shardboost::test::is_required(need)) FAIL() << (reason) << ", but " << (need) << " is required"; \
    GTEST_SKIP() << (reason);                                                                              \
  } while (false)
