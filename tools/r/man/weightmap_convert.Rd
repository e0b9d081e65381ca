\name{weightmap_convert}
\alias{weightmap_convert}
\title{Convert Keras and TensorFlow Models}
\description{
  Converts each source into a \file{.wmap} container, without Python. That is needed only once for a model.
}
\usage{
weightmap_convert(source, output = NULL, architecture = NULL, dtype = NULL,
  signature = NULL, input_nodes = NULL, output_nodes = NULL, fix = NULL,
  define = NULL, keep_training_state = FALSE, require_graph = FALSE)
}
\arguments{
  \item{source}{Paths: Keras \file{.h5} or \file{.keras} files, SavedModel folders, checkpoints or frozen graphs.}
  \item{output}{The container or, for several sources, a folder. By default \file{NAME.wmap} in the working directory.
    An older container is replaced; any other file is an error.}
  \item{architecture}{A JSON file of the model's config, to join to a file of weights.}
  \item{dtype}{\code{"f16"}, \code{"bf16"} or \code{"int8"}, to store large matrices in fewer bits.}
  \item{signature}{The signature of a SavedModel to run.}
  \item{input_nodes}{Layers or nodes to feed instead of computing them.}
  \item{output_nodes}{Layers or nodes to take as the outputs.}
  \item{fix}{Values for scalars of a TensorFlow graph, as in \code{list(training = FALSE)}.}
  \item{define}{What a Lambda or custom layer computes, as in \code{list(Lambda = "x / 255")}.}
  \item{keep_training_state}{Whether to keep the state of the optimizer and the metrics.}
  \item{require_graph}{Whether to fail, rather than warn, where a container could not predict.}
}
\value{
  The paths of the containers. If a source fails, the others are still converted before the error is raised.
}
\seealso{\code{\link{weightmap_load}}}
\examples{
source <- system.file("extdata", "digits.h5", package = "weightmap")
weightmap_convert(source, tempfile(fileext = ".wmap"))
}
