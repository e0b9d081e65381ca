# Finds the system's libraries. A missing one stops with the name of the package to install.
list(APPEND CMAKE_MODULE_PATH "${CMAKE_CURRENT_LIST_DIR}")

function(weightmap_require variable what package)
  if(NOT ${variable})
    message(FATAL_ERROR "weightmap needs ${what}. On Debian or Ubuntu: sudo apt-get install ${package}")
  endif()
endfunction()

# weightmap_add_header_library(NAME INCLUDES FOLDER... [RENAME IDENTIFIER...]) defines weightmap_dep_<NAME>.
# The linker keeps one copy of each inline function, so an application that uses another release of the same library
# would run our code against its layout. RENAME gives the library's namespace a name that no one else has.
function(weightmap_add_header_library name)
  cmake_parse_arguments(PARSE_ARGV 1 given "" "" "INCLUDES;RENAME")
  add_library(weightmap_dep_${name} INTERFACE IMPORTED)
  target_include_directories(weightmap_dep_${name} INTERFACE ${given_INCLUDES})
  foreach(identifier IN LISTS given_RENAME)
    target_compile_definitions(weightmap_dep_${name} INTERFACE ${identifier}=weightmap_${identifier})
  endforeach()
endfunction()

include(CheckCXXSourceCompiles)
check_cxx_source_compiles("#include <algorithm>\nint main() { int a[1]{}; std::ranges::stable_sort(a); }"
                          WEIGHTMAP_HAS_RANGE_ALGORITHMS)
if(NOT WEIGHTMAP_HAS_RANGE_ALGORITHMS)
  find_path(WEIGHTMAP_RANGE_V3_INCLUDE_DIR range/v3/algorithm.hpp)
  weightmap_require(WEIGHTMAP_RANGE_V3_INCLUDE_DIR "range-v3 with this standard library" librange-v3-dev)
  include_directories(SYSTEM "${WEIGHTMAP_RANGE_V3_INCLUDE_DIR}")
  add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-include${PROJECT_SOURCE_DIR}/runtime/src/base/ranges_from_range_v3.h>")
endif()

find_package(Threads REQUIRED)
find_package(PkgConfig QUIET)
weightmap_require(PKG_CONFIG_FOUND "pkg-config" pkg-config)

find_program(WEIGHTMAP_FLATC flatc)
weightmap_require(WEIGHTMAP_FLATC "flatc" flatbuffers-compiler)
find_package(FlatBuffers 2.0 CONFIG QUIET)
weightmap_require(FlatBuffers_FOUND "FlatBuffers 2.0 or later" libflatbuffers-dev)
if(TARGET flatbuffers::flatbuffers)
  get_target_property(flatbuffers_includes flatbuffers::flatbuffers INTERFACE_INCLUDE_DIRECTORIES)
else()
  get_target_property(flatbuffers_includes flatbuffers::flatbuffers_shared INTERFACE_INCLUDE_DIRECTORIES)
endif()
weightmap_add_header_library(flatbuffers INCLUDES ${flatbuffers_includes} RENAME flatbuffers)

pkg_check_modules(weightmap_xxhash QUIET libxxhash>=0.8)
weightmap_require(weightmap_xxhash_FOUND "xxHash 0.8 or later" libxxhash-dev)
weightmap_add_header_library(xxhash INCLUDES ${weightmap_xxhash_INCLUDE_DIRS})  # Its functions are all static.

pkg_check_modules(weightmap_highway QUIET libhwy>=1.0)
weightmap_require(weightmap_highway_FOUND "Highway 1.0 or later" libhwy-dev)
weightmap_add_header_library(highway INCLUDES ${weightmap_highway_INCLUDE_DIRS} RENAME hwy)

find_path(WEIGHTMAP_KISSFFT_INCLUDE_DIR kissfft.hh PATH_SUFFIXES kissfft)  # Its package files describe the C library.
weightmap_require(WEIGHTMAP_KISSFFT_INCLUDE_DIR "KISS FFT" libkissfft-dev)
weightmap_add_header_library(kissfft INCLUDES ${WEIGHTMAP_KISSFFT_INCLUDE_DIR} RENAME kissfft)

find_path(WEIGHTMAP_HIGHWAYHASH_INCLUDE_DIR highwayhash/sip_hash.h)  # Its SipHash is all in that header.
weightmap_require(WEIGHTMAP_HIGHWAYHASH_INCLUDE_DIR "HighwayHash" libhighwayhash-dev)
weightmap_add_header_library(highwayhash INCLUDES ${WEIGHTMAP_HIGHWAYHASH_INCLUDE_DIR} RENAME highwayhash)

find_library(WEIGHTMAP_FARMHASH_ARCHIVE libfarmhash.a)
weightmap_require(WEIGHTMAP_FARMHASH_ARCHIVE "FarmHash's static library" libfarmhash-dev)
weightmap_require(CMAKE_OBJCOPY "objcopy" binutils)

# Puts FarmHash's object file into a static library, so that those who link that need nothing more. Its one symbol
# that stays visible gets a name of ours, since TensorFlow has a FarmHash too.
function(weightmap_embed_farmhash target)
  set(object "${CMAKE_CURRENT_BINARY_DIR}/farmhash.o")
  set(fingerprint _ZN4util13Fingerprint64EPKcm)
  add_custom_command(
    OUTPUT "${object}"
    COMMAND "${CMAKE_AR}" x "${WEIGHTMAP_FARMHASH_ARCHIVE}" farmhash.o
    COMMAND "${CMAKE_OBJCOPY}" --redefine-sym ${fingerprint}=weightmap_farmhash_fingerprint64 "${object}"
    COMMAND "${CMAKE_OBJCOPY}" --keep-global-symbol weightmap_farmhash_fingerprint64 "${object}"
    DEPENDS "${WEIGHTMAP_FARMHASH_ARCHIVE}"
    VERBATIM)
  target_sources(${target} PRIVATE "${object}")
endfunction()

if(WEIGHTMAP_BUILD_CONVERTER)
  pkg_check_modules(weightmap_rapidjson QUIET RapidJSON>=1.1)
  weightmap_require(weightmap_rapidjson_FOUND "RapidJSON 1.1 or later" rapidjson-dev)
  weightmap_add_header_library(rapidjson INCLUDES ${weightmap_rapidjson_INCLUDE_DIRS} RENAME rapidjson)

  find_package(Protozero 1.7 QUIET)
  weightmap_require(Protozero_FOUND "protozero 1.7 or later" libprotozero-dev)
  weightmap_add_header_library(protozero INCLUDES ${Protozero_INCLUDE_DIR} RENAME protozero)

  find_package(CLI11 2.1 CONFIG QUIET)
  weightmap_require(CLI11_FOUND "CLI11 2.1 or later" libcli11-dev)

  if(WEIGHTMAP_BUILD_SERVER)
    # conda-forge's headers come without a CMake package.
    find_path(WEIGHTMAP_BOOST_INCLUDE_DIR boost/beast/version.hpp)
    set(boost_is_recent FALSE)
    if(WEIGHTMAP_BOOST_INCLUDE_DIR)
      file(STRINGS "${WEIGHTMAP_BOOST_INCLUDE_DIR}/boost/version.hpp" boost_version REGEX "^#define BOOST_VERSION ")
      string(REGEX MATCH "[0-9]+" boost_version "${boost_version}")
      if(boost_version GREATER_EQUAL 107400)
        set(boost_is_recent TRUE)
      endif()
    endif()
    weightmap_require(boost_is_recent "the headers of Boost 1.74 or later, unless WEIGHTMAP_BUILD_SERVER is off"
                      libboost-dev)
    weightmap_add_header_library(boost INCLUDES ${WEIGHTMAP_BOOST_INCLUDE_DIR})  # No installed library holds any of it.
    # Asio 1.74 otherwise asks libc++ for std::result_of, which C++20 removed.
    target_compile_definitions(weightmap_dep_boost INTERFACE BOOST_ASIO_HAS_STD_INVOKE_RESULT=1)
  endif()

  if(WEIGHTMAP_BUILD_DECODERS)
    set(unless "unless WEIGHTMAP_BUILD_DECODERS is off")
    pkg_check_modules(weightmap_jpeg QUIET IMPORTED_TARGET libjpeg)
    weightmap_require(weightmap_jpeg_FOUND "libjpeg-turbo, ${unless}" libjpeg-dev)
    pkg_check_modules(weightmap_png QUIET IMPORTED_TARGET libpng>=1.6)
    weightmap_require(weightmap_png_FOUND "libpng 1.6 or later, ${unless}" libpng-dev)
    pkg_check_modules(weightmap_sndfile QUIET IMPORTED_TARGET sndfile)
    weightmap_require(weightmap_sndfile_FOUND "libsndfile, ${unless}" libsndfile1-dev)
    find_library(WEIGHTMAP_CSV_LIBRARY csv)
    find_path(WEIGHTMAP_CSV_INCLUDE_DIR csv.h)
    weightmap_require(WEIGHTMAP_CSV_LIBRARY "libcsv, ${unless}" libcsv-dev)
    find_path(WEIGHTMAP_FAST_FLOAT_INCLUDE_DIR fast_float/fast_float.h)
    weightmap_require(WEIGHTMAP_FAST_FLOAT_INCLUDE_DIR "fast_float, ${unless}" libfast-float-dev)
    find_package(Iconv REQUIRED)
    weightmap_add_header_library(decoders INCLUDES ${WEIGHTMAP_CSV_INCLUDE_DIR} ${WEIGHTMAP_FAST_FLOAT_INCLUDE_DIR})
    target_link_libraries(weightmap_dep_decoders INTERFACE PkgConfig::weightmap_jpeg PkgConfig::weightmap_png
                          PkgConfig::weightmap_sndfile "${WEIGHTMAP_CSV_LIBRARY}" Iconv::Iconv)
  endif()

  include("${CMAKE_CURRENT_LIST_DIR}/weightmap-libraries.cmake")
  # Each shared library would add a tenth to the time that `weightmap` takes to start.
  set(usual_suffixes ${CMAKE_FIND_LIBRARY_SUFFIXES})
  list(PREPEND CMAKE_FIND_LIBRARY_SUFFIXES "${CMAKE_STATIC_LIBRARY_SUFFIX}")
  weightmap_find_exchange_libraries()
  set(CMAKE_FIND_LIBRARY_SUFFIXES ${usual_suffixes})
  weightmap_find_converter_libraries()
  if(weightmap_missing_libraries)
    message(FATAL_ERROR "${weightmap_missing_libraries}")
  endif()
endif()
