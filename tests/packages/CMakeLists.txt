# The linker would merge any of these with an application's own copy of the library, from whatever release.
set(libraries $<TARGET_FILE:weightmap_runtime>)
if(WEIGHTMAP_BUILD_CONVERTER)
  list(APPEND libraries $<TARGET_FILE:weightmap_exchange> $<TARGET_FILE:weightmap_converter>)
endif()
add_test(NAME header_libraries_are_private COMMAND "${CMAKE_NM}" --demangle --extern-only ${libraries})
set_tests_properties(header_libraries_are_private PROPERTIES
                     FAIL_REGULAR_EXPRESSION "[^_a-z:](flatbuffers|hwy|highwayhash|rapidjson|protozero|util|farmhash[a-z]*)::;[^_a-z:]kissfft<; [A-Za-z] XXH")
