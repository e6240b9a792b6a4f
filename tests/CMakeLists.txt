find_package(GTest REQUIRED)
add_custom_target(test_programs)

# Tests spend their time in the library, and optimising them would double the time to build them.
add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-O0>)

# Declares the test program NAME_tests. Its tests include helpers as "support/file.hpp".
function(shardboost_tests name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${name}_tests ${arg_SOURCES})
  target_include_directories(${name}_tests PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${name}_tests PRIVATE ${arg_LIBRARIES} GTest::gmock GTest::gtest_main)
  set_target_properties(${name}_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  add_dependencies(test_programs ${name}_tests)
  add_test(NAME ${name} COMMAND ${name}_tests)
endfunction()

foreach(suite core params dist io search run training capi)
  add_subdirectory(${suite})
endforeach()
