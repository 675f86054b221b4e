"""What a researcher should know of a set before trusting its numbers: counts, gaps and duplicates."""

import hashlib
import html
from pathlib import Path, PurePath

import pandas as pd

from ..lights import light_label
from .samples import CUBE, KEY

_LISTED_ROWS = 10


def names_of(rows: pd.DataFrame) -> list[str]:
    """Return a short name for each row's image: the end of its path, or else its labels."""
    return [
        "/".join(PurePath(row.path).parts[-3:])
        or f"palm {row.palm}, session {row.session}, sample {row.sample}, {row.light}"
        for row in rows.itertuples()
    ]


def gaps(samples: pd.DataFrame) -> pd.DataFrame:
    """Return each palm, session and light with fewer ``images`` than ``expected``.

    Expected is the session's usual count, or the palm's own number of cubes where that is larger.
    """
    counts = samples.groupby(["palm", "session", "light"], sort=False).size()
    every = pd.MultiIndex.from_product(counts.index.levels)
    table = counts.reindex(every, fill_value=0).rename("images").reset_index()
    usual = counts.groupby("session").agg(lambda count: count.mode().max())
    cubes = samples.drop_duplicates(CUBE).groupby(["palm", "session"]).size()
    own = cubes.reindex(every.droplevel("light"), fill_value=0).to_numpy()
    table["expected"] = table["session"].map(usual).clip(lower=own)
    return table[table["images"] < table["expected"]].reset_index(drop=True)


def duplicates(rows: pd.DataFrame, digests: list[bytes]) -> pd.DataFrame:
    """Return the rows whose digest an earlier row of their light has, with its name, palm and index."""
    first_seen: dict[tuple[str, bytes], int] = {}
    originals = {
        position: first
        for position, picture in enumerate(zip(rows["light"].tolist(), digests, strict=True))
        if (first := first_seen.setdefault(picture, position)) != position
    }
    copies, sources = rows.iloc[list(originals)], rows.iloc[list(originals.values())]
    return copies[KEY].assign(
        image=names_of(copies),
        copy_of=names_of(sources),
        copy_of_palm=sources["palm"].to_numpy(),
        original=sources.index,
    )


def fingerprint(rows: pd.DataFrame, digests: list[bytes]) -> str:
    """Return the SHA-256 of the rows' labels and their pictures' digests."""
    labels = rows[KEY].to_csv(index=False, lineterminator="\n").encode(errors="surrogateescape")
    return hashlib.sha256(labels + b"".join(digests)).hexdigest()


def checksum(file: Path) -> str:
    """Return a file's SHA-256, by which a later run can tell that someone has changed it."""
    return hashlib.sha256(file.read_bytes()).hexdigest()


def summary_html(headline: str, samples: pd.DataFrame, findings: dict[str, pd.DataFrame]) -> str:
    """Return the images of each light and session, then the first rows of each finding."""
    lights = samples["light"].combine(samples["mixed"], light_label)
    counts = pd.crosstab(samples["session"], lights)[lights.unique()]
    parts = [f"<p><b>{html.escape(headline)}</b></p>", counts.to_html(border=0)]
    for title, rows in findings.items():
        parts.append(f"<p>{title}: {len(rows) or 'none'}</p>")
        if len(rows):
            parts.append(rows.to_html(index=False, border=0, max_rows=_LISTED_ROWS))
    return "\n".join(parts)
