"""What is measured: the workloads and the contenders."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

THREADS = (1, 2)
LARGE_BATCH = 32
FIRST_FIVE = "the first five"
FAMILIES = "the eight families"


@dataclass(frozen=True)
class Workload:
    name: str
    group: str | None = None  # Those of a group share a geometric mean.
    script: str = "make_workloads.py"
    pattern: str = "*.h5"
    predicts: bool = True
    in_batches: bool = True  # False where a large batch would take each contender many seconds.
    compares_weights: bool = False
    is_recurrent: bool = False

    def sources(self, folder: Path) -> list[Path]:
        return sorted((folder / self.name).glob(self.pattern))


family = partial(Workload, group=FAMILIES, script="make_families.py")

WORKLOADS = (
    Workload("ensemble", FIRST_FIVE),
    Workload("two_input", FIRST_FIVE),
    Workload("speech", FIRST_FIVE, compares_weights=True, is_recurrent=True),
    Workload("resnet50", FIRST_FIVE, compares_weights=True),
    Workload("mobilenet_v2", FIRST_FIVE),
    family("encoder_128"),
    family("encoder_1024", in_batches=False),
    family("tagger", is_recurrent=True),
    family("efficientnet_b0"),
    family("mobilenet_v3"),
    family("densenet121", in_batches=False),
    family("wavenet"),
    family("unet", in_batches=False),
    Workload("minilm", script="make_minilm.py", pattern="saved_model", in_batches=False),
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
TFLITE_INT8 = Format("tflite-int8", fixes_batch=True)
ONNX_INT8 = Format("onnx-int8", ONNX, True)


@dataclass(frozen=True)
class Contender:
    name: str
    format: Format | None  # None reads the Keras file itself.
    settings: str
    predicts: bool = True
    reads_weights: bool = False
    is_slow: bool = False  # Takes seconds for a sample, and so gets fewer.
    in_batches: bool = True  # False for those that are never near the best there.
    only_on: tuple[str, ...] = ()  # Empty for all workloads.
    weights: str = "float32"  # Only contenders with the same weights are compared.

    @property
    def is_peer(self) -> bool:
        return not self.name.startswith("weightmap")


on_speech = partial(Contender, only_on=("speech",))
in_8_bits = partial(Contender, only_on=("speech", "encoder_128"), weights="int8")

CONTENDERS = (
    Contender("weightmap", WMAP, "the Python package", reads_weights=True),
    on_speech("weightmap-f16", Format("wmap-f16", is_ours=True), "`--dtype f16`", weights="f16"),
    on_speech("weightmap-bf16", Format("wmap-bf16", is_ours=True), "`--dtype bf16`", weights="bf16"),
    in_8_bits("weightmap-int8", Format("wmap-int8", is_ours=True), "`--dtype int8`"),
    Contender("litert", TFLITE, "built-in kernels, no delegate", in_batches=False),
    Contender("litert-xnnpack", TFLITE, "the XNNPACK delegate"),
    Contender("litert-cached", Format("tflite-cached", TFLITE, True), "XNNPACK, mapping a file of packed weights"),
    Contender("onnxruntime", ONNX, "defaults"),
    Contender("onnxruntime-mapped", Format("onnx-mapped", ONNX, True), "optimised ahead, mapped, no prepacking"),
    Contender("onnxruntime-packed", Format("onnx-packed", ONNX, True), "optimised and prepacked ahead, mapped"),
    Contender("openvino", Format("openvino", fixes_batch=True), "float32, for latency, from its model cache"),
    in_8_bits("litert-int8", TFLITE_INT8, "dynamic-range quantisation, XNNPACK"),
    in_8_bits("litert-int8-cached", Format("tflite-int8-cached", TFLITE_INT8, True), "the same, with packed weights"),
    in_8_bits("onnxruntime-int8", ONNX_INT8, "dynamic quantisation for each channel"),
    in_8_bits("onnxruntime-int8-mapped", Format("onnx-int8-mapped", ONNX_INT8, True), "the same, not prepacked"),
    in_8_bits("onnxruntime-int8-packed", Format("onnx-int8-packed", ONNX_INT8, True), "the same, prepacked ahead"),
    Contender("keras", None, "tf_keras; the first call eager, later ones traced", is_slow=True, in_batches=False),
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
