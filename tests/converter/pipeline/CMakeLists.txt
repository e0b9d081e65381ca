weightmap_add_tests(pipeline_tests weightmap::converter)
