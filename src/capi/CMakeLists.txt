shardboost_component(capi file_table.cpp memory_table.cpp)
target_link_libraries(shardboost_capi PUBLIC shardboost_api)

add_library(shardboost_c SHARED c_api.cpp)
target_compile_definitions(shardboost_c PRIVATE SHARDBOOST_VERSION="${PROJECT_VERSION}")
target_include_directories(shardboost_c INTERFACE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(shardboost_c PRIVATE shardboost_capi)
# Its threads wait for the next call, so their code must stay even if it is unloaded.
target_link_options(shardboost_c PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:-z,nodelete)
set_target_properties(shardboost_c PROPERTIES OUTPUT_NAME shardboost LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
install(TARGETS shardboost_c)
install(FILES ${PROJECT_SOURCE_DIR}/include/shardboost/c_api.h DESTINATION include/shardboost)
