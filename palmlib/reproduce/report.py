"""Turn a run's record into its page and into the pieces of a manuscript."""

import re
import shutil
from pathlib import Path
from typing import Any

import jinja2

from ..tables import escape_latex

REPORT_FILES = ["methods.tex", "figures.tex", "references.bib", "index.html"]

_HERE = Path(__file__).parent
_CITATION = re.compile(r" \(@([a-z0-9]+)\)")  # "(@key)" in a method names an entry of references.bib
_SUFFIXES = {"figure": ("png", "pdf"), "table": ("csv", "tex")}


def files_of(study: dict[str, Any]) -> list[str]:
    """Return the files of one study's record, relative to the run folder."""
    files = [
        f"{item['kind']}s/{Path(item['name']).name}.{suffix}"
        for item in study.get("items", [])
        for suffix in _SUFFIXES[item["kind"]]
    ]
    return [*files, f"notebooks/{Path(study['notebook']).name}"] if "notebook" in study else files


def methods_paragraph(study: dict[str, Any]) -> str:
    """Return a study's data, methods and software in words."""
    sentences = []
    for data in {data["fingerprint"]: data for data in study.get("data", [])}.values():
        origin = f"the set '{data['name']}'" if data["source"] == "real" else f"palmlib's {data['name']}"
        lights = "" if data["lights"] == ["unknown"] else f", under {', '.join(data['lights'])} light"
        sentences.append(
            f"The data were {data['images']:,} {data['source']} images of {data['palms']:,} palms in "
            f"{data['sessions']} session{'s' * (data['sessions'] > 1)}{lights} (from {origin}; fingerprint "
            f"{data['fingerprint'][:12]})."
        )
        if data.get("cropped"):
            sentences.append(
                "ROIs of 128×128 pixels were cut by palmlib, from the finger valleys (@zhang2003online)."
            )
        if data["failures"]:
            sentences.append(
                f"A further {data['failures']} gave no usable ROI and count as failures to acquire."
            )
        if data["duplicates"]:
            sentences.append(f"Of the images, {data['duplicates']} repeated another and were left out.")
    versions, seed = study["versions"], study.get("parameters", {}).get("seed", 0)
    software = f"palmlib {versions['palmlib']} (@palmlib) on Python {versions['python']}"
    sentences += [*study.get("methods", []), f"The analysis used {software}, with seed {seed}."]
    return " ".join(sentences)


def _figure_latex(item: dict[str, Any]) -> str:
    return (
        "\\begin{figure}\\centering\n"
        f"\\includegraphics[width=\\linewidth]{{figures/{item['name']}.pdf}}\n"
        f"\\caption{{{escape_latex(item['caption'])}}}\\label{{fig:{item['name']}}}\n"
        "\\end{figure}\n"
    )


def write_report(run: dict[str, Any], folder: Path) -> None:
    """Write `REPORT_FILES` into `folder`."""
    done = [study for study in run["studies"] if "not_run" not in study]
    figures = [item for study in done for item in study.get("items", []) if item["kind"] == "figure"]
    methods = {study["name"]: methods_paragraph(study) for study in done}
    plain = {name: _CITATION.sub("", text) for name, text in methods.items()}
    cited = {name: _CITATION.sub(r"~\\cite{\1}", escape_latex(text)) for name, text in methods.items()}
    template = jinja2.Template((_HERE / "index.html.j2").read_text(encoding="utf-8"), autoescape=True)
    real = any(data["source"] == "real" for study in done for data in study.get("data", []))
    shows_images = any(item["shows_palms"] and item["source"] == "real" for item in figures)
    texts = {
        "index.html": template.render(run=run, methods=plain, real=real, shows_images=shows_images),
        "figures.tex": "% Needs \\usepackage{graphicx}\n" + "\n".join(map(_figure_latex, figures)),
        "methods.tex": "\n".join(
            f"\\paragraph{{{escape_latex(name)}}} {text}\n" for name, text in cited.items()
        ),
    }
    for name, text in texts.items():
        (folder / name).write_text(text, encoding="utf-8", errors="replace")
    shutil.copyfile(_HERE / "references.bib", folder / "references.bib")
