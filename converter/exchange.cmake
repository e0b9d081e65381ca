# The part of the converter that needs no HDF5, so that `weightmap` can link it and still start quickly.

weightmap_find_headers(zlib zlib.h zlib1g-dev)
weightmap_find_headers(rapidjson rapidjson/document.h rapidjson-dev)
weightmap_find_static_or_shared(WEIGHTMAP_ZLIB_LIBRARY z zlib1g-dev)

file(GLOB_RECURSE exchange_sources CONFIGURE_DEPENDS src/io/*.cpp src/export/*.cpp)
add_library(weightmap_exchange STATIC ${exchange_sources})
set_target_properties(weightmap_exchange PROPERTIES EXPORT_NAME exchange)
target_include_directories(weightmap_exchange PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_LIST_DIR}/include>
                                                     $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>
                                                     $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(weightmap_exchange PUBLIC weightmap::runtime
                      PRIVATE $<BUILD_INTERFACE:weightmap_dep_zlib>
                              $<BUILD_INTERFACE:weightmap_dep_rapidjson>
                              "${WEIGHTMAP_ZLIB_LIBRARY}")
if(WEIGHTMAP_PORTABLE_POSIX)
  set_source_files_properties(src/io/pending_file.cpp PROPERTIES
                              COMPILE_DEFINITIONS WEIGHTMAP_PORTABLE_POSIX)
endif()

target_link_libraries(weightmap_converter PUBLIC weightmap_exchange)
