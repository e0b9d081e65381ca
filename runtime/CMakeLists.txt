add_subdirectory(src/kernels)  # Sets kernel_sources.

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
list(FILTER sources EXCLUDE REGEX "/runtime/src/(kernels|c)/")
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

# The C interface. The static library has it too, for those who want no libweightmap.so beside their program.
file(GLOB c_sources CONFIGURE_DEPENDS src/c/*.cpp)
add_library(weightmap_c_objects OBJECT ${c_sources})
target_include_directories(weightmap_c_objects PRIVATE include "${PROJECT_SOURCE_DIR}")
weightmap_unity_build(weightmap_c_objects)
target_sources(weightmap_runtime PRIVATE $<TARGET_OBJECTS:weightmap_c_objects>)

add_library(weightmap_c SHARED $<TARGET_OBJECTS:weightmap_c_objects>)
add_library(weightmap::c ALIAS weightmap_c)
set(exports "${CMAKE_CURRENT_SOURCE_DIR}/src/c/exports.map")
set_target_properties(weightmap_c PROPERTIES EXPORT_NAME c OUTPUT_NAME weightmap VERSION ${PROJECT_VERSION}
                      SOVERSION ${PROJECT_VERSION_MAJOR} LINK_DEPENDS "${exports}")
target_include_directories(weightmap_c INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
                                                 $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(weightmap_c PRIVATE weightmap_runtime)
if(APPLE)
  target_link_options(weightmap_c PRIVATE "LINKER:-exported_symbol,_weightmap_*")
else()
  # It is never unloaded, since the runtime's workers sleep in its code until the process ends.
  target_link_options(weightmap_c PRIVATE "LINKER:--version-script=${exports},--exclude-libs,ALL,-z,nodelete")
endif()
