enable_language(C)
add_executable(c_example ${PROJECT_SOURCE_DIR}/src/capi/example.c)
set_target_properties(c_example PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
target_compile_options(c_example PRIVATE -Wall -Wextra -Wpedantic -Werror)
target_link_libraries(c_example PRIVATE shardboost_c)
add_dependencies(test_programs c_example)
add_test(NAME c_example COMMAND c_example)

shardboost_tests(capi SOURCES c_api_test.cpp remembering_test.cpp sparse_table_test.cpp LIBRARIES shardboost_c)
