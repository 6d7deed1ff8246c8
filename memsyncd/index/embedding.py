"""The local embedding model. Only `install` uses the network, and it sends no note."""

import os
import shlex
import shutil
import sys
from importlib.util import find_spec
from typing import Any

from memsyncd.errors import MemsyncError, Refused
from memsyncd.index import vectors
from memsyncd.places import Places

DEFAULT = "Xenova/all-MiniLM-L6-v2"
_LIBRARIES = ("huggingface_hub", "numpy", "onnxruntime", "tokenizers")
_MOST_TOKENS = 256


def has_libraries() -> bool:
    return all(map(find_spec, _LIBRARIES))


class Model:
    def __init__(self, folder: str) -> None:
        import onnxruntime
        from tokenizers import Tokenizer

        onnxruntime.disable_telemetry_events()
        tokenizer = Tokenizer.from_file(f"{folder}/tokenizer.json")
        tokenizer.padding = tokenizer.truncation = None
        self._tokenizer = tokenizer.compile()
        self._network = onnxruntime.InferenceSession(
            f"{folder}/model.onnx", providers=["CPUExecutionProvider"]
        )

    def embed(self, text: str) -> bytes:
        """The mean of its tokens' vectors at length 1, as 32-bit floats."""
        import numpy

        ids = list(self._tokenizer.encode(text[: _MOST_TOKENS * 8]).ids)
        tokens = numpy.array([ids[:-1][: _MOST_TOKENS - 1] + ids[-1:]], numpy.int64)
        inputs: dict[str, Any] = {
            "input_ids": tokens,
            "attention_mask": tokens * 0 + 1,
            "token_type_ids": tokens * 0,
        }
        given = {each.name: inputs[each.name] for each in self._network.get_inputs()}
        mean = self._network.run(None, given)[0][0].mean(axis=0)
        return bytes((mean / numpy.linalg.norm(mean)).astype(numpy.float32).tobytes())


def load(folder: str) -> Model | None:
    """None without the libraries or with a broken model, so that search goes on by words."""
    try:
        return Model(folder)
    except Exception:  # Neither library has a class of its own for a file that it cannot read.
        return None


def install(places: Places, source: str) -> None:
    """From a folder, or from the Hugging Face Hub by name."""
    if not has_libraries():
        # Any other pip would look for the name on a package index.
        command = shlex.join([sys.executable, "-m", "pip", "install", "memsync[meaning]"])
        raise Refused("search by meaning is an optional extra", f"install it with: {command}")
    fresh = f"{places.model}.new"
    shutil.rmtree(fresh, ignore_errors=True)
    os.mkdir(fresh, 0o700)
    try:
        for name in ("tokenizer.json", "onnx/model.onnx"):
            shutil.copyfile(_fetched(source, name, f"{fresh}/download"), f"{fresh}/{os.path.basename(name)}")
        shutil.rmtree(f"{fresh}/download", ignore_errors=True)
        Model(fresh).embed("a test")
    except Exception as error:
        shutil.rmtree(fresh)
        hint = "give a folder or a Hub repository that has tokenizer.json and onnx/model.onnx"
        raise MemsyncError(f"{source} cannot be used: {str(error).strip()[:200]}", hint) from error
    remove(places)
    os.rename(fresh, places.model)


def _fetched(source: str, name: str, folder: str) -> str:
    if os.path.isdir(source):
        return f"{source}/{name if os.path.exists(f'{source}/{name}') else os.path.basename(name)}"
    from huggingface_hub import hf_hub_download

    return str(hf_hub_download(source, name, local_dir=folder))


def remove(places: Places) -> None:
    shutil.rmtree(places.model, ignore_errors=True)
    vectors.discard(places)
