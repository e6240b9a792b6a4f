find_package(ZLIB REQUIRED)

shardboost_tests(io
  SOURCES ambiguous_text_test.cpp notation_test.cpp
          categories_test.cpp columns_test.cpp decoding_test.cpp dialects_test.cpp ranking_test.cpp sources_test.cpp times_test.cpp
          delimited_test.cpp formats_test.cpp forms_test.cpp model_file_test.cpp output_test.cpp
          reading.cpp report_test.cpp
  LIBRARIES shardboost_io shardboost_cpu shardboost_dist ZLIB::ZLIB ${ZSTD_LIBRARY})
target_compile_definitions(io_tests PRIVATE SHARDBOOST_DEFAULT_TEST_DATA="${PROJECT_SOURCE_DIR}/../shared/data")
