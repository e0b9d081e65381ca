weightmap_add_tests(source_tests weightmap::converter)
