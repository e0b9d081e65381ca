weightmap_convert <- function(source, output = NULL, architecture = NULL, dtype = NULL, signature = NULL,
                              input_nodes = NULL, output_nodes = NULL, fix = NULL, define = NULL,
                              keep_training_state = FALSE, require_graph = FALSE) {
  if (!is.character(source) || anyNA(source)) {
    stop("source must be file names; save a keras model to a file first", call. = FALSE)
  }
  if (length(source) == 0) {
    stop("there is no source to convert; does the pattern match any file?", call. = FALSE)
  }
  if (length(output) > 1) {
    stop("output must be one path: for several sources, a folder", call. = FALSE)
  }
  words <- c(
    flags("output", if (!is.null(output)) path.expand(output)),
    flags("architecture", if (!is.null(architecture)) path.expand(architecture)),
    flags("dtype", dtype), flags("signature", signature),
    flags("input-node", input_nodes), flags("output-node", output_nodes),
    flags("fix", assignments(lapply(fix, as.double), "fix")), flags("define", assignments(define, "define")),
    if (isTRUE(keep_training_state)) "--keep-training-state", if (isTRUE(require_graph)) "--require-graph"
  )
  results <- run_converter(c("convert", "--json", words, "--", path.expand(source)))$results
  failed <- Filter(function(result) !result$ok, results)
  if (length(failed) > 0) {
    stop(paste(vapply(failed, function(result) result$error$message, ""), collapse = "\n"), call. = FALSE)
  }
  for (result in results) {
    report_remarks(result)
  }
  vapply(results, function(result) result$output, "")
}

flags <- function(name, values) {
  if (length(values) > 0) paste0("--", name, "=", values)
}

assignments <- function(values, argument) {
  if (length(values) == 0) {
    return(NULL)
  }
  if (is.null(names(values)) || any(names(values) == "") || any(lengths(values) != 1)) {
    stop(argument, " must be a list with one value under each name", call. = FALSE)
  }
  paste0(names(values), "=", unlist(values))
}

report_remarks <- function(result) {
  for (note in result$notes) {
    message(result$source, ": ", note)
  }
  if (!result$graph) {
    warning(result$source, ": the container has the weights, but cannot predict: ", result$no_graph_reason,
      call. = FALSE
    )
  }
}

# It is another process, so HDF5 is never loaded into R, and a damaged file cannot crash it.
run_converter <- function(words) {
  program <- system.file("bin", "weightmap-convert", package = "weightmap", mustWork = TRUE)
  files <- tempfile(c("report", "errors", "command"))
  on.exit(unlink(files))
  # In a script, since the system limits the length of a single argument, which is how R passes a command.
  writeLines(paste(c("exec", shQuote(c(program, words))), collapse = " "), files[[3]], useBytes = TRUE)
  status <- suppressWarnings(system2("sh", shQuote(files[[3]]), stdout = files[[1]], stderr = files[[2]]))
  if (!isTRUE(file.size(files[[1]]) > 0)) {
    reason <- paste(readLines(files[[2]], warn = FALSE), collapse = "\n")
    stop("the conversion was interrupted, or ended with status ", status, if (reason != "") ": ", reason, call. = FALSE)
  }
  report <- jsonlite::read_json(files[[1]])
  if (!is.null(report$error)) {
    stop(report$error$message, call. = FALSE)
  }
  report
}
