"""Kong et al. (2017), our filter, and the live reordering feature. MOSES_ROOT has the adapter."""

import gzip
import re
from functools import partial
from itertools import product
from pathlib import Path

from decoding import (
    RUNS,
    decode,
    mert_options,
    milliseconds,
    test_bleu,
    tuned,
    tuned_on_list,
    with_list_weights,
)
from harness import (
    CORES,
    System,
    corpus_options,
    in_turns,
    mean_of,
    parse_arguments,
    report,
    report_by_system,
    side_by_side,
    write_lines,
)

from mosesplug.formats.files import read_lines
from mosesplug.formats.ini import Ini
from mosesplug.moses.decoder import find_moses, reordering_tables
from mosesplug.rescore.evaluate import evaluate

MSLR, MSD, SOURCE_ONLY = (
    f"phrase-{t}" for t in ("mslr-bidirectional-fe", "msd-bidirectional-fe", "msd-bidirectional-f")
)
SHARES = (0.8, 0.6, 0.4, 0.1)
COMPARED_SEARCH = ("-cube-pruning-pop-limit", "150", "-cube-pruning-deterministic-search")
_TABLE_VALUES = re.compile(rb"LexicalReordering0=( [-\d]\S*)+")


def rules(system: System, type_: str) -> list[object]:
    return ["--extract", system.data / "extract.o.sorted.gz", "--type", type_]


def trained(system: System, preset: str, type_: str = MSLR) -> tuple[Path, float]:
    """A model, and the minutes that it took on one core."""
    name = f"{preset}.{type_}"
    inputs = (
        [*corpus_options(system.corpus), "--type", type_]
        if preset == "sentence"
        else rules(system, type_)
    )
    options = [*inputs, "--preset", preset, "--threads", 1, "--output", system.model(name)]
    train = partial(system.mosesplug, "reordering", "train", *options)
    return system.model(name), system.once(f"{name}.minutes", lambda: train().cpu_seconds / 60)


def filtered(
    system: System, name: str, ini: Path, type_: str, keep: float, *options: object
) -> Path:
    """The new ini. Its table lies beside it."""
    outputs = ["--ini", ini, "--output", system.work / name, "--threads", 1]
    system.mosesplug(
        "reordering", "filter", *rules(system, type_), "--keep", keep, *options, *outputs
    )
    return system.work / f"{name}.ini"


def tuned_once(system: System, name: str, ini: Path, seed: int = 1) -> Path:
    return tuned(system, f"{name}{seed}", find_moses(), ini, *mert_options(seed))


def tuned_bleus(system: System, inis: dict[str, Path]) -> dict[str, list[float]]:
    def one(job: tuple[str, int]) -> float:
        name, seed = job
        return test_bleu(system, tuned_once(system, name, inis[name], seed), f"{name}{seed}")

    bleus = side_by_side(one, [(name, seed) for name in inis for seed in range(1, RUNS + 1)])
    return {name: bleus[i * RUNS : (i + 1) * RUNS] for i, name in enumerate(inis)}


def live_ini(system: System, name: str, *models: Path) -> Path:
    ini = system.work / f"{name}.ini"
    system.mosesplug("moses", "configure", system.ini, "--model", *models, "--output", ini)
    return ini


def without_table(system: System) -> Path:
    ini = Ini.read(system.ini)
    (table,) = reordering_tables(ini)
    text = ini.without([table.number]).without_weights([table.name]).text()
    return write_lines(system.work / "tableless.ini", text.splitlines())


def measured(system: System, name: str, ini: Path, table: Path | None) -> dict[str, float]:
    run = decode(system, ini, name, COMPARED_SEARCH)
    size = table.stat().st_size / 1e6 if table else 0
    return {
        "bleu": system.bleu(run.translations),
        "size": size,
        "load": run.load_cpu_seconds,
        "memory": run.megabytes,
    }


def p_value(system: System, baseline: str, name: str) -> float:
    outputs = [system.work / f"{each}.test" for each in (baseline, name)]
    return evaluate([system.target("test")], outputs).scores["BLEU"][1].p_value or 1.0


def table3(system: System) -> None:
    """Each type is tuned once with its whole table, and every filter then uses those weights."""

    def whole_table_weights(type_: str | None) -> Path:
        if type_ is None:
            return tuned_once(system, "tableless", without_table(system))
        if type_ == MSLR:
            return system.ini
        return tuned_once(system, type_, filtered(system, f"{type_}.whole", system.ini, type_, 1))

    types = (MSD, SOURCE_ONLY, None, MSLR)
    inis = dict(zip(types, side_by_side(whole_table_weights, types), strict=True))
    kong = {type_: trained(system, "kong2017", type_)[0] for type_ in (MSD, MSLR)}
    jobs = [(SOURCE_ONLY, "whole", 1.0), (MSD, "whole", 1.0)]
    jobs += [(MSD, "margin", keep) for keep in SHARES] + [(MSLR, "whole", 1.0)]
    jobs += [(MSLR, by, keep) for keep in SHARES for by in ("margin", "count", "random", "loss")]

    def row(job: tuple[str, str, float]) -> dict[str, float]:
        type_, by, keep = job
        name = f"{type_}.{by}.{keep}"

        def measure() -> dict[str, float]:
            options: list[object] = [] if by == "whole" else ["--by", by]
            options += ["--model", kong[type_]] if by == "margin" else []
            result = measured(
                system,
                name,
                filtered(system, name, inis[type_], type_, keep, *options),
                system.work / name,
            )
            (system.work / name).unlink()
            return result

        return system.once(name, measure)

    none = system.once("tableless", partial(measured, system, "tableless", inis[None], None))
    rows = {"No reordering model": _cells(none, "")}
    for (type_, by, keep), result in zip(jobs, side_by_side(row, jobs), strict=True):
        p = (
            ""
            if keep == 1
            else f"{p_value(system, f'{type_}.whole.1.0', f'{type_}.{by}.{keep}'):.3f}"
        )
        rows[f"{type_} {by} {keep:.0%}"] = _cells(result, p)
    report(f"Table 3, {system.pair}", rows)


def _cells(result: dict[str, float], p: str) -> dict[str, str]:
    sizes = {
        "MB": f"{result['size']:.0f}",
        "Load, s": f"{result['load']:.1f}",
        "Memory, MB": f"{result['memory']:.0f}",
    }
    return {"BLEU": f"{result['bleu']:.2f}", "p": p, **sizes}


def tenth(system: System) -> dict[str, str]:
    bleus = tuned_bleus(
        system, {"table": system.ini, "tenth": filtered(system, "tenth", system.ini, MSLR, 0.1)}
    )
    return {"The whole table": mean_of(bleus["table"]), "A tenth of it": mean_of(bleus["tenth"])}


def live(system: System) -> dict[str, str]:
    ini = live_ini(system, "sentence", trained(system, "sentence")[0])
    bleus = tuned_bleus(system, {"table": system.ini, "sentence": ini})
    return {"The whole table": mean_of(bleus["table"]), "Live": mean_of(bleus["sentence"])}


def together(system: System) -> dict[str, str]:
    """In Moses, with weights from one run of `tune` on the rescored dev list."""
    models = system.default_model(), trained(system, "sentence")[0]
    nbest = system.rescored("together", "dev", "--model", *models)
    write_lines(nbest, (_TABLE_VALUES.sub(b"", line) for line in read_lines(nbest)))
    inis = {
        "listed1": tuned_on_list(system),
        "together": with_list_weights(system, "together", nbest, live_ini(system, "both", *models)),
    }
    table, ours = side_by_side(lambda name: test_bleu(system, inis[name], name), inis)
    return {
        "The context model with the table": f"{table:.2f}",
        "With the live feature": f"{ours:.2f}",
    }


def costs(system: System) -> dict[str, str]:
    """Nothing runs beside these. The decoders take turns, and medians are given."""
    results = {}
    for preset in ("sentence", "edges", "kong2017"):
        model, minutes = trained(system, preset)
        results[f"`{preset}`: minutes to train, MB"] = (
            f"{minutes:.1f}, {model.stat().st_size / 1e6:.1f}"
        )
    for name, options in {
        "`--keep 0.1`": ["--keep", 0.1],
        "`--keep 0.1` with `edges`": ["--keep", 0.1, "--model", trained(system, "edges")[0]],
        "`--keep 0.6` with `kong2017`": ["--keep", 0.6, "--model", trained(system, "kong2017")[0]],
    }.items():
        output = ["--threads", CORES, "--output", system.work / "timed.gz"]
        cost = system.mosesplug("reordering", "filter", *rules(system, MSLR), *options, *output)
        results[f"{name}: seconds, peak MB"] = f"{cost.seconds:.0f}, {cost.megabytes:.0f}"
    ini = live_ini(system, "sentence", trained(system, "sentence")[0])
    jobs = {"table": system.ini, "live": ini}
    times = in_turns({name: partial(milliseconds, system, ini) for name, ini in jobs.items()})
    return results | {
        "Decoding time, live against the table": f"{times['live'] / times['table']:.2f}x"
    }


def sameness(system: System) -> dict[str, str]:
    """Against Moses' scorer, for every `fe` type that the extract file can give."""

    def differs(choice: tuple[str, str]) -> bool:
        type_ = "phrase-{}-{}-fe".format(*choice)
        stem, ours = system.work / "theirs.", system.work / f"ours.{type_}"
        scorer = find_moses().with_name("lexical-reordering-score")
        # One type at a time: it crashes on several.
        system.run(
            scorer, rules(system, "")[1], 0.5, stem, "--model", f"phrase {choice[0]} {type_}"
        )
        options = ["--keep", 1, "--threads", 1, "--output", ours]
        system.mosesplug("reordering", "filter", *rules(system, type_), *options)
        text = ours.read_bytes()
        ours.unlink()
        return text != gzip.decompress(Path(f"{stem}{type_}.gz").read_bytes())

    orientations = ("msd", "mslr", "monotonicity", "leftright")
    results = side_by_side(differs, product(orientations, ("bidirectional", "backward", "forward")))
    return {"Tables that differ from the scorer's, of 12": str(sum(results))}


PARTS = {part.__name__: part for part in (live, together, tenth, costs, sameness)}

if __name__ == "__main__":
    systems, parts = parse_arguments(__doc__, *PARTS, "table3")
    for part in parts:
        if part in PARTS:
            report_by_system(part.capitalize(), systems, PARTS[part])
        else:
            for system in systems:
                table3(system)
