"""Running Yosys, nextpnr and ecppack, in their YoWASP builds."""

import hashlib
import re
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

from prism.common import extras
from prism.common.errors import PrismError

_PACKAGES = {"yosys": "yosys", "nextpnr-ecp5": "nextpnr_ecp5", "ecppack": "nextpnr_ecp5"}


def versions() -> dict[str, str]:
    extras.require("synth", "synthesis")
    return {tool: version(f"yowasp-{tool}") for tool in ("yosys", "nextpnr-ecp5")}


def run(tool: str, folder: Path, *arguments: str) -> None:
    """Paths must be relative to `folder`, since a YoWASP tool has a private /tmp."""
    function = f"run_{tool.replace('-', '_')}"
    launch = f"import sys, yowasp_{_PACKAGES[tool]} as tool; sys.exit(tool.{function}(sys.argv[1:]))"
    log = folder / f"{tool}.log"
    quiet = [] if tool == "ecppack" else ["-q", "-l", log.name]
    done = subprocess.run(
        [sys.executable, "-P", "-c", launch, *quiet, *arguments],
        cwd=folder,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    if done.returncode:
        error = re.search(r".*(ERROR|Error): .*", done.stderr)
        cause = error[0] if error else f"status {done.returncode}"
        raise PrismError(f"{log if quiet else folder}: {tool} failed: {cause}")


def yosys(verilog: str, top: str, folder: Path, *commands: str) -> None:
    """Reads the design, then runs the commands."""
    (folder / "yosys-input.v").write_text(_contents_to_files(verilog, folder))
    # Copies of a register that the design marks `keep` share a heavy load, so they must not be merged.
    read = ["read_verilog yosys-input.v", f"hierarchy -top {top}", "proc"]
    keep = ["opt_clean", "setattr -set keep 1 a:keep %a %ci1:+$dff[Q] t:$dff %i"]
    run("yosys", folder, "-p", "; ".join([*read, *keep, *commands]))


def _contents_to_files(verilog: str, folder: Path) -> str:
    """Load memories with $readmemh. Yosys is far slower to read Amaranth's statement for each word."""

    def load(block: re.Match[str]) -> str:
        words = re.findall(r"\[(\d+)\] = \d+'h(\w+);$", block[0], re.MULTILINE)
        contents = "".join(f"@{int(address):x} {word}\n" for address, word in words)
        name = f"memory-{hashlib.sha256(contents.encode()).hexdigest()[:16]}.hex"
        (folder / name).write_text(contents)
        return f'initial $readmemh("{name}", {block[1]});'

    word = r"\[\d+\] = \d+'h\w+;\n"
    return re.sub(rf"initial begin\n +(\S+ ?){word}(?: +\1{word})* +end\b", load, verilog)
