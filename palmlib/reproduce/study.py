"""What a notebook uses to load its data, and to show and save its results with their source."""

import html
import json
import os
import sys
import warnings
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from ..datasets import Dataset, load, simulate
from ..datasets.audit import names_of
from ..errors import InputError
from ..plots.style import plain
from ..tables import as_text, to_latex, write_csv
from .parameters import check_injected

_SHOWN_ROWS = 100


class Study:
    """One experiment's tables, figures, methods and verdicts.

    Parameters
    ----------
    name
        The notebook's name without its number.
    out
        The folder for ``tables/``, ``figures/`` and the study's record. If empty, results are only shown.
    """

    def __init__(self, name: str, out: str | os.PathLike[str] = "") -> None:
        self.out = Path(out) if out else None
        self.record: dict[str, Any] = {"name": name, "data": [], "verdicts": [], "methods": [], "items": []}
        self._shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
        if self._shell:
            check_injected(self._shell.history_manager.input_hist_raw)

    def load(
        self,
        data: str = "",
        *,
        pattern: str = "",
        bit_depth: int = 0,
        palms: int = 20,
        seed: int = 0,
        accepted_only: bool = False,
        **simulation: Any,
    ) -> Dataset:
        """Return the set at `data`, or simulated palms if `data` is empty, through `use`."""
        if data == "":
            return self.use(simulate(palms, seed, **simulation), accepted_only=accepted_only)
        with warnings.catch_warnings(record=True, action="always", category=UserWarning) as notes:
            dataset = load(str(data), pattern or None, bit_depth=bit_depth or None)
        for note in notes:
            self.note(str(note.message))
        return self.use(dataset, accepted_only=accepted_only)

    def use(self, dataset: Dataset, *, accepted_only: bool = False) -> Dataset:
        """Record `dataset` as the source of what follows, and return it without its duplicates.

        With `accepted_only`, the ROIs that `assess` rejects are left out too, as failures to acquire.
        """
        if accepted_only:
            dataset = dataset.accepted()
            self.method("ROIs that palmlib's quality gate rejected count as failures to acquire.")
        self.record["data"].append(
            {
                "name": dataset.name,
                "source": dataset.source,
                "images": len(dataset),
                "palms": len(dataset.palms),
                "sessions": len(dataset.sessions),
                "lights": dataset.lights,
                "cropped": dataset.is_cropped,
                "failures": len(dataset.failures),
                "duplicates": len(dataset.duplicates()),
                "fingerprint": dataset.fingerprint(),
            }
        )
        name = self.record["name"]
        if len(failures := dataset.failures):
            listed = failures.assign(path=names_of(failures))
            self.table(f"{name}_failures", listed, caption="Failures to acquire: no usable ROI.")
        if len(copies := dataset.duplicates()):
            self.note(f"{len(copies)} duplicate picture(s) would inflate accuracy and are left out.")
            listed = copies[["image", "palm", "copy_of", "copy_of_palm"]]
            self.table(f"{name}_duplicates", listed, caption="Duplicate pictures, left out of the results.")
        return dataset.without_duplicates()

    def figure(
        self, name: str, fig: Figure, *, caption: str, shows_palms: bool = False, source: str | None = None
    ) -> None:
        """Stamp `fig` with its data's source, save it as PNG and PDF, and show it."""
        source, stamp = self._source(source)
        fig.text(1, 0, plain(stamp), ha="right", va="top", fontsize=6.5, color="0.35")
        if self.out:
            (self.out / "figures").mkdir(parents=True, exist_ok=True)
            for suffix in ("png", "pdf"):
                fig.savefig(self.out / "figures" / f"{name}.{suffix}", dpi=200, bbox_inches="tight")
        self._add(
            kind="figure", name=name, caption=f"{caption} {stamp}", source=source, shows_palms=shows_palms
        )
        if self._shell:
            sys.modules["IPython"].display.display(fig)
        self._show(f"{caption} {stamp}", "<p><small>{}</small></p>")

    def table(
        self,
        name: str,
        table: pd.DataFrame,
        *,
        caption: str,
        decimals: int = 3,
        source: str | None = None,
        shown: pd.DataFrame | None = None,
    ) -> None:
        """Save `table` as CSV, with a ``source`` column, and as LaTeX, and show it.

        `shown` is a briefer form of it for readers; the CSV file then still has everything.
        """
        source, stamp = self._source(source)
        caption = f"{caption} {stamp}"
        table = table.reset_index() if any(table.index.names) else table
        shown = table if shown is None else shown
        if self.out:
            tables = self.out / "tables"
            write_csv(table if "source" in table else table.assign(source=source), tables / f"{name}.csv")
            latex = to_latex(shown, caption=caption, label=name, decimals=decimals)
            (tables / f"{name}.tex").write_text(latex, encoding="utf-8")
        text = as_text(shown.head(_SHOWN_ROWS), decimals)
        if len(table) > _SHOWN_ROWS:
            caption += f" The first {_SHOWN_ROWS} of {len(table)} rows; the CSV file has all."
        cells = {"columns": list(map(str, text.columns)), "rows": text.to_numpy().tolist()}
        self._add(kind="table", name=name, caption=caption, source=source, **cells)
        markup = f"<p><small>{html.escape(caption)}</small></p>{text.to_html(index=False, border=0)}"
        self._display({"text/plain": f"{caption}\n{text.to_string(index=False)}", "text/html": markup})

    def method(self, text: str) -> None:
        """Add sentences to the report's methods paragraph. "(@key)" cites an entry of references.bib."""
        self.record["methods"].append(text)
        self._save()

    def note(self, text: str) -> None:
        """Tell the reader something about the data that bears on the results."""
        self.record.setdefault("notes", []).append(text)
        self._save()
        self._show(text, "<p><b>Note.</b> {}</p>")

    def verdict(self, text: str) -> None:
        """Show a conclusion, with which the report leads."""
        self.record["verdicts"].append(text)
        self._save()
        self._show(text, "<blockquote><b>Verdict.</b> {}</blockquote>")

    def _source(self, override: str | None) -> tuple[str, str]:
        for data in reversed(self.record["data"]):
            if override in (None, data["source"]):
                named = data["name"] if data["source"] == "real" else ""
                return data["source"], f"Real data: {named}." if named else "Simulated data."
        if override is None:
            raise InputError("a study must load or use a data set before it reports on one")
        return override, "Diagram; no data." if override == "diagram" else f"{override.capitalize()} data."

    def _add(self, **item: Any) -> None:
        # A cell that is run again replaces its result.
        same = [(old["kind"], old["name"]) == (item["kind"], item["name"]) for old in self.record["items"]]
        self.record["items"] = [
            old for old, stale in zip(self.record["items"], same, strict=True) if not stale
        ]
        self.record["items"].append(item)
        self._save()

    def _save(self) -> None:
        if self.out:
            self.out.mkdir(parents=True, exist_ok=True)
            (self.out / f"{self.record['name']}.json").write_text(json.dumps(self.record), encoding="utf-8")

    def _show(self, text: str, markup: str) -> None:
        self._display({"text/plain": text, "text/html": markup.format(html.escape(text))})

    def _display(self, bundle: dict[str, str]) -> None:
        if self._shell:
            self._shell.display_pub.publish(bundle)
