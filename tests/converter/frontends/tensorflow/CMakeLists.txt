weightmap_add_tests(tensorflow_graph_tests weightmap::converter FILTER "~[fixture]")

# Each fixture is a test of its own, such as graphs/basic/saved_dense.
set(fixtures "${PROJECT_SOURCE_DIR}/tests/fixtures")
file(GLOB listings CONFIGURE_DEPENDS RELATIVE "${fixtures}" "${fixtures}/graphs/*/*/expected.json")
foreach(listing IN LISTS listings)
  cmake_path(GET listing PARENT_PATH name)
  add_test(NAME ${name} COMMAND tensorflow_graph_tests ${name})
  set_tests_properties(${name} PROPERTIES FAIL_REGULAR_EXPRESSION "No test cases matched")
endforeach()
