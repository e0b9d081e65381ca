set(public_headers $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
                   $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)

# weightmap::exchange is the part that needs no HDF5, so that `weightmap` can link it and still start quickly.
file(GLOB_RECURSE exchange_sources CONFIGURE_DEPENDS src/io/*.cpp src/export/*.cpp)
add_library(weightmap_exchange STATIC ${exchange_sources})
add_library(weightmap::exchange ALIAS weightmap_exchange)
set_target_properties(weightmap_exchange PROPERTIES EXPORT_NAME exchange)
target_include_directories(weightmap_exchange PUBLIC ${public_headers} $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
target_link_libraries(weightmap_exchange PUBLIC weightmap::runtime
                      PRIVATE $<BUILD_INTERFACE:weightmap_dep_rapidjson> PkgConfig::weightmap_zlib
                              PkgConfig::weightmap_deflate)
if(WEIGHTMAP_PORTABLE_POSIX)
  set_source_files_properties(src/io/pending_file.cpp PROPERTIES COMPILE_DEFINITIONS WEIGHTMAP_PORTABLE_POSIX)
endif()
weightmap_unity_build(weightmap_exchange)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
list(REMOVE_ITEM sources ${exchange_sources})
add_library(weightmap_converter STATIC ${sources})
add_library(weightmap::converter ALIAS weightmap_converter)
set_target_properties(weightmap_converter PROPERTIES EXPORT_NAME converter)
target_include_directories(weightmap_converter PUBLIC ${public_headers})
target_link_libraries(weightmap_converter PUBLIC weightmap::runtime weightmap::exchange
                      PRIVATE $<BUILD_INTERFACE:weightmap_schema> $<BUILD_INTERFACE:weightmap_dep_protozero>
                              PkgConfig::weightmap_zlib PkgConfig::weightmap_isal Snappy::snappy HDF5::HDF5)
# The bytes of a container must not depend on whether the compiler fuses a product with a sum.
set_source_files_properties(src/writer/quantizer.cpp PROPERTIES COMPILE_OPTIONS -ffp-contract=off)
weightmap_unity_build(weightmap_converter)
if(NOT WEIGHTMAP_UNITY_BUILD)
  # Reading these takes longer than compiling most files does.
  target_precompile_headers(weightmap_converter PRIVATE <algorithm> <filesystem> <functional> <map> <set> <unordered_map>
                            <schema/graph_generated.h>)
endif()
