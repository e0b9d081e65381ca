library(testthat)
library(weightmap)

test_check("weightmap")
