"""A decoder for mert-moses.pl that runs an unmodified Moses and rescores its lists.

It reads the same `MosesPlug` feature lines as the adapter, and hides them from Moses. As a second
pass, it leaves some to a Moses that has the adapter.
"""

import contextlib
import subprocess
import sys
import tempfile
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from mosesplug.errors import MosesplugError, StrPath
from mosesplug.formats.features import Features
from mosesplug.formats.files import check_paths, open_output, read_lines, replacing, write_script
from mosesplug.formats.ini import Ini
from mosesplug.formats.nbest import TEXT, Hypotheses, read_nbest
from mosesplug.formats.switches import SEARCH_OUTPUTS, Switches
from mosesplug.formats.weights import Weights
from mosesplug.kernel.struct import Doubles
from mosesplug.moses.configure import with_models
from mosesplug.moses.decoder import check_setup, open_for_lists, our_features
from mosesplug.rescore.rescore import Rescorer, list_text, weighted
from mosesplug.rescore.source import Source

# These change what a list means, or describe Moses' own choice of translation.
_UNSUPPORTED = (
    *("consensus-decoding", "lminimum-bayes-risk", "minimum-bayes-risk", "start-translation-id"),
    *SEARCH_OUTPUTS,
)


class MosesFailed(MosesplugError):
    def __init__(self, moses: Path, status: int) -> None:
        self.status = status if status > 0 else 128 - status
        super().__init__(f"failed with status {self.status}", moses)


def write_wrapper(ini: Ini, models: Sequence[StrPath], wrapper: "Wrapper", directory: Path) -> None:
    wrapped = with_models(ini, models)
    check_switches(Switches([], wrapped))
    wrapper.hidden_features(wrapped)
    new_ini, script = directory.absolute() / "moses.ini", directory / "decoder"
    directory.mkdir(parents=True, exist_ok=True)
    for path in (new_ini, script):
        check_paths([ini.path, wrapper.moses, wrapper.search_weights, *models], path)
    command = [sys.executable, "-P", "-m", "mosesplug", "moses", "run", "--moses", wrapper.moses]
    command += ["--search-weights", wrapper.search_weights] if wrapper.search_weights else []
    command += ["--inside", *wrapper.inside] if wrapper.inside else []
    with replacing(new_ini) as stream:
        stream.write(wrapped.text())
    write_script(script, [*command, "--hypotheses", wrapper.hypotheses, "--ini", new_ini, "--"])


@dataclass(frozen=True)
class Wrapper:
    moses: Path
    hypotheses: int  # rescored for each sentence, however few the caller wants
    search_weights: Path | None = None  # Moses searches with these, whatever ranks its lists
    inside: Sequence[str] = ()  # features of ours that the adapter scores in that search

    def __post_init__(self) -> None:
        if self.inside and not self.search_weights:
            raise MosesplugError("--inside needs --search-weights")

    def hidden_features(self, ini: Ini) -> dict[str, int]:
        """The name and line of each feature that Moses must not see."""
        ours = {feature.name: feature.number for feature in our_features(ini)}
        if absent := [name for name in self.inside if name not in ours]:
            raise MosesplugError(f"--inside {absent[0]}: there is no such model here", ini.path)
        return {name: number for name, number in ours.items() if name not in self.inside}

    def run(self, arguments: Sequence[str], default_ini: StrPath) -> None:
        switches = Switches.with_ini(arguments, default_ini)
        check_switches(switches)
        ini, ours = switches.ini, our_features(switches.ini)
        models = {feature.name: open_for_lists(switches, feature) for feature in ours}
        counts = {label: len(model.features) for label, model in models.items()}
        hidden = self.hidden_features(ini)

        in_ini = Weights.of(ini).values
        overwrite = switches.take("weight-overwrite")
        overwritten, for_moses = _split_weights(overwrite, counts)
        ranking = replace(Weights.of(ini), values=in_ini | _split_weights(overwrite, in_ini)[0])
        weights = Weights({k: v for k, v in in_ini.items() if k in counts} | overwritten, ini.path)
        vector = weights.dense(counts)
        source, listing = switches.take("input-file"), switches.take("n-best-list")

        with tempfile.TemporaryDirectory(prefix="mosesplug-") as directory:
            plain_ini, text = Path(directory, "moses.ini"), Path(directory, "source")
            plain = switches.ini.without(hidden.values()).without_weights(hidden)
            plain_ini.write_bytes(plain.text())
            command = [str(self.moses), "-f", str(plain_ini), *switches.arguments()]
            search = None
            if self.search_weights and not switches.has("show-weights"):
                search = Weights.of(Ini.read(self.search_weights).without_weights(hidden))
                plain_ini.write_bytes(search.put_in(plain).text())
            elif for_moses:
                command += ["-weight-overwrite", for_moses]
            if switches.has("show-weights"):
                if status := subprocess.run(command, check=False).returncode:
                    raise MosesFailed(self.moses, status)
                print(
                    *Weights({label: weights.values[label] for label in hidden}).lines(), sep="\n"
                )
                return

            def new_totals(old: Hypotheses, features: Features) -> Doubles:
                if search:
                    return weighted(ranking, search)(old, features)
                return old.totals + features.dense[:, old.features.dense.shape[1] :] @ vector

            with text.open("wb") as file:
                file.writelines(line + b"\n" for line in read_lines(source[0] if source else "-"))
            self._translate(
                command, Rescorer(dict(models), new_totals, skips_long=True), text, listing
            )

    def _translate(
        self, command: list[str], rescorer: Rescorer, text: Path, listing: list[str]
    ) -> None:
        if listing and (len(listing) < 2 or not listing[1].isdigit()):
            raise MosesplugError("-n-best-list takes a file and a size")
        path, size = (listing[0], int(listing[1])) if listing else (None, 0)
        command = [*command, "-input-file", str(text), "-print-alignment-info-in-n-best"]
        command += ["-include-segmentation-in-n-best"] if rescorer.needs_segments else []
        command += ["-n-best-list", "-", str(max(size, self.hypotheses)), "distinct"]
        with contextlib.ExitStack() as stack:
            list_out = stack.enter_context(open_output(path)) if path else None
            if not text.stat().st_size:
                return
            process = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE))
            stack.callback(process.kill)
            for result in rescorer.run(self._lists(process), Source.whole(text)):
                if list_out:
                    list_out.write(list_text(result, size))
                if path != "-":  # as in Moses, a list on standard output replaces the translations
                    sys.stdout.buffer.write(
                        (result.columns[TEXT][0].strip() if result else b"") + b"\n"
                    )

    def _lists(self, process: "subprocess.Popen[bytes]") -> Iterator[Hypotheses]:
        """A list that ends because Moses failed must not pass for a whole one."""
        assert process.stdout is not None
        try:
            yield from read_nbest(f"/dev/fd/{process.stdout.fileno()}")
        except MosesplugError:
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(1)
            if not process.returncode:
                raise
        if process.wait():
            raise MosesFailed(self.moses, process.returncode)


def check_switches(switches: Switches) -> None:
    check_setup(switches.ini, switches.value)
    unsupported = [name for name in _UNSUPPORTED if switches.is_on(name)]
    if switches.value("xml-input") not in ("", "pass-through"):
        unsupported.append("xml-input")
    if unsupported:
        raise MosesplugError(
            f"a rescoring decoder cannot honour -{unsupported[0]}; leave it out, or use the "
            "adapter (`mosesplug moses install`)"
        )


def _split_weights(
    overwrite: list[str], ours: Container[str]
) -> tuple[dict[str, list[float]], str]:
    """Our part of -weight-overwrite, and the rest as it was typed."""
    groups: list[list[str]] = []
    for token in " ".join(overwrite).split():
        if token.endswith("=") or not groups:
            groups.append([])
        groups[-1].append(token)
    mine = [" ".join(group) for group in groups if group[0][:-1] in ours]
    theirs = " ".join(token for group in groups if group[0][:-1] not in ours for token in group)
    return Weights.of(Ini("-weight-overwrite", tuple(mine))).values if mine else {}, theirs
