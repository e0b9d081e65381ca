weightmap_find_headers(highway hwy/highway.h libhwy-dev)

# Highway's own dispatch needs its shared library, which takes milliseconds to load. So target.cpp is
# compiled once per instruction set, and dispatch.cpp chooses.
set(kernel_folder "${CMAKE_CURRENT_LIST_DIR}")
target_sources(weightmap_runtime PRIVATE "${kernel_folder}/dispatch.cpp")
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64|amd64")
  set(kernel_targets SSE4 AVX2 AVX3)
else()
  set(kernel_targets BASELINE)
endif()

foreach(target IN LISTS kernel_targets)
  string(TOLOWER "${target}" name)
  add_library(weightmap_kernels_${name} OBJECT "${kernel_folder}/target.cpp")
  target_link_libraries(weightmap_kernels_${name} PRIVATE weightmap_schema weightmap_dep_highway)
  target_include_directories(weightmap_kernels_${name} PRIVATE "${PROJECT_SOURCE_DIR}/runtime/include")
  target_compile_definitions(weightmap_kernels_${name} PRIVATE WEIGHTMAP_KERNELS=${name}_kernels)
  if(NOT target STREQUAL "BASELINE")
    target_compile_definitions(weightmap_kernels_${name} PRIVATE HWY_BASELINE_TARGETS=HWY_${target})
  endif()
  # Unoptimised, every vector operation is a call, and a debug build could not run a real model.
  target_compile_options(weightmap_kernels_${name} PRIVATE -O2)
  target_sources(weightmap_runtime PRIVATE $<TARGET_OBJECTS:weightmap_kernels_${name}>)
endforeach()
