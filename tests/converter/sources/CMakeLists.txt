weightmap_add_tests(sources_tests weightmap::converter)
