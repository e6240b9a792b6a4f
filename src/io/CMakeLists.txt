find_package(nlohmann_json 3.10 REQUIRED)
find_path(FAST_FLOAT_INCLUDE_DIR fast_float/fast_float.h REQUIRED)
find_package(ZLIB REQUIRED)
find_path(ZSTD_INCLUDE_DIR zstd.h REQUIRED)
find_library(ZSTD_LIBRARY zstd REQUIRED)
find_path(UTF8PROC_INCLUDE_DIR utf8proc.h REQUIRED)
# Static, since its soname differs between the distributions that one binary runs on.
find_library(UTF8PROC_LIBRARY NAMES libutf8proc.a utf8proc REQUIRED)

shardboost_component(io
  input_file.cpp
  mapping.cpp
  output_file.cpp
  model/export.cpp
  model/export_lightgbm.cpp
  model/export_xgboost.cpp
  model/import.cpp
  model/import_lightgbm.cpp
  model/import_xgboost.cpp
  model/model_file.cpp
  report/report.cpp
  table/class_map.cpp
  table/column_map.cpp
  table/data_paths.cpp
  table/feature_types.cpp
  table/file_features.cpp
  table/foreign_formats.cpp
  table/npy_file.cpp
  table/parquet_file.cpp
  table/prediction_writer.cpp
  table/queries.cpp
  table/row_writer.cpp
  table/side_files.cpp
  table/table.cpp
  table/table_file.cpp
  table/table_reader.cpp
  table/table_share.cpp
  text/cells.cpp
  text/csv_writer.cpp
  text/delimited_file.cpp
  text/dialect.cpp
  text/libsvm_file.cpp
  text/numbers.cpp
  text/record_cursor.cpp
  text/text.cpp
  text/times.cpp)
target_include_directories(shardboost_io SYSTEM PRIVATE ${FAST_FLOAT_INCLUDE_DIR} ${ZSTD_INCLUDE_DIR} ${UTF8PROC_INCLUDE_DIR})
target_link_libraries(shardboost_io
  PUBLIC shardboost_core
  PRIVATE nlohmann_json::nlohmann_json ZLIB::ZLIB ${ZSTD_LIBRARY} ${UTF8PROC_LIBRARY} ${CMAKE_DL_LIBS})

if(TARGET shardboost_arrow)
  add_library(shardboost_parquet MODULE table/parquet/arrow_reader.cpp table/parquet/arrow_values.cpp)
  target_include_directories(shardboost_parquet PRIVATE ${PROJECT_BINARY_DIR}/components/io ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(shardboost_parquet PRIVATE shardboost_arrow fmt::fmt)
  set_target_properties(shardboost_parquet PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} CXX_VISIBILITY_PRESET hidden INSTALL_RPATH $ORIGIN/shardboost)
endif()

include(report/page/embed.cmake)
embed_report_page(${CMAKE_CURRENT_BINARY_DIR}/report_page.inc)
set_source_files_properties(report/report.cpp PROPERTIES INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR})
