# A project of its own, since libFuzzer needs clang and every line that it steers must be instrumented.
cmake_minimum_required(VERSION 3.22)
project(shardboost_fuzz LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_UNITY_BUILD ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(ZLIB REQUIRED)

cmake_path(SET src NORMALIZE ${PROJECT_SOURCE_DIR}/../../src)
include_directories(${src} ${src}/../include)
link_libraries(fmt::fmt nlohmann_json::nlohmann_json ZLIB::ZLIB zstd ${CMAKE_DL_LIBS})
add_compile_options(-O1 -gline-tables-only -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all)
add_link_options(-fsanitize=fuzzer,address,undefined)

file(GLOB tables CONFIGURE_DEPENDS ${src}/io/*.cpp)
list(FILTER tables EXCLUDE REGEX "/(export|model_|prediction_writer|csv_writer|report)[a-z_]*\\.cpp$")
list(APPEND tables ${src}/core/communicator.cpp ${src}/core/data/feature_source.cpp ${src}/core/data/levels.cpp
                   ${src}/core/util/parallel.cpp)
add_library(tables STATIC ${tables} table_checks.cpp)

file(GLOB params CONFIGURE_DEPENDS ${src}/core/params/*.cpp)
add_library(models STATIC ${params} ${src}/io/model/model_reader.cpp ${src}/io/model/model_writer.cpp)
target_link_libraries(models PUBLIC tables)

foreach(reader text libsvm model)
  add_executable(fuzz_${reader} ${reader}_fuzzer.cpp)
  target_link_libraries(fuzz_${reader} PRIVATE tables)
endforeach()
target_link_libraries(fuzz_model PRIVATE models)
