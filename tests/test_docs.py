"""The examples in the README, the docs and `--help`, run in a folder like a new user's.

Options added at the end of a line make its job small.
"""

import inspect
import re
import runpy
import shlex
import shutil
from contextlib import chdir
from pathlib import Path

import pytest

import engine.api.synth
from engine.cli import main
from tests.media import edit, without_exporting, write_video
from transitions.labels import Segment, VideoLabels, write_label_file
from transitions.synthesis.settings import load_settings

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# These need a person, a cluster, a store, a large model or hours, and have tests of their own.
ONLY_PARSED = re.compile(r"--ray|s3://|qwen3vl|TransVLM|bundled\.yaml|--corrections|^label ")
SMALLER = {
    "synth": ["--n", "4", "--workers", "1"],
    "adapt": ["training.steps=2", "training.batch_size=2"],
    "train": ["training.steps=2", "training.batch_size=2", "evaluation.before=false", "evaluation.max_videos=1"],
}


def commands_in(text):
    lines = re.findall(r"^ +(engine [a-z].*)$", re.sub(r"\\\n\s*", "", text), re.MULTILINE)
    return [shlex.split(re.sub(r"\$\w+", "1", line), comments=True)[1:] for line in lines]


def without_options(arguments, replaced):
    """An option may not be given twice."""
    places = {place for place, word in enumerate(arguments) if word.startswith("--") and word in replaced}
    return [word for place, word in enumerate(arguments) if not {place, place - 1} & places]


def blocks_in(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def help_of(command):
    return re.sub(r"\x08\n", "", command.help)


SOURCES = {page.name: page.read_text() for page in PAGES} | {
    f"{name} --help": help_of(command) for name, command in {"engine": main, **main.commands}.items()
}


@pytest.mark.parametrize("name", main.commands)
def test_every_help_has_an_example(name):
    assert any(call[0] == name for call in commands_in(help_of(main.commands[name])))


@pytest.mark.parametrize("name", engine.__all__)
def test_every_argument_is_documented(name):
    function = getattr(engine, name)
    documented = re.findall(r"^ +(\w+): |`(\w+)`", function.__doc__, re.MULTILINE)
    assert set(inspect.signature(function).parameters) <= {a or b for a, b in documented}


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    folder, truth = tmp_path_factory.mktemp("user"), {}
    for name in ("a", "b", "c", "advert"):
        pictures, pairs = edit(60, 30, 15, 15, seed=name)
        write_video(folder / "footage" / f"{name}.mp4", pictures, crf=18)
        truth[name] = VideoLabels(duration=4.8, segments=[Segment.at_rate(*pair, 25) for pair in pairs])
    write_label_file(folder / "truth.json", truth)
    engine.detect(folder / "footage", out=folder / "transitions.json")
    (folder / "manifest.csv").write_text("path\nfootage/a.mp4\nfootage/b.mp4\n")
    engine.detect(folder / "manifest.csv", out=folder / "results.parquet")
    engine.fit(folder / "truth.json", out=folder / "mine.yaml")
    shutil.copy(folder / "footage" / "a.mp4", folder / "film.mp4")
    (folder / "held-out").mkdir()
    shutil.copy(folder / "film.mp4", folder / "held-out" / "a.mp4")
    write_label_file(folder / "held-out.json", {"a": truth["a"]})
    (folder / "clipshots" / "annotations").mkdir(parents=True)
    for split in ("train", "test"):
        write_video(folder / "clipshots" / "videos" / split / "v.mp4", edit(30, 30, seed=split)[0], crf=18)
        (folder / "clipshots" / "annotations" / f"{split}.json").write_text('{"v.mp4": {"transitions": [[29, 30]]}}')
    (folder / "mine.py").write_text(blocks_in(ROOT / "docs" / "effects.md", "python")[0])
    (folder / "corrections.json").touch()
    (folder / "prompt.txt").touch()
    return folder


@pytest.fixture(scope="module")
def done(home):
    """The lines run so far, since many pages show the same one. Starts with what most pages take for granted."""
    with without_exporting():
        with chdir(home):
            engine.shots("footage", out="shots.csv")
            engine.synth(4, size="64x36")
            engine.relabel("clipshots")
            engine.train("recipes/mixed.yaml", SMALLER["train"])
        yield set()


@pytest.mark.xdist_group("docs")
@pytest.mark.parametrize("source", [name for name, text in SOURCES.items() if commands_in(text)])
def test_commands(home, done, source, run, monkeypatch):
    monkeypatch.chdir(home)
    for name, *arguments in commands_in(SOURCES[source]):
        main.commands[name].make_context(name, list(arguments)).close()
        if ONLY_PARSED.search(line := " ".join([name, *arguments])) or line in done:
            continue
        done.add(line)
        # Each page starts from nothing, so its outputs go to a folder of their own.
        fresh = {"synth": ["--size", "64x36", "--out"], "split": ["--out"], "mix": ["--out"]}.get(name)
        own = [*fresh, f"out-{len(done)}"] if fresh else [f"out=out-{len(done)}"] * ("=" in line)
        added = [*SMALLER.get(name, ()), *own]
        assert run(name, *without_options(arguments, added), *added).stdout


@pytest.mark.xdist_group("docs")
@pytest.mark.parametrize("page", [page for page in PAGES if blocks_in(page, "python")], ids=lambda page: page.name)
def test_python_and_yaml(home, page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("footage", "film.mp4"):
        (tmp_path / name).symlink_to(home / name)
    synth = engine.api.synth.synth
    monkeypatch.setattr(engine.api.synth, "synth", lambda n, **options: synth(2, **options | {"workers": 1}))
    if "data/synth/" in page.read_text():
        engine.synth(2, size="64x36")
    for block in (block for block in blocks_in(page, "python") if "import ray" not in block):  # see test_cluster
        (script := tmp_path / "example.py").write_text(block)
        assert runpy.run_path(str(script))
    for block in blocks_in(page, "yaml"):
        (tmp_path / "config.yaml").write_text(block)
        assert load_settings(config=tmp_path / "config.yaml") != load_settings()
