# The test is C99. The program that runs it makes the containers, so that it needs no converter.
add_executable(c_interface c_interface.c)
set_target_properties(c_interface PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF LINKER_LANGUAGE CXX)
target_link_libraries(c_interface PRIVATE weightmap::c)

weightmap_add_tests(c_tests)
add_dependencies(c_tests c_interface)
