"""Stored results as tables, with the published figures beside them. `models` is "authors" or "ours"."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from gnnbx.methods.evaluation import consistency_of, faithfulness_of
from gnnbx.reproduction.gnnboundary import LOSSES, wilson
from gnnbx.reproduction.published import GNNBOUNDARY, PAGE
from gnnbx.reproduction.store import stored

PAIR = ["dataset", "c1", "c2"]
SOURCES = {"gnninterpreter": "GNNInterpreter", "data": "data"}
MEASURES = {
    "margin": "margin",
    "margin_q05": "margin, 5% quantile",
    "thickness": "thickness",
    "complexity": "complexity",
}


def _bracket(value: float, low: float, high: float, form: str = ".2f") -> str:
    return "–" if np.isnan(value) else f"{value:{form}} [{low:{form}}, {high:{form}}]"


def _table(rows: dict[Any, dict[str, Any]], name: str) -> pd.DataFrame:
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis(name)


def figure2(models: str, folder: Path | None = None) -> pd.DataFrame:
    rows = {}
    for pair, own in stored(models, "figure2", folder).groupby(PAIR, sort=False):
        scores = {f"from {SOURCES[row.source]}": f"{row.adjacency:.2f}" for row in own.itertuples()}
        rows[own["pair"].iloc[0]] = {"adjacent in the paper": "yes" if pair in GNNBOUNDARY else "no"} | scores
    return _table(rows, "pair")


def table1(models: str, folder: Path | None = None) -> pd.DataFrame:
    rows = {}
    for pair, own in stored(models, "table1", folder).groupby(PAIR, sort=False):
        paper, (found, baseline) = (
            GNNBOUNDARY[pair],
            (own.set_index("kind").loc[kind] for kind in ("independent", "baseline")),
        )
        rows[found.pair] = {
            "graphs": found.graphs,
            "p(c1)": f"{found.p1:.3f} ± {found.p1_sd:.3f}",
            "p(c2)": f"{found.p2:.3f} ± {found.p2_sd:.3f}",
            "paper": f"{paper.p1:.3f}, {paper.p2:.3f}",
            "baseline": f"{baseline.p1:.2f}, {baseline.p2:.2f}",
            "its share in the band": f"{baseline.rate:.1%}",
            "paper's baseline": f"{paper.baseline_p1:.2f}, {paper.baseline_p2:.2f}",
        }
    return _table(rows, "pair")


def complexity(models: str, folder: Path | None = None) -> pd.DataFrame:
    rows = {}
    for pair, own in stored(models, "table1", folder).groupby(PAIR, sort=False):
        many, one = (own.set_index("kind").loc[kind] for kind in ("independent", "one sampler"))
        rows[many.pair] = {
            "independent runs": _bracket(many.complexity, many.low, many.high, ".3f"),
            "one sampler": _bracket(one.complexity, one.low, one.high, ".3f"),
            "its graphs": one.graphs,
            "its acceptance": f"{one.rate:.1%}",
            "paper": f"{GNNBOUNDARY[pair].complexity:.3g}",
        }
    return _table(rows, "pair")


def table2(models: str, folder: Path | None = None) -> pd.DataFrame:
    """Success rates, and the mean iterations of the runs that succeed."""
    rows = {}
    for pair, own in stored(models, "table2", folder).groupby(PAIR, sort=False):
        paper, cells = GNNBOUNDARY[pair], [own.set_index("variant").loc[loss] for loss in LOSSES]
        rows[cells[0].pair] = {
            loss: _bracket(*wilson(cell.successes, cell.runs)) for loss, cell in zip(LOSSES, cells)
        } | {
            "paper": f"{paper.success:.2f}, {paper.success_cross_entropy:.2f}",
            "iterations": ", ".join(f"{cell.iterations:.0f}" for cell in cells),
            "paper's iterations": f"{paper.iterations:.0f}, {paper.iterations_cross_entropy:.0f}",
        }
    return _table(rows, "pair")


def variants(models: str, folder: Path | None = None) -> pd.DataFrame:
    every, rows = stored(models, "table2", folder), {}
    for variant, own in every.groupby("variant", sort=False):
        rates, successes = own["successes"] / own["runs"], own["successes"].sum()
        rows[f"{variant}, tuned" if variant in LOSSES else variant] = {
            "success, all pairs": _bracket(*wilson(successes, own["runs"].sum()), ".3f"),
            "worst pair": f"{rates.min():.2f}",
            "iterations": f"{(own['iterations'] * own['successes']).sum() / successes:.0f}"
            if successes
            else "–",
        }
    return _table(rows, "settings")


def figure3(models: str, folder: Path | None = None) -> pd.DataFrame:
    """The first seed, with GNNInterpreter's class graphs as in the paper."""
    counts, rows = stored(models, "confusion", folder), {}
    counts["rate"] = counts["count"] / counts.groupby(["dataset", "c1"])["count"].transform("sum")
    every = stored(models, "figure3", folder).query("source == 'gnninterpreter' and seed == seed.min()")
    for _, row in every.merge(counts[[*PAIR, "rate"]], how="left").iterrows():
        estimates = {
            MEASURES[m]: _bracket(row[m], row[f"{m}_low"], row[f"{m}_high"], ".3g")
            for m in list(MEASURES)[:3]
        }
        rows[row["pair"].replace("–", " → ")] = estimates | {"confusion": f"{row['rate']:.3f}"}
    return _table(rows, "pair")


def stability(models: str, folder: Path | None = None) -> pd.DataFrame:
    """The standard deviation over seeds as a share of the mean, and how often an interval holds that mean."""
    rows = {}
    for source, own in stored(models, "figure3", folder).groupby("source", sort=False):
        for measure, name in MEASURES.items():
            by_pair = own.groupby(PAIR)[measure]
            variation, mean = (by_pair.std() / by_pair.mean()).dropna(), by_pair.transform("mean")
            covered = mean.between(own[f"{measure}_low"], own[f"{measure}_high"]).mean()
            rows[name if measure == "complexity" else f"{name}, from {SOURCES[source]}"] = {
                "median": f"{variation.median():.1%}", "worst": f"{variation.max():.1%}",
                "pairs under 10%": f"{(variation < 0.1).sum()} of {len(variation)}",
                "intervals that hold the mean": "one-sided" if measure == "margin" else f"{covered:.0%}",
            }  # fmt: skip
    return _table(rows, "measure").sort_index()


def margins(folder: Path | None = None) -> pd.DataFrame:
    """Spearman's ρ with the confusion rate in each model, and its mean with a t interval over the models."""
    every, rows = stored("ours", "margins", folder), {}
    names = {"margin_gnninterpreter": "Eq. 9, from GNNInterpreter", "margin_data": "Eq. 9, from data",
             "quantile_data": "5% quantile, from data", "edits": "median edits, from data"}  # fmt: skip
    for column, name in names.items():
        each = np.array(
            [own[column].corr(own["confusion"], method="spearman") for _, own in every.groupby("model")]
        )
        interval = stats.t.interval(0.95, len(each) - 1, each.mean(), stats.sem(each))
        rows[name] = {
            "mean ρ": _bracket(each.mean(), *interval),
            "in each model": ", ".join(f"{rho:.2f}" for rho in each),
        }
    return _table(rows, "margin")


def page(folder: Path | None = None) -> pd.DataFrame:
    rows: dict[str, dict[str, Any]] = {}
    for index, (metric, estimate) in enumerate(
        {"consistency": consistency_of, "faithfulness": faithfulness_of}.items()
    ):
        for key, own in stored("page", metric, folder).groupby(["dataset", "method"], sort=False):
            published = f"{PAGE[key][index]:.3f}" if key in PAGE else "–"
            cells = {metric: _bracket(*estimate(own), ".3f"), f"published {metric}": published}
            rows.setdefault(", ".join(key), {}).update(cells)
    return _table(rows, "data and method")


def speed(folder: Path | None = None) -> pd.DataFrame:
    every, rows = stored("benchmark", "speed", folder), {}
    for pair, own in every.groupby("pair", sort=False):
        auto, gradient = (own.set_index("method").loc[method] for method in ("auto", "gradient"))
        rows[pair] = {
            "plain step, ms": f"{auto.plain_step_ms:.1f}",
            "graph, ms": f"{auto.graph_ms:.2f}",
            "cost": f"{auto.cost:.2f}",
            "nodes": f"{auto.nodes:.0f} ± {auto.nodes_sd:.0f}",
            "edges": f"{auto.edges:.0f}",
            "spread": f"{auto.spread:.3g}",
            "gradient cost": f"{gradient.cost:.1f}",
            "gradient nodes": f"{gradient.nodes:.0f} ± {gradient.nodes_sd:.0f}",
            "gradient spread": f"{gradient.spread:.3g}",
        }
    means = every.groupby("method")["cost"].mean()
    rows["mean"] = {"cost": f"{means['auto']:.2f}", "gradient cost": f"{means['gradient']:.1f}"}
    return _table(rows, "pair").fillna("")


def scaling(folder: Path | None = None) -> pd.DataFrame:
    return (
        stored("benchmark", "scaling", folder)
        .set_index("job")
        .round(2)
        .rename(columns={"peak_gb": "peak GB"})
    )
