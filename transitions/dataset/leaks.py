"""The one leak policy: no source video is both trained on and held out."""

from collections.abc import Collection, Mapping

from transitions.errors import UsageError
from transitions.sources.fingerprint import short


def shared_footage(first: Collection[str], second: Collection[str]) -> set[str]:
    """The fingerprints that two sets share. A short one, from a version 1 dataset, matches any that starts with it."""
    first, second = set(first), set(second)
    return (first & second) | (first & set(map(short, second))) | (second & set(map(short, first)))


def require_apart(training: Mapping[str, Collection[str]], held_out: Mapping[str, Collection[str]]) -> None:
    """Each maps a part's name to the fingerprints of its footage, the sources of clips included."""
    for name, trained in training.items():
        for other, tested in held_out.items():
            if shared := shared_footage(trained, tested):
                raise UsageError(
                    f"{len(shared)} source files are in both {name} and {other}; keep test footage out of training"
                )
