shardboost_component(capi file_table.cpp memory_table.cpp)
target_link_libraries(shardboost_capi PUBLIC shardboost_pool)

# It also serves the public C++ headers, whose code the linker would drop from an archive where the C API has no use for it.
add_library(shardboost_c SHARED boundary.cpp c_api.cpp training.cpp $<TARGET_OBJECTS:shardboost_core>)
target_compile_definitions(shardboost_c PRIVATE SHARDBOOST_VERSION="${PROJECT_VERSION}")
target_include_directories(shardboost_c INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(shardboost_c PRIVATE shardboost_capi)
# Its threads wait for the next call, so their code must stay even if it is unloaded.
target_link_options(shardboost_c PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:-z,nodelete)
set_target_properties(shardboost_c PROPERTIES
  OUTPUT_NAME shardboost EXPORT_NAME shardboost VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
