"""Networks trained on ImageNet, from the model hub or from a folder that the user names."""

import logging
from pathlib import Path
from typing import Any

from prism.common.errors import PrismError
from prism.files.weights import read_arrays
from prism.learned.inception import Inception
from prism.learned.networks import loaded
from prism.learned.vgg import Vgg
from prism.models import naming

FILE = "model.safetensors"


def weights_file(name: str, folder: Path | None) -> Path:
    """``FOLDER/NAME/model.safetensors``, or else timm's copy on the hub, which is fetched once."""
    if folder:
        return folder / name / FILE
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if isinstance(cached := try_to_load_from_cache(f"timm/{name}", FILE), str):
        return Path(cached)
    logging.getLogger("prism").info("Fetching timm/%s from the model hub, once", name)
    try:
        return Path(hf_hub_download(f"timm/{name}", FILE))
    except Exception as error:  # the hub's client passes on those of several transports
        raise PrismError(
            f"timm/{name} could not be fetched from the model hub ({type(error).__name__}); "
            f"save it as FOLDER/{name}/{FILE} and pass --backbones FOLDER"
        ) from error


def vgg(depth: int, folder: Path | None) -> Any:
    path = weights_file(f"vgg{depth}.tv_in1k", folder)
    arrays, _ = read_arrays(path, "features.")
    with naming(path):
        return loaded(Vgg(depth), arrays, f"VGG-{depth}")


def inception(folder: Path | None) -> Inception:
    path = weights_file("inception_v3.tv_in1k", folder)
    arrays, _ = read_arrays(path)
    with naming(path):
        return Inception(arrays)
