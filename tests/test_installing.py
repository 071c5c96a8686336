"""The package as users get it. The slow tests install from the package index, into a few gigabytes."""

import ctypes.util
import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest

from prism.common import extras

ROOT = Path(__file__).parents[1]
FOLDERS = ("common", "constraints", "fixed_point", "golden", "hdl", "learned", "sim")
QUICK = ("--preset", "realtime")

pytestmark = pytest.mark.skipif(
    os.name != "posix" or not (ROOT / ".git").exists(), reason="needs a git checkout on Linux or macOS"
)


def run(*command, cwd=None, status=0, **variables):
    done = subprocess.run(command, cwd=cwd, env=os.environ | variables, capture_output=True, text=True)
    assert done.returncode == status, done.stdout + done.stderr
    return done


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A repository of the working tree's files, with nothing left from earlier builds."""
    folder = tmp_path_factory.mktemp("source")
    for name in run("git", "ls-files", "-co", "--exclude-standard", cwd=ROOT).stdout.splitlines():
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    for words in ("init", "add .", "-c user.name=test -c user.email=test@example.com commit -m test"):
        run("git", *words.split(), cwd=folder)
    return folder


@pytest.fixture(scope="module")
def wheel(source, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--no-build-isolation", "-w", folder, source)
    return next(folder.glob("*.whl"))


def test_the_wheel_holds_every_file_and_claims_no_name_but_prism(source, wheel):
    tracked = run("git", "ls-files", "src", *FOLDERS, cwd=source).stdout.splitlines()
    expected = {"prism/" + name.removeprefix("src/prism/") for name in tracked}
    assert {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name} == expected


def test_help_imports_nothing_slow():
    imported = run(sys.executable, "-X", "importtime", "-m", "prism", "--help").stderr.split()
    assert "prism.cli" in imported and not {"numpy", "numba", "cv2"} & set(imported)


class Environment:
    """A virtual environment that sees the packages of another behind its own."""

    def __init__(self, folder, behind=None):
        venv.create(folder, symlinks=True)
        self.folder, self.python = folder, folder / "bin" / "python"
        self.packages = Path(sysconfig.get_path("purelib", "venv", {"base": folder}))
        if behind:
            (self.packages / "behind.pth").write_text(str(behind.packages))

    def pip(self, *words):
        run(sys.executable, "-m", "pip", "--python", self.python, *words)

    def install(self, *words):
        self.pip("install", "--no-compile", "--constraint", ROOT / "versions.txt", *words)

    def prism(self, *words, **options):
        return run(self.folder / "bin" / "prism", *words, **options)


@pytest.fixture(scope="module")
def dependencies(wheel, tmp_path_factory):
    environment = Environment(tmp_path_factory.mktemp("dependencies"))
    environment.install(wheel)
    environment.pip("uninstall", "--yes", "prism-fpga")
    yield environment
    shutil.rmtree(environment.folder)


@pytest.fixture
def fresh(dependencies, tmp_path, monkeypatch):
    """An environment that has the plain dependencies, with an empty working folder."""
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    environment = Environment(tmp_path / "environment", dependencies)
    yield environment
    shutil.rmtree(environment.folder)


def check_demo(done, simulated=False):
    assert "fixed (fixed point)" in done.stdout and Path("demo.png").stat().st_size > 10_000
    assert ("Pixels where rtl differs from fixed: 0." in done.stdout) == simulated


@pytest.mark.slow
def test_the_plain_wheel_runs_the_demo_and_says_what_each_extra_needs(fresh, wheel):
    fresh.install(wheel)
    check_demo(fresh.prism("demo"))
    for extra, command in (
        ("sim", "export -o core"),
        ("synth", "synth -o core"),
        ("learned", "train rlka frames -o weights.safetensors"),
    ):
        (line,) = fresh.prism(*command.split(), status=2).stderr.splitlines()
        assert f"needs the {extra} extra: pip install " in line


@pytest.mark.slow
def test_a_git_url_and_the_demos_advice_give_all_three_engines_beside_a_users_own_folders(fresh, source):
    fresh.install(f"git+{source.as_uri()}")
    for name in (*FOLDERS, "tests"):
        Path(name).mkdir()
        Path(name, "__init__.py").write_text("raise SystemExit('the wrong package')")
    first = fresh.prism("demo", *QUICK)
    check_demo(first)
    fresh.install(*shlex.split(first.stdout.partition("pip install")[2].splitlines()[0]))
    check_demo(run(fresh.python, "-m", "prism", "demo", *QUICK), simulated=True)


@pytest.mark.slow
@pytest.mark.parametrize("extra", extras.MODULES)
def test_each_extra_runs_the_demo_from_an_installation_that_it_never_writes_to(fresh, wheel, extra):
    fresh.install(f"{wheel}[{extra}]")
    run(fresh.python, "-Bc", f"from prism.common.extras import require; require({extra!r}, 'this')")
    before = sorted(fresh.folder.rglob("*"))
    # Permissions do not bind root, so the files are compared too.
    run("chmod", "-R", "a-w", fresh.folder)
    try:
        done = fresh.prism("demo", *QUICK, PYTHONDONTWRITEBYTECODE="1")
    finally:
        run("chmod", "-R", "u+w", fresh.folder)
    check_demo(done, simulated=extra in ("sim", "synth"))
    assert sorted(fresh.folder.rglob("*")) == before


@pytest.mark.slow
def test_it_needs_no_writable_cache(fresh, wheel):
    fresh.install(wheel)
    nowhere = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME"), os.devnull)
    check_demo(fresh.prism("demo", *QUICK, PRISM_CACHE="", **nowhere))
    assert not list(fresh.folder.rglob("*.nbi"))


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["python", "contrib-python", "contrib-python-headless"])
def test_any_opencv_package_will_do(fresh, wheel, kind):
    if "headless" not in kind and sys.platform == "linux" and not ctypes.util.find_library("GL"):
        pytest.skip("this OpenCV needs the system's libGL")
    fresh.install(wheel, f"opencv-{kind}")
    assert str(fresh.packages) in run(fresh.python, "-c", "import cv2; print(cv2.__file__)").stdout
    # Between them, these two presets use all that the package takes from OpenCV.
    check_demo(fresh.prism("demo"))
    assert "golden" in fresh.prism("demo", "--preset", "paper").stdout
