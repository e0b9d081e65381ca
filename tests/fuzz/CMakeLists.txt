# The targets are compiled with the tests, so that they keep up with the code. Linking them needs libFuzzer.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(weightmap_fuzz_targets OBJECT ${sources})
target_link_libraries(weightmap_fuzz_targets PUBLIC weightmap::converter weightmap_schema weightmap_dep_protozero
                      weightmap_dep_leveldb weightmap_dep_isal "${WEIGHTMAP_LEVELDB_LIBRARY}")

if(WEIGHTMAP_BUILD_FUZZER)
  add_executable(weightmap-fuzz ../support/container_builder.cpp ../support/files.cpp)
  target_compile_definitions(weightmap-fuzz PRIVATE ${test_folders})
  target_link_libraries(weightmap-fuzz PRIVATE weightmap_fuzz_targets)
  target_link_options(weightmap-fuzz PRIVATE -fsanitize=fuzzer)
  # The mutators take much of the time, and their own coverage would only mislead.
  foreach(target weightmap_fuzz_targets weightmap-fuzz)
    target_compile_options(${target} PRIVATE -O1 -fno-sanitize=fuzzer-no-link,undefined)
  endforeach()
  # With every check, the unrolled kernels take many minutes to compile. They keep those on addresses and indices.
  foreach(name sse4 avx2 avx3 baseline)
    if(TARGET weightmap_kernels_${name})
      target_compile_options(weightmap_kernels_${name} PRIVATE -O1 -fno-sanitize=fuzzer-no-link,undefined
                             -fsanitize=signed-integer-overflow,integer-divide-by-zero)
    endif()
  endforeach()
endif()
