paging_modes <- c("lazy", "background", "prefault", "lock", "read")

namespace <- environment()

# R would otherwise unpack each function at its first call, which takes longer than loading a model does.
.onLoad <- function(libname, pkgname) {
  mget(c("weightmap_load", "whole_number", "handle_of", "predict.weightmap_model", "paging_modes"), namespace)
}

# NA for NULL, which leaves the runtime's default.
whole_number <- function(value, name, lowest = 1) {
  if (is.null(value)) {
    return(NA_real_)
  }
  if (!is.numeric(value) || length(value) != 1 || !isTRUE(value >= lowest && value < 2^53 && value == trunc(value))) {
    stop(name, " must be a whole number from ", lowest, call. = FALSE)
  }
  as.double(value)
}

weightmap_load <- function(path, paging = "lazy", threads = NULL, max_scratch_bytes = NULL) {
  if (!is.character(path) || length(path) != 1 || is.na(path)) {
    stop("path must be one file name; for several, use lapply(paths, weightmap_load)", call. = FALSE)
  }
  mode <- match(paging, paging_modes)
  if (length(mode) != 1 || is.na(mode)) {
    stop("paging must be one of ", toString(paging_modes), call. = FALSE)
  }
  path <- path.expand(path)
  if (!startsWith(path, "/")) {
    path <- file.path(getwd(), path)
  }
  opened <- .Call(C_open_model, path, mode - 1L)
  # What is open lives in an environment, so that a copy can open the file again in place. Its parent is the namespace,
  # which R therefore loads wherever the model arrives, and with it the methods.
  session <- new.env(hash = FALSE, parent = namespace)
  session$handle <- opened[[1]]
  model <- list(
    path = path, hash = opened[[2]], paging = paging, threads = whole_number(threads, "threads"),
    max_scratch_bytes = whole_number(max_scratch_bytes, "max_scratch_bytes", 0), session = session
  )
  class(model) <- "weightmap_model"
  model
}

# A pointer is null after readRDS, and in a worker that is not a fork.
handle_of <- function(model) {
  if (!inherits(model, "weightmap_model")) {
    stop("expected a model from weightmap_load", call. = FALSE)
  }
  session <- .subset2(model, "session")
  if (!.Call(C_is_open, session$handle)) {
    opened <- .Call(C_open_model, model$path, match(model$paging, paging_modes) - 1L)
    if (opened[[2]] != model$hash) {
      stop(
        model$path, ": the content differs from the model that was saved: expected the hash ", model$hash,
        ", found ", opened[[2]], "; put that file back, or load this one with weightmap_load",
        call. = FALSE
      )
    }
    session$handle <- opened[[1]]
  }
  session$handle
}

weight_listing <- function(model) {
  handle <- handle_of(model)
  tensors <- .Call(C_model_tensors, handle)
  count <- .Call(C_model_metadata, handle, "weight_count")
  if (is.null(count)) tensors else lapply(tensors, `[`, seq_len(as.integer(count)))
}

weightmap_weights <- function(model, names = NULL) {
  if (is.null(names)) {
    names <- weight_listing(model)$name
  }
  handle <- handle_of(model)
  sapply(enc2utf8(names), function(name) .Call(C_read_tensor, handle, name), simplify = FALSE)
}
