weightmap_add_tests(pool_tests)

add_executable(serve-pool "${PROJECT_SOURCE_DIR}/docs/examples/serve_pool.cpp")
target_link_libraries(serve-pool PRIVATE weightmap::runtime)
add_dependencies(pool_tests serve-pool)
