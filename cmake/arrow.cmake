# Finds Apache Arrow's C++ libraries, as installed or else in the pyarrow package that launch/arrow.sh fetches.
# If it does, it defines the target shardboost_arrow. With pyarrow, arrow_libraries and arrow_licences list the files
# that an installation gets copies of: the C++ interface changes with each release of Arrow.

option(SHARDBOOST_ARROW "Read Parquet if Apache Arrow is found" ON)
set(oldest_arrow 17)

# Sets `folder` to that of the first pyarrow that is new enough, or to nothing.
function(find_pyarrow folder)
  set(${folder} "" PARENT_SCOPE)
  foreach(python ${Python_EXECUTABLE} ${PROJECT_SOURCE_DIR}/.venv/bin/python python3)
    execute_process(COMMAND ${python} -c "import pyarrow; print(pyarrow.__version__, pyarrow.__path__[0], sep=';')"
                    OUTPUT_VARIABLE found OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
    list(POP_FRONT found version)
    if(version VERSION_GREATER_EQUAL oldest_arrow AND EXISTS "${found}/include/parquet")
      set(${folder} ${found} PARENT_SCOPE)
      return()
    endif()
  endforeach()
endfunction()

if(SHARDBOOST_ARROW)
  find_package(Parquet CONFIG QUIET)
  if(Parquet_FOUND AND Parquet_VERSION VERSION_GREATER_EQUAL oldest_arrow)
    add_library(shardboost_arrow INTERFACE IMPORTED)
    target_link_libraries(shardboost_arrow INTERFACE Parquet::parquet_shared)
  else()
    find_pyarrow(pyarrow)
    if(pyarrow)
      file(GLOB arrow_libraries ${pyarrow}/libparquet.so.* ${pyarrow}/libarrow.so.*)
      add_library(shardboost_arrow INTERFACE IMPORTED)
      target_include_directories(shardboost_arrow INTERFACE ${pyarrow}/include)
      target_link_libraries(shardboost_arrow INTERFACE ${arrow_libraries})
      file(GLOB arrow_licences ${pyarrow}-*.dist-info/licenses/*.txt ${pyarrow}-*.dist-info/*.txt)
      list(FILTER arrow_licences INCLUDE REGEX "LICENSE|NOTICE")
    endif()
  endif()
endif()

if(NOT TARGET shardboost_arrow)
  message(STATUS "Building without Apache Arrow (${oldest_arrow} or later): Parquet files are refused")
endif()
