"""The wheel is built, installed into a temporary folder and used from outside the checkout."""

import json
import os
import subprocess
import sys
import sysconfig
import tomllib
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).resolve().parents[1]

# An editable install of the checkout would supply whatever the wheel lacks, so the script also
# says where each of the project's modules came from.
OPEN_THE_WINDOW = """
import json, sys
from PySide6.QtWidgets import QApplication, QTextBrowser
from eigenlens.engine.samples.party import built_in_voices
from eigenlens.engine.samples import SAMPLES
from eigenlens.gui.shell.app import set_up
from eigenlens.gui.shell.window import Window

app = QApplication([])
set_up(app)
window = Window()
window.show()
app.processEvents()
window.menus.named["Manual"].trigger()
print(json.dumps({
    "manual": window.findChild(QTextBrowser, "page").toPlainText(),
    "visible": window.isVisible(),
    "samples": [sample.load().name for sample in SAMPLES],
    "voices": [len(voice.samples) for voice in built_in_voices()],
    "modules": [each.__file__ for name, each in sys.modules.items() if "eigenlens" in name],
}))
window.close()
"""


USE_THE_LIBRARY = """
import gc, os, pickle, signal, sys, warnings

def state():
    handlers = [signal.getsignal(each) for each in signal.valid_signals()]
    own = gc.isenabled(), gc.get_freeze_count(), sys.getswitchinterval(), sys.excepthook
    return own, dict(os.environ), list(warnings.filters), list(sys.path), handlers

before = state()
import eigenlens
assert state() == before and "numpy" not in sys.modules

# What these libraries do on being imported is their own affair.
import numba, numpy, pyarrow, sklearn.cluster, sklearn.mixture, threadpoolctl
before, threads = state(), threadpoolctl.threadpool_info()
values = numpy.random.default_rng(0).normal(size=(20_000, 30))
model = pickle.loads(pickle.dumps(eigenlens.PCA(2).fit(values)))
assert model.transform(values).shape == (20_000, 2)
assert eigenlens.UMAP().fit_transform(values[:60]).shape == (60, 2)
assert len(eigenlens.reduce(values[:60], method="isomap").scores) == 60
with eigenlens.show(values[:60]) as viewer:
    assert len(viewer.project().reduction.scores) == 60
assert state() == before and threadpoolctl.threadpool_info() == threads
assert not {"PySide6", "engine", "gui", "resources", "main"} & set(sys.modules)
"""


def output_of(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


class Installation:
    def __init__(self, prefix):
        folders = sysconfig.get_paths(vars={"base": prefix, "platbase": prefix})
        self.prefix = prefix
        self.packages = Path(folders["purelib"])
        self.command = Path(folders["scripts"]) / "eigenlens"

    def run(self, *command):
        settings = {"PYTHONPATH": str(self.packages), "QT_QPA_PLATFORM": "offscreen"}
        home = {"HOME": str(self.prefix), "XDG_CONFIG_HOME": str(self.prefix)}
        home["TMPDIR"] = str(self.prefix)
        return output_of(*command, cwd=self.prefix, env=os.environ | settings | home)


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    dist, prefix = tmp_path_factory.mktemp("dist"), tmp_path_factory.mktemp("prefix")
    output_of(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", dist, cwd=CHECKOUT)
    (wheel,) = dist.glob("*.whl")
    output_of(sys.executable, "-m", "installer", "--no-compile-bytecode", "--prefix", prefix, wheel)
    for name in ("engine", "gui", "main", "resources"):  # a user's own, in the working folder
        (prefix / f"{name}.py").write_text(f"raise SystemExit('imported the wrong {name}')")
    return Installation(prefix)


def shipped_files(root):
    return {
        path.relative_to(root)
        for package in ("engine", "gui", "resources")
        for path in (root / package).rglob("[!.]*")
        if path.is_file() and "__pycache__" not in path.parts
    }


def test_the_wheel_holds_every_module_sample_voice_font_icon_and_the_style_sheet(installed):
    assert shipped_files(installed.packages / "eigenlens") == shipped_files(CHECKOUT)


def test_the_wheel_installs_one_name(installed):
    assert [each.name for each in installed.packages.glob("*") if not each.suffix] == ["eigenlens"]
    assert len(list(installed.packages.iterdir())) == 2  # with its record
    assert installed.run(sys.executable, "-m", "eigenlens", "--version").startswith("eigenlens ")


def test_the_library_works_and_leaves_its_host_as_it_was(installed):
    installed.run(sys.executable, "-c", USE_THE_LIBRARY)
    assert list(installed.packages.glob("eigenlens/engine/**/umap*.nbi"))  # numba's cache


def test_a_type_checker_sees_the_names(installed):
    (installed.prefix / "typed.py").write_text(
        "from typing import assert_type\n"
        "import eigenlens\n"
        "assert_type(eigenlens.PCA(2, whiten=True).fit([[1.0]]).whiten, bool)\n"
        "assert_type(eigenlens.show('a.csv').wait(), bool)\n"
        "eigenlens.PCA(whiten='yes')  # type: ignore[arg-type]\n"
        "eigenlens.PAC  # type: ignore[attr-defined]\n"
    )
    installed.run(sys.executable, "-m", "mypy", "--warn-unused-ignores", "typed.py")


def test_a_checkout_says_which_module_hides_its_own(tmp_path):
    (tmp_path / "engine.py").touch()
    command = [sys.executable, "-c", "from eigenlens import PCA"]
    settings = os.environ | {"PYTHONPATH": str(CHECKOUT)}
    done = subprocess.run(command, cwd=tmp_path, env=settings, capture_output=True, text=True)
    assert "engine.py hides the 'engine'" in done.stderr


def test_the_wheel_carries_its_licences(installed):
    licences = installed.packages.glob("*.dist-info/licenses/**/*")
    assert {path.name for path in licences} >= {"LICENSE", "CREDITS", "OFL.txt"}


def test_the_installed_manual_has_every_page_and_picture(installed):
    where = "from eigenlens.gui.shell.manual import manual_folder; print(manual_folder())"
    folder = Path(installed.run(sys.executable, "-c", where).strip())
    assert folder.is_relative_to(installed.packages)
    pages, pictures = [*CHECKOUT.glob("docs/*.md")], [*CHECKOUT.glob("docs/images/*")]
    assert pages and pictures
    for path in pages + pictures:
        assert (folder / path.relative_to(CHECKOUT / "docs")).is_file()


def test_the_command_reports_its_version(installed):
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    assert installed.run(installed.command, "--version") == f"eigenlens {project['version']}\n"


def test_the_command_reduces_an_installed_sample(installed):
    iris = installed.packages / "eigenlens" / "resources" / "samples" / "iris.csv"
    report = json.loads(installed.run(installed.command, "reduce", iris, "--json"))
    assert report["variance_ratio"][:2] == pytest.approx([0.7296, 0.2285], abs=5e-5)


def test_the_window_opens_and_the_samples_load_from_the_installed_files(installed):
    report = json.loads(installed.run(sys.executable, "-c", OPEN_THE_WINDOW))
    assert report["visible"]
    assert report["manual"].startswith("Exploring a table")
    assert set(report["samples"]) >= {"Iris", "Wine", "Penguins", "Digits", "Spring"}
    assert report["voices"] == [192_000] * 5
    assert all(Path(module).is_relative_to(installed.packages) for module in report["modules"])
