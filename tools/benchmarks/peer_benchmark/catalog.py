"""What is measured: the workloads and the contenders."""

from dataclasses import dataclass
from pathlib import Path

THREADS = (1, 2)
LARGE_BATCH = 32


@dataclass(frozen=True)
class Workload:
    name: str
    predicts: bool = True
    compares_weights: bool = False
    is_recurrent: bool = False

    def sources(self, folder: Path) -> list[Path]:
        return sorted((folder / self.name).glob("*.h5"))


WORKLOADS = (
    Workload("ensemble"),
    Workload("two_input"),
    Workload("speech", compares_weights=True, is_recurrent=True),
    Workload("resnet50", compares_weights=True),
    Workload("mobilenet_v2"),
    Workload("many_tensors", predicts=False, compares_weights=True),
)


@dataclass(frozen=True)
class Format:
    name: str
    made_from: "Format | None" = None  # Otherwise from the Keras file.
    fixes_batch: bool = False  # Static shapes are a peer's fastest, so it gets a model for each batch size.
    is_ours: bool = False  # Converted in every run, since the code under test may have changed.


WMAP = Format("wmap", is_ours=True)
TFLITE = Format("tflite", fixes_batch=True)
ONNX = Format("onnx", fixes_batch=True)


@dataclass(frozen=True)
class Contender:
    name: str
    format: Format | None  # None reads the Keras file itself.
    settings: str
    predicts: bool = True
    reads_weights: bool = False
    is_slow: bool = False  # Takes seconds for a sample, and so gets fewer.
    only_on: str | None = None

    @property
    def is_peer(self) -> bool:
        return not self.name.startswith("weightmap")


CONTENDERS = (
    Contender("weightmap", WMAP, "the Python package", reads_weights=True),
    Contender("weightmap-f16", Format("wmap-f16", is_ours=True), "`--dtype f16`", only_on="speech"),
    Contender("weightmap-bf16", Format("wmap-bf16", is_ours=True), "`--dtype bf16`", only_on="speech"),
    Contender("litert", TFLITE, "built-in kernels, no delegate"),
    Contender("litert-xnnpack", TFLITE, "the XNNPACK delegate"),
    Contender("litert-cached", Format("tflite-cached", TFLITE, True), "XNNPACK, mapping a file of packed weights"),
    Contender("onnxruntime", ONNX, "defaults"),
    Contender("onnxruntime-mapped", Format("onnx-mapped", ONNX, True), "optimised ahead, mapped, no prepacking"),
    Contender("onnxruntime-packed", Format("onnx-packed", ONNX, True), "optimised and prepacked ahead, mapped"),
    Contender("keras", None, "tf_keras, not compiled; the first call eager, later ones traced", is_slow=True),
    Contender("safetensors", Format("safetensors"), "`safe_open` for NumPy", predicts=False, reads_weights=True),
    Contender("h5py", None, "the Keras file", predicts=False, reads_weights=True, is_slow=True),
)

MEASURES = {
    "warm": "load and first prediction from the page cache, private memory, error",
    "cold": "load and first prediction from the disk",
    "steady": "repeated predictions at batch 1, and each workload's roofline",
    "batch": f"repeated predictions at batch {LARGE_BATCH}",
    "weights": "opening a file and reading every weight",
}
