# Highway's own dispatch needs its shared library, which takes milliseconds to load. So target.cpp is
# compiled once per instruction set, and dispatch.cpp chooses.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64|amd64")
  set(instruction_sets SSE4 AVX2 AVX3)
else()
  set(instruction_sets BASELINE)
endif()

set(sources "${CMAKE_CURRENT_SOURCE_DIR}/dispatch.cpp")
foreach(instruction_set IN LISTS instruction_sets)
  string(TOLOWER "${instruction_set}" name)
  set(target weightmap_kernels_${name})
  add_library(${target} OBJECT target.cpp)
  target_link_libraries(${target} PRIVATE weightmap_schema weightmap_dep_highway)
  target_include_directories(${target} PRIVATE "${PROJECT_SOURCE_DIR}/runtime/include")
  target_compile_definitions(${target} PRIVATE WEIGHTMAP_KERNELS=${name}_kernels WEIGHTMAP_DOT_KERNELS=${name}_dot_kernels)
  if(NOT instruction_set STREQUAL "BASELINE")
    target_compile_definitions(${target} PRIVATE HWY_BASELINE_TARGETS=HWY_${instruction_set})
  endif()
  if(WEIGHTMAP_BUILD_FUZZER)
    # With every check, the unrolled kernels take many minutes to compile. They keep those on addresses and indices.
    target_compile_options(${target} PRIVATE -O1 -fno-sanitize=fuzzer-no-link,undefined
                           -fsanitize=signed-integer-overflow,integer-divide-by-zero)
  else()
    # Unoptimised, every vector operation is a call, and a debug build could not run a real model.
    target_compile_options(${target} PRIVATE -O2)
  endif()
  list(APPEND sources $<TARGET_OBJECTS:${target}>)
endforeach()
set(kernel_sources ${sources} PARENT_SCOPE)
