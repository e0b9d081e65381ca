cmake_minimum_required(VERSION 3.22)
project(weightmap VERSION 1.1.0 LANGUAGES C CXX
        DESCRIPTION "Memory-mapped Keras models that open in microseconds")

option(WEIGHTMAP_BUILD_CONVERTER "Build the converter and the command line (needs HDF5)" ON)
option(WEIGHTMAP_BUILD_SERVER "With the command line, build `weightmap serve` (needs Boost's headers)" ON)
option(WEIGHTMAP_BUILD_DECODERS "With the command line, let `predict` read tables, images and audio" ON)
option(WEIGHTMAP_BUILD_TESTS "Build the tests (needs Catch2)" OFF)
option(WEIGHTMAP_BUILD_FUZZER "Link the fuzz targets with libFuzzer, as tests/fuzz/run does (needs Clang)" OFF)
option(WEIGHTMAP_PORTABLE_POSIX "Use plain POSIX calls only, and none that are particular to Linux" OFF)
option(WEIGHTMAP_WARNINGS_AS_ERRORS "Treat compiler warnings as errors" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
# Options are set with designated initialisers, which leave fields out on purpose.
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wno-missing-field-initializers)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION MATCHES "^12\\.")
  add_compile_options(-Wno-restrict)  # GCC 12 reports it falsely inside std::string.
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  add_compile_options(-Wno-subobject-linkage)  # It takes the files of a unity build for headers.
endif()
if(WEIGHTMAP_WARNINGS_AS_ERRORS)
  add_compile_options(-Werror)
endif()

include(GNUInstallDirs)
include(tools/cmake/dependencies.cmake)
include(tools/cmake/unity.cmake)

add_subdirectory(schema)
add_subdirectory(runtime)
if(WEIGHTMAP_BUILD_CONVERTER)
  add_subdirectory(converter)
endif()
add_subdirectory(tools)
if(WEIGHTMAP_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
