# The targets are compiled with the tests, so that they keep up with the code. Linking them needs libFuzzer.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(weightmap_fuzz_targets OBJECT ${sources})
target_link_libraries(weightmap_fuzz_targets PUBLIC weightmap::converter weightmap_schema weightmap_dep_protozero
                      PkgConfig::weightmap_isal leveldb::leveldb)
weightmap_unity_build(weightmap_fuzz_targets)

if(WEIGHTMAP_BUILD_FUZZER)
  add_executable(weightmap-fuzz ../support/container_builder.cpp ../support/files.cpp)
  target_compile_definitions(weightmap-fuzz PRIVATE ${test_folders})
  target_link_libraries(weightmap-fuzz PRIVATE weightmap_fuzz_targets weightmap_server_protocols)
  target_link_options(weightmap-fuzz PRIVATE -fsanitize=fuzzer)
  # The mutators take much of the time, and their own coverage would only mislead.
  foreach(target weightmap_fuzz_targets weightmap-fuzz)
    target_compile_options(${target} PRIVATE -O1 -fno-sanitize=fuzzer-no-link,undefined)
  endforeach()
endif()
