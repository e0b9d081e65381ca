weightmap_find_headers(rapidjson rapidjson/document.h rapidjson-dev)
weightmap_find_headers(isal isa-l/crc.h libisal-dev)
find_library(WEIGHTMAP_ISAL_LIBRARY isal)
weightmap_require(WEIGHTMAP_ISAL_LIBRARY "the library isal" libisal-dev)
find_package(HDF5 1.10.5 QUIET COMPONENTS C)
weightmap_require(HDF5_FOUND "HDF5 1.10.5 or later" libhdf5-dev)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
list(FILTER sources EXCLUDE REGEX "/converter/src/(io|export)/")
add_library(weightmap_converter STATIC ${sources})
add_library(weightmap::converter ALIAS weightmap_converter)
set_target_properties(weightmap_converter PROPERTIES EXPORT_NAME converter)
target_include_directories(weightmap_converter PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
                                                      $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(weightmap_converter PUBLIC weightmap::runtime
                      PRIVATE $<BUILD_INTERFACE:weightmap_schema> $<BUILD_INTERFACE:weightmap_dep_rapidjson>
                              $<BUILD_INTERFACE:weightmap_dep_isal> $<BUILD_INTERFACE:weightmap_dep_zlib>
                              "${WEIGHTMAP_ISAL_LIBRARY}" ${HDF5_C_LIBRARIES})
target_include_directories(weightmap_converter SYSTEM PRIVATE ${HDF5_C_INCLUDE_DIRS})

include(exchange.cmake)
include(src/readers/tensorflow/tensorflow.cmake)
