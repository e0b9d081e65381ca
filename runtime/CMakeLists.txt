add_subdirectory(src/kernels)  # Sets kernel_sources.

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
list(FILTER sources EXCLUDE REGEX "/src/kernels/")
if(WEIGHTMAP_PORTABLE_POSIX OR NOT CMAKE_SYSTEM_NAME STREQUAL "Linux")
  list(FILTER sources EXCLUDE REGEX "_linux\\.cpp$")
else()
  list(FILTER sources EXCLUDE REGEX "_posix\\.cpp$")
endif()
add_library(weightmap_runtime STATIC ${sources} ${kernel_sources})
add_library(weightmap::runtime ALIAS weightmap_runtime)
set_target_properties(weightmap_runtime PROPERTIES EXPORT_NAME runtime)
target_compile_features(weightmap_runtime PUBLIC cxx_std_20)
target_include_directories(weightmap_runtime PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
                                                    $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_compile_definitions(weightmap_runtime PRIVATE WEIGHTMAP_VERSION="${PROJECT_VERSION}")
target_link_libraries(weightmap_runtime PUBLIC Threads::Threads
                      PRIVATE $<BUILD_INTERFACE:weightmap_schema> $<BUILD_INTERFACE:weightmap_dep_xxhash>
                              $<BUILD_INTERFACE:weightmap_dep_kissfft> $<BUILD_INTERFACE:weightmap_dep_highwayhash>)
weightmap_embed_farmhash(weightmap_runtime)

# Unoptimised, xxHash is many times slower, and with it every test.
set_property(SOURCE src/base/hash.cpp src/base/hash_avx2.cpp APPEND PROPERTY COMPILE_OPTIONS -O2)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64|amd64")
  set_property(SOURCE src/base/hash_avx2.cpp APPEND PROPERTY COMPILE_OPTIONS -mavx2)
endif()

weightmap_unity_build(weightmap_runtime)
