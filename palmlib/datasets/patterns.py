"""Read labels from file names: by a pattern that the user typed, or from a folder for each palm."""

import re
from collections import Counter
from posixpath import splitext

import pandas as pd

from ..errors import InputError
from ..lights import LIGHTS
from .samples import natural_key

FIELDS = ("palm", "hand", "session", "sample", "light")

_LIGHT = re.compile(
    rf"(?<![a-z])(?:{'|'.join(LIGHTS)}|wht|ir|infrared)(?![a-z])"
    r"|(?<!\d)(?:\d{3,4} ?nm|(?:460|470|525|630|660|700|760|850|880|940)(?!\d))",
    re.IGNORECASE,
)
_HAND = re.compile(r"(?<![a-z])(?:left|right|l|r)(?![a-z])", re.IGNORECASE)
_SESSION = re.compile(r"(?<![a-z0-9])(?:session|sess|visit|day|s)[ _-]?\d+(?![a-z0-9])", re.IGNORECASE)
_WORDS = {"light": _LIGHT, "hand": _HAND, "session": _SESSION}
# Folders that split a set without naming palms. Read as palms, they would give nonsense rates.
_SPLITS = re.compile(
    r"_?(train(ing)?|test(ing)?|val(idation)?|gallery|probes?|enroll?(ed|ment)?|quer(y|ies)|raw|rois?|frames"
    r"|images?|photos?|originals?|good|bad|(fe)?male|(left|right)( hand)?)([ _]?(data|set))?",
    re.IGNORECASE,
)


def labels_by_pattern(paths: list[str], pattern: str) -> pd.DataFrame:
    """Return the fields of each path whose end fits `pattern`, with the path."""
    expression = _compile(pattern)
    matches = ((path, expression.search("/" + path)) for path in sorted(paths, key=natural_key))
    rows = [{"path": path} | {k: v.strip() for k, v in m.groupdict().items()} for path, m in matches if m]
    _refuse_swallowed_lights(list(dict.fromkeys(row["palm"] for row in rows)), pattern)
    return pd.DataFrame(rows)


def _compile(pattern: str) -> re.Pattern[str]:
    text = re.sub(r"\.(bmp|png|jpe?g|tiff?|p[gp]m|webp|\*)$", "", pattern.strip(), flags=re.IGNORECASE)
    pieces = re.split(r"(\{[^{}]*\}|\*+)", text.replace("\\", "/").removeprefix("./").lstrip("/"))
    expression = "/"
    seen: set[str] = set()
    for index, piece in enumerate(pieces):
        field = piece[1:-1].strip().lower()
        if index % 2 == 0:
            expression += r"\s*" + "".join(re.escape(c) + r"\s*" for c in piece if not c.isspace())
        elif piece.startswith("*"):
            expression += "[^/]*"
        elif field not in FIELDS:
            raise InputError(f"the pattern names {piece}, but its fields can be {{{'}, {'.join(FIELDS)}}}")
        else:
            # Only a palm's ID may hold the separators beside it, as "ann_lee" does in "{palm}_{sample}".
            beside = set(pieces[index - 1][-1:] + pieces[index + 1][:1]) & set("_-")
            value = "[^/]+?" if field == "palm" else f"[^/{re.escape(''.join(sorted(beside)))}]+?"
            expression += f"(?P={field})" if field in seen else f"(?P<{field}>{value})"
            seen.add(field)
    if "palm" not in seen:
        raise InputError(f"the pattern '{pattern}' must say where {{palm}} stands in a file's name")
    return re.compile(expression + r"\.\w+$", re.IGNORECASE)


def labels_by_folders(paths: list[str]) -> pd.DataFrame | None:
    """Return the labels of pictures kept in a folder for each palm, or None if they are not.

    Further folder levels, and words in the file names, may name the light, the session or the hand.
    """
    split = [path.split("/") for path in paths]
    depth = Counter(map(len, split)).most_common(1)[0][0]
    split = [parts for parts in split if len(parts) == depth]
    labels: dict[str, list[str]] = {"path": ["/".join(parts) for parts in split]}
    *levels, names = (list(level) for level in zip(*split, strict=True))
    unexplained = []
    for level in levels:
        distinct = set(level)
        if all(map(_LIGHT.fullmatch, distinct)):
            labels["light"] = level
        elif all(map(_HAND.fullmatch, distinct)):
            labels["hand"] = level
        elif len(distinct) > 1:
            unexplained.append(level)
    # "s01" may be a subject or a session; it is a session only if another level can be the palm.
    sessions = [level for level in unexplained if all(map(_SESSION.fullmatch, set(level)))]
    if sessions and (len(unexplained) > 1 or not re.fullmatch(r"s\d+", sessions[0][0], re.IGNORECASE)):
        labels["session"] = min(reversed(sessions), key=lambda level: len(set(level)))
        unexplained.remove(labels["session"])
    if len(unexplained) != 1 or all(map(_SPLITS.fullmatch, set(unexplained[0]))):
        return None
    labels["palm"] = unexplained[0]
    stems = [splitext(name)[0] for name in names]
    return pd.DataFrame({**_labels_in_names(stems, labels), **labels}).dropna()


def _labels_in_names(stems: list[str], known: dict[str, list[str]]) -> dict[str, list[str | None]]:
    """Take the light, hand and session out of file names where most give one; the rest names the sample."""
    labels: dict[str, list[str | None]] = {}
    stems = [
        re.sub(rf"^{re.escape(palm)}[ _-]+(?=.)", "", stem)
        for stem, palm in zip(stems, known["palm"], strict=True)
    ]
    for field, expression in _WORDS.items():
        found = [match and match[0] for match in map(expression.search, stems)]
        if field not in known and 2 * found.count(None) < len(found):
            labels[field] = found
            stems = [expression.sub("", stem, count=1) for stem in stems]
    return labels | {"sample": list(stems)}


def _refuse_swallowed_lights(palms: list[str], pattern: str) -> None:
    """Refuse a pattern with too few fields, whose ``{palm}`` has taken the light too."""
    lights = [_LIGHT.search(re.sub(r"^[^\W_]*", "", palm)) for palm in palms]
    if all(lights) and len({match[0].lower() for match in lights if match}) > 1:
        raise InputError(
            f"with the pattern '{pattern}', every palm's ID holds a light, as '{palms[0]}' does. "
            "Give each part of the name a field, or *"
        )


def suggest_pattern(paths: list[str]) -> str:
    """Return a guess at the pattern that most of the files' names follow."""
    stems = [splitext(path.rpartition("/")[2])[0] for path in paths[:: max(1, len(paths) // 1000)]]
    for word in (r"([^\W_]+)", r"(\d+|[^\W\d_]+)"):  # names with separators, then such as "P01S2"
        split = [re.split(word, stem) for stem in stems]
        usual = Counter(map(len, split)).most_common(1)[0][0]
        columns = zip(*(parts for parts in split if len(parts) == usual), strict=True)
        pieces = [_piece(column, is_word=index % 2 == 1) for index, column in enumerate(columns)]
        free = [index for index, piece in enumerate(pieces) if piece is None]
        if len(free) > 1:
            break
    else:
        return "{palm}_{light}_{sample}"
    fields = dict.fromkeys(free, "*") | {free[-2]: "*" if "{session}" in pieces else "{session}"}
    fields |= {free[0]: "{palm}", free[-1]: "{sample}"}
    return "".join(fields.get(index, piece or "") for index, piece in enumerate(pieces))


def _piece(column: tuple[str, ...], *, is_word: bool) -> str | None:
    """Return the text or the field that stands at one place in the names, or None if that is unclear."""
    for field, expression in _WORDS.items():
        if sum(map(bool, map(expression.fullmatch, column))) > 0.9 * len(column):
            # "s01" is a session unless there are as many as there might be subjects.
            return f"{{{field}}}" if field != "session" or len(set(column)) <= 4 else None
    commonest, count = Counter(column).most_common(1)[0]
    return commonest if not is_word or count > 0.9 * len(column) else None
