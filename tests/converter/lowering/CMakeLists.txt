weightmap_add_tests(lowering_tests weightmap::converter)
