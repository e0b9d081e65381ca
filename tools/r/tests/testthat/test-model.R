test_that("several sources convert in one call, under any name", {
  folder <- file.path(tempfile(), "it's $(a) folder")
  dir.create(folder, recursive = TRUE)
  sources <- file.path(folder, c("a b.keras", "-c;d.keras"))
  file.copy(fixture("flowers"), sources)
  models <- lapply(weightmap_convert(sources, file.path(folder, "out")), weightmap_load)
  expect_keras(Reduce(`+`, lapply(models, predict, keras$flowers$x)) / length(models), keras$flowers$y0)
  expect_error(weightmap_convert(c("missing.h5", sources[[1]]), file.path(folder, "more")), "missing.h5")
  expect_true(file.exists(file.path(folder, "more", "a b.wmap")))
})

test_that("the options reach the converter", {
  output <- tempfile(fileext = ".wmap")
  model <- weightmap_load(weightmap_convert(fixture("people"), output, output_nodes = "cost"))
  expect_identical(summary(model)$outputs$name, "cost")
  expect_error(weightmap_convert(fixture("people"), output, dtype = "f8"), "--dtype")
  expect_error(weightmap_convert(fixture("people"), output, fix = list(training = FALSE)), "--fix")
  expect_error(weightmap_convert(character()), "no source")
})

test_that("a tilde is the home folder", {
  folder <- normalizePath(tempdir())
  from_home <- paste0("~", strrep("/..", lengths(strsplit(path.expand("~"), "/"))), folder)
  skip_if_not(dir.exists(from_home))
  file.copy(fixture("flowers"), folder, overwrite = TRUE)
  weightmap_convert(file.path(from_home, "flowers.keras"), file.path(from_home, "home.wmap"))
  model <- weightmap_load(file.path(from_home, "home.wmap"))
  expect_identical(normalizePath(model$path), file.path(folder, "home.wmap"))
})

test_that("a file that is missing or no container is an error that names it", {
  expect_error(weightmap_load("missing.wmap"), "missing.wmap")
  expect_error(weightmap_load(fixture("flowers")), "flowers.keras")
  expect_error(loaded("flowers", threads = 0.5), "threads must be a whole number")
})

test_that("print and summary describe a model, and its weights are keras's", {
  model <- loaded("flowers")
  expect_output(print(model), "input x: float32 (?, 4)", fixed = TRUE)
  expect_output(print(summary(model)), "15 parameters in 2 tensors.*kind/kernel")
  expect_keras(weightmap_weights(model)[["kind/kernel"]], keras$flowers$w0)
})

test_that("a model survives saveRDS, unless its file has changed", {
  model <- loaded("flowers")
  predict(model, keras$flowers$x)
  saveRDS(model, saved <- tempfile())
  expect_keras(predict(readRDS(saved), keras$flowers$x), keras$flowers$y0)
  weightmap_convert(fixture("steps"), model$path)
  expect_error(predict(readRDS(saved), keras$flowers$x), "differs from the model that was saved")
  expect_keras(predict(model, keras$flowers$x), keras$flowers$y0)
})

test_that("workers predict, forked or new, without loading the package themselves", {
  models <- list(loaded("flowers"), loaded("flowers"))
  x <- keras$flowers$x[rep(1:3, 1e4), ]
  expected <- keras$flowers$y0[rep(1:3, 1e4), ]
  predict(models[[1]], x)
  expect_keras(parallel::mclapply(models, predict, x, mc.cores = 2)[[1]], expected)
  cluster <- parallel::makeCluster(1)
  on.exit(parallel::stopCluster(cluster))
  expect_keras(parallel::parLapply(cluster, models, predict, x)[[2]], expected)
})
